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
	Chat    string // one person's deliveries to one chat keep their order
	Direct  bool   // the chat is one to one
	Person  string // who caused it, and whose share it uses
	Turn    int64  // for the log; zero when no turn caused it
	Request string // set on a card, and on the messages that hold its command
	Created time.Time
	Body    string // JSON
	File    File   // zero unless it is an upload

	Continues bool // the person's next delivery is a further part of the same message
	Droppable bool // /stop may drop it: nothing in the chat is left out of date if it is never sent
}

const deliveryColumns = `id, channel, chat, turn_id, request_id, created_at, body, file, file_size, direct, person, continues, droppable`

func (d *Delivery) columns() []any {
	return []any{&d.ID, &d.Channel, &d.Chat, &d.Turn, &d.Request, fromMillis{&d.Created}, &d.Body, &d.File.ID, &d.File.Size,
		&d.Direct, &d.Person, &d.Continues, &d.Droppable}
}

// Queue is a channel's messages, or its files. They wait apart, so that no file holds up a message.
type Queue struct {
	Channel string
	Files   bool
}

func (q Queue) topic() Topic {
	if q.Files {
		return Topic("files:" + q.Channel)
	}
	return Outgoing(q.Channel)
}

// inQueue is the condition for a chat's part of a [Queue].
const inQueue = `channel = $1 AND chat = $2 AND (file <> '') = $3`

// AddDelivery queues d behind the others for its chat.
func (tx *Tx) AddDelivery(d Delivery) error {
	d.Chat = indexable(d.Chat)
	tx.signal(Queue{d.Channel, d.File.ID != ""}.topic(), d.Chat)
	tx.deliveries = append(tx.deliveries, d)
	return tx.check()
}

// insertDeliveries locks each chat, so that no other message comes between the parts of one.
// It is a transaction's last step, and takes the chats in order, so these locks cannot deadlock.
func (tx *Tx) insertDeliveries() error {
	slices.SortStableFunc(tx.deliveries, func(a, b Delivery) int {
		return cmp.Or(cmp.Compare(a.Channel, b.Channel), cmp.Compare(a.Chat, b.Chat))
	})
	var last Delivery
	for _, d := range tx.deliveries {
		if d.Channel != last.Channel || d.Chat != last.Chat {
			if err := tx.serialise("chat " + d.Channel + " " + d.Chat); err != nil {
				return err
			}
		}
		err := tx.exec(`INSERT INTO outbox
			(channel, chat, turn_id, request_id, created_at, body, file, file_size, direct, person, continues, droppable)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)`,
			d.Channel, d.Chat, d.Turn, d.Request, time.Now().UnixMilli(), d.Body, d.File.ID, d.File.Size,
			d.Direct, d.Person, d.Continues, d.Droppable)
		if last = d; err != nil {
			return err
		}
	}
	return nil
}

// NextDelivery returns the oldest delivery to a chat that is not a file.
func (r Reader) NextDelivery(channel, chat string) (Delivery, error) {
	return r.oldestIn(Queue{Channel: channel}, chat)
}

func (r Reader) oldestIn(q Queue, chat string) (Delivery, error) {
	return one(r, (*Delivery).columns, `SELECT `+deliveryColumns+` FROM outbox WHERE `+inQueue+` ORDER BY id LIMIT 1`,
		q.Channel, indexable(chat), q.Files)
}

// OldestOfEach returns each person's oldest delivery to a chat, oldest first, for up to 100 people.
func (r Reader) OldestOfEach(q Queue, chat string) ([]Delivery, error) {
	return all(r, (*Delivery).columns, `SELECT `+deliveryColumns+` FROM outbox
		WHERE id IN (SELECT min(id) FROM outbox WHERE `+inQueue+` GROUP BY person) ORDER BY id LIMIT 100`, q.Channel, indexable(chat), q.Files)
}

// IsWaiting reports whether a delivery is still to be sent.
func (r Reader) IsWaiting(id int64) (bool, error) {
	return exists(r, `outbox WHERE id = $1`, id)
}

// WaitingBytes returns the size of a person's files that are still to be sent.
func (r Reader) WaitingBytes(channel, person string) (int64, error) {
	return value[int64](r, `SELECT CAST(coalesce(sum(file_size), 0) AS BIGINT) FROM outbox WHERE file <> '' AND channel = $1 AND person = $2`,
		channel, person)
}

// DropUnsent forgets the droppable deliveries to a chat, and returns their ids. It takes those of one
// person unless that is empty, and those of one conversation unless that is zero.
func (tx *Tx) DropUnsent(channel, chat, person string, conversation int64) ([]int64, error) {
	return tx.removeDeliveries(`channel = $1 AND chat = $2 AND droppable AND ($3 = '' OR person = $3) AND (CAST($4 AS BIGINT) = 0
		OR EXISTS (SELECT 1 FROM inbox WHERE inbox.id = outbox.turn_id AND conversation_id = $4))`,
		channel, indexable(chat), person, conversation)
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

// removeDeliveries forgets those that meet an SQL condition, and their files. It returns their ids.
func (tx *Tx) removeDeliveries(condition string, args ...any) (ids []int64, _ error) {
	columns := func(d *Delivery) []any { return []any{&d.ID, &d.File.ID} }
	removed, err := all(tx.Reader, columns, `DELETE FROM outbox WHERE `+condition+` RETURNING id, file`, args...)
	for _, d := range removed {
		if ids = append(ids, d.ID); d.File.ID != "" {
			err = errors.Join(err, tx.dropFile(d.File.ID))
		}
	}
	return ids, err
}

// RemoveCardDeliveries forgets all that a request still has to send to a chat.
func (tx *Tx) RemoveCardDeliveries(channel, chat, request string) error {
	return tx.exec(`DELETE FROM outbox WHERE channel = $1 AND chat = $2 AND request_id = $3`, channel, indexable(chat), request)
}

// CardDeliveries counts what a request still has to send to a chat.
func (r Reader) CardDeliveries(channel, chat, request string) (int, error) {
	return value[int](r, `SELECT count(*) FROM outbox WHERE channel = $1 AND chat = $2 AND request_id = $3`, channel, indexable(chat), request)
}
