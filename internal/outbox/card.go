package outbox

import (
	"context"
	"slices"
	"time"

	"gateway/approval"
	"gateway/channels"
)

const linkWithin = time.Second

// linkTo returns the address of the question, for a card that is somewhere else. Nobody else could open a direct chat.
func (l *lane) linkTo(ctx context.Context, from approval.Source, card approval.Posting) string {
	linker, ok := l.adapter.(channels.Linker)
	if !ok || from.Direct() || from.Is(card.To) || from.ReplyTo == "" {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, linkWithin)
	defer cancel()
	return linker.LinkTo(ctx, channels.Address{Chat: from.Chat, Thread: from.Thread}, from.ReplyTo)
}

// toNotify returns whom a new card pings: in a group, its approvers but for the requester.
func (l *lane) toNotify(ctx context.Context, r *approval.Request, card approval.Posting) (people []channels.Mention) {
	if card.Direct {
		return nil
	}
	ids := slices.DeleteFunc(slices.Clone(r.Approvers), func(id string) bool { return id == r.Source.From.ID })
	ids = ids[:min(len(ids), channels.MaxNotified)]
	name := channels.Names(ctx, l.adapter, ids...)
	for _, id := range ids {
		people = append(people, channels.Mention{ID: id, Name: name(id)})
	}
	return people
}
