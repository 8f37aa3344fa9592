package store

import (
	"cmp"
	"errors"
	"slices"
	"time"
)

// Delivery is one thing that is still to be sent.
type Delivery struct {
	ID      int64
	Channel string
	Chat    string // deliveries to one chat keep their order
	Turn    int64  // for the log; zero when no turn caused it
	Request string // set on a card, and on the messages that hold its command
	Created time.Time
	Body    string // JSON
	File    File   // zero unless it is an upload
}

const deliveryColumns = `id, channel, chat, turn_id, request_id, created_at, body, file, file_size`

func (d *Delivery) columns() []any {
	return []any{&d.ID, &d.Channel, &d.Chat, &d.Turn, &d.Request, fromMillis{&d.Created}, &d.Body, &d.File.ID, &d.File.Size}
}

// AddDelivery queues d behind the others for its chat.
func (tx *Tx) AddDelivery(d Delivery) error {
	d.Chat = indexable(d.Chat)
	tx.signal(Outgoing(d.Channel), d.Chat)
	tx.deliveries = append(tx.deliveries, d)
	return tx.check()
}

// insertDeliveries is a transaction's last step. It locks each chat, so that no
// other message comes between the parts of one, and those locks can wait for no others.
func (tx *Tx) insertDeliveries() error {
	slices.SortStableFunc(tx.deliveries, func(a, b Delivery) int { return cmp.Or(cmp.Compare(a.Channel, b.Channel), cmp.Compare(a.Chat, b.Chat)) })
	var last Delivery
	for _, d := range tx.deliveries {
		if d.Channel != last.Channel || d.Chat != last.Chat {
			if err := tx.serialise("chat " + d.Channel + " " + d.Chat); err != nil {
				return err
			}
		}
		err := tx.exec(`INSERT INTO outbox (channel, chat, turn_id, request_id, created_at, body, file, file_size) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`,
			d.Channel, d.Chat, d.Turn, d.Request, time.Now().UnixMilli(), d.Body, d.File.ID, d.File.Size)
		if last = d; err != nil {
			return err
		}
	}
	return nil
}

// NextDelivery returns the oldest delivery to a chat.
func (r Reader) NextDelivery(channel, chat string) (Delivery, error) {
	return one(r, (*Delivery).columns, `SELECT `+deliveryColumns+` FROM outbox
		WHERE channel = $1 AND chat = $2 ORDER BY id LIMIT 1`, channel, indexable(chat))
}

// WaitingChats returns the chats of a channel that have deliveries, the longest waiting first.
func (r Reader) WaitingChats(channel string) ([]string, error) {
	return all(r, cell[string], `SELECT chat FROM outbox WHERE channel = $1 GROUP BY chat ORDER BY min(id)`, channel)
}

// RemoveDelivery forgets a delivery that was sent, or never can be.
func (tx *Tx) RemoveDelivery(id int64) error {
	_, err := tx.removeDeliveries(`id = $1`, id)
	return err
}

// removeDeliveries forgets those that meet an SQL condition, and their files. It returns how many.
func (tx *Tx) removeDeliveries(condition string, args ...any) (int, error) {
	files, err := all(tx.Reader, cell[string], `DELETE FROM outbox WHERE `+condition+` RETURNING file`, args...)
	for _, id := range files {
		if id != "" {
			err = errors.Join(err, tx.dropFile(id))
		}
	}
	return len(files), err
}

// RemoveCardDeliveries forgets all that a request still has to send to a chat.
func (tx *Tx) RemoveCardDeliveries(channel, chat, request string) error {
	return tx.exec(`DELETE FROM outbox WHERE channel = $1 AND chat = $2 AND request_id = $3`, channel, indexable(chat), request)
}
