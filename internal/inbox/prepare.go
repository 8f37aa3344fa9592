package inbox

import (
	"context"
	"slices"
	"time"

	"gateway/channels"
	"gateway/internal/app/generation"
)

// prepare looks up what a chat command's answer needs from outside the store,
// since the answer is written in a transaction, which must wait for nothing.
func (in *Inbox) prepare(ctx context.Context, g *generation.Generation, a *arrival) error {
	var ids []string
	switch ch := a.policy.Channel; a.command.name {
	case "":
		return nil
	case "skills":
		a.skills = g.Library().Skills
	case "status":
		ids = slices.Concat(ch.Approval.Users.List, a.policy.Route().Chats)
	case "grants":
		grants, err := in.Store.Read(ctx).Grants(ch.Name, a.reach(), time.Now())
		if err != nil {
			return err
		}
		for _, grant := range grants {
			ids = append(ids, grant.User)
		}
	}
	a.nameOf = channels.Names(ctx, g.Adapters[a.Source.Channel], ids...)
	return nil
}
