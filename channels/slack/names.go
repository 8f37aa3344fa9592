package slack

import (
	"cmp"
	"context"
	"strings"

	"github.com/slack-go/slack"
	"go.uber.org/zap"

	"gateway/channels"
)

// NameOf implements [channels.Namer].
func (a *Adapter) NameOf(ctx context.Context, id string) string {
	if isUser(id) {
		return a.nameOf(ctx, id)
	}
	group, ok := strings.CutPrefix(id, "group:")
	if !ok {
		c, _ := a.chatOf(ctx, id, "") // the id will do
		return c.name
	}
	handles, err := a.handles.Load(ctx, "", nameAge, a.fetchHandles)
	if err != nil {
		a.log.Debug("no name for a user group", zap.Error(err))
	}
	return handles[group]
}

// fetchHandles asks for all user groups, as Slack has no call for one.
func (a *Adapter) fetchHandles(ctx context.Context, _ string) (map[string]string, error) {
	groups, err := a.api.GetUserGroupsContext(ctx)
	handles := map[string]string{}
	for _, g := range groups {
		handles[g.ID] = "@" + cmp.Or(g.Handle, g.Name)
	}
	return handles, classify("usergroups.list", err)
}

// LinkTo implements [channels.Linker].
func (a *Adapter) LinkTo(ctx context.Context, in channels.Address, message string) string {
	link, err := a.links.Load(ctx, in.Chat+":"+message, nameAge, func(ctx context.Context, _ string) (string, error) {
		return a.api.GetPermalinkContext(ctx, &slack.PermalinkParameters{Channel: in.Chat, Ts: message})
	})
	if err != nil {
		a.log.Debug("no link to a message", zap.Error(classify("chat.getPermalink", err)))
	}
	return link
}
