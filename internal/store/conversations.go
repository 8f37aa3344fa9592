package store

import (
	"time"
)

// Place names a conversation.
type Place struct {
	Channel, Chat, Thread, Agent string
}

// Tokens counts what models have read and written.
type Tokens struct {
	Input, Output, Cached int
}

// Conversation is what is kept across the turns at one [Place].
type Conversation struct {
	ID      int64
	Summary string // of the turns that are no longer remembered in full
	Tokens  Tokens
}

const conversationColumns = `id, summary, input_tokens, output_tokens, cached_tokens`

func (c *Conversation) columns() []any {
	return []any{&c.ID, &c.Summary, &c.Tokens.Input, &c.Tokens.Output, &c.Tokens.Cached}
}

// Enter returns the conversation at p, which it creates if need be. It also
// locks it: every change to a conversation's queue takes this lock first.
func (tx *Tx) Enter(p Place, now time.Time) (Conversation, error) {
	return one(tx.Reader, (*Conversation).columns, `INSERT INTO conversations (channel, chat, thread, agent, active_at) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (channel, chat, thread, agent) DO UPDATE SET active_at = $5 RETURNING `+conversationColumns,
		p.Channel, indexable(p.Chat), indexable(p.Thread), p.Agent, now.UnixMilli())
}

func (tx *Tx) lockConversation(id int64) error {
	return tx.lockRows(`SELECT 1 FROM conversations WHERE id = $1`, id)
}

// Conversation returns the conversation with the given id.
func (r Reader) Conversation(id int64) (Conversation, error) {
	return one(r, (*Conversation).columns, `SELECT `+conversationColumns+` FROM conversations WHERE id = $1`, id)
}

func (p *Place) columns() []any { return []any{&p.Channel, &p.Chat, &p.Thread, &p.Agent} }

// PlaceOf returns the place of a turn's conversation. For a hook's turn, that cannot be told from its source.
func (r Reader) PlaceOf(turn int64) (Place, error) {
	return one(r, (*Place).columns, `SELECT c.channel, c.chat, c.thread, c.agent
		FROM inbox i JOIN conversations c ON c.id = i.conversation_id WHERE i.id = $1`, turn)
}

// HasSpoken reports whether sender has a remembered turn at p. What was only overheard never had an owner.
func (r Reader) HasSpoken(p Place, sender string) (bool, error) {
	return exists(r, `conversations c JOIN inbox i ON i.conversation_id = c.id
		WHERE c.channel = $1 AND c.chat = $2 AND c.thread = $3 AND c.agent = $4 AND i.remembered AND i.sender = $5
		AND (i.state <> 'done' OR i.owner <> '')`,
		p.Channel, indexable(p.Chat), indexable(p.Thread), p.Agent, sender)
}

// Summarise puts summary in the place of the turns up to and including last.
// It does nothing if that turn has been forgotten meanwhile.
func (tx *Tx) Summarise(conversation, last int64, summary string) error {
	if err := tx.lockConversation(conversation); err != nil {
		return err
	}
	n, err := tx.change(`UPDATE conversations SET summary = $3 WHERE id = $1 AND EXISTS (SELECT 1 FROM inbox WHERE id = $2 AND remembered)`,
		conversation, last, summary)
	if err != nil || n == 0 {
		return err
	}
	return tx.exec(`UPDATE inbox SET remembered = FALSE WHERE conversation_id = $1 AND remembered AND state = 'done' AND id <= $2`, conversation, last)
}

// Forget keeps the turns of sender, or everyone's if that is empty, from the
// model. The summary goes too, unless other people's turns remain. It returns
// how many do.
func (tx *Tx) Forget(conversation int64, sender string) (int, error) {
	err := tx.exec(`UPDATE inbox SET remembered = FALSE WHERE conversation_id = $1 AND remembered AND ($2 = '' OR sender = $2)`, conversation, sender)
	if err != nil {
		return 0, err
	}
	left, err := value[int](tx.Reader, `SELECT count(*) FROM inbox WHERE conversation_id = $1 AND remembered`, conversation)
	if err != nil || left > 0 {
		return left, err
	}
	return 0, tx.exec(`UPDATE conversations SET summary = '' WHERE id = $1`, conversation)
}
