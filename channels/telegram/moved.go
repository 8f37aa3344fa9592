package telegram

import (
	"context"
	"fmt"

	"go.uber.org/zap"
)

// A group that becomes a supergroup gets a new id. Its messages then carry the old one as their
// parent, so that a binding or an entry of `approvals` that names the group goes on restricting it.

func formerKey(chat string) string { return "former id of " + chat }

// move returns a group's old and new id, if u is one of the two notices that Telegram posts about the change.
func (u update) move() (from, to int64, ok bool) {
	switch in := u.Message; {
	case in != nil && in.MovedTo != 0:
		return in.Chat.ID, in.MovedTo, true
	case in != nil && in.MovedFrom != 0:
		return in.MovedFrom, in.Chat.ID, true
	}
	return 0, 0, false
}

// rememberMoves stores the changes of id among updates. It must come before any of them is delivered.
func (p *poller) rememberMoves(ctx context.Context, updates []update) error {
	for _, u := range updates {
		from, to, ok := u.move()
		if !ok {
			continue
		}
		known, err := p.receiver.Recall(ctx, formerKey(decimal(to)))
		if err == nil && known == "" {
			p.noteMove(decimal(from), to)
			err = p.receiver.Remember(ctx, formerKey(decimal(to)), decimal(from))
		}
		if err != nil {
			return fmt.Errorf("storing a group's new id: %w", err)
		}
	}
	return nil
}

// formerID returns the id that a chat had before it became a supergroup, or "".
func (p *poller) formerID(ctx context.Context, c chat) (string, error) {
	if c.Type != "supergroup" {
		return "", nil
	}
	return p.receiver.Recall(ctx, formerKey(decimal(c.ID)))
}

func (a *Adapter) noteMove(from string, to int64) {
	a.log.Warn("a group has a new id; put it in the configuration", zap.String("old", from), zap.Int64("new", to))
}
