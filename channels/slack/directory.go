package slack

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack"
	"go.uber.org/zap"

	"gateway/channels"
)

// How long an answer is believed.
const (
	membershipAge = 3 * time.Second
	nameAge       = time.Hour
)

type person struct {
	name string
	// fullMemberOf is empty for guests, bots and closed accounts.
	fullMemberOf []string
}

type chat struct {
	kind channels.ChatKind
	name string
}

// Memberships implements [channels.Directory].
func (a *Adapter) Memberships(ctx context.Context, user string, groups []string) ([]string, error) {
	var in []string
	for _, group := range groups {
		member, err := a.isMember(ctx, user, group)
		if err != nil {
			return nil, err
		}
		if member {
			in = append(in, group)
		}
	}
	return in, nil
}

func (a *Adapter) isMember(ctx context.Context, user, group string) (bool, error) {
	if id, ok := strings.CutPrefix(group, "group:"); ok {
		members, err := membership(ctx, &a.groups, a.groupQuota, id, a.fetchGroup)
		return slices.Contains(members, user), err
	}
	if group != channels.Workspace {
		return false, nil
	}
	self, err := a.identity(ctx)
	if err != nil {
		return false, err
	}
	p, err := membership(ctx, &a.people, a.peopleQuota, user, a.fetchPerson)
	return slices.Contains(p.fullMemberOf, self.TeamID), err
}

func (a *Adapter) fetchGroup(ctx context.Context, id string) ([]string, error) {
	members, err := a.api.GetUserGroupMembersContext(ctx, id)
	if refused(err, "no_such_subteam") {
		// A deleted group must not lock out the members of the others.
		a.log.Warn("Slack has no such user group; use the id, which starts with S", zap.String("group", id))
		return nil, nil
	}
	return members, classify("usergroups.users.list", err)
}

func (a *Adapter) fetchPerson(ctx context.Context, id string) (person, error) {
	u, err := a.api.GetUserInfoContext(ctx, id)
	if refused(err, "user_not_found") {
		return person{}, nil
	}
	if err != nil {
		return person{}, classify("users.info", err)
	}
	p := person{name: cmp.Or(u.Profile.DisplayName, u.RealName, u.Name)}
	// An outsider in a shared channel has none of these marks: only the team tells.
	if !u.Deleted && !u.IsBot && !u.IsAppUser && !u.IsRestricted && !u.IsUltraRestricted && !u.IsStranger && !isSlack(id) {
		p.fullMemberOf = append([]string{u.TeamID}, u.Enterprise.Teams...)
	}
	return p, nil
}

// nameOf returns "" rather than hold up a message.
func (a *Adapter) nameOf(ctx context.Context, user string) string {
	p, err := a.people.Load(ctx, user, nameAge, a.fetchPerson)
	if err != nil {
		a.log.Debug("no name for a sender", zap.Error(err))
	}
	return p.name
}

// chatOf describes a chat, given the channel_type of an event if it had one.
// An error means that the kind is a guess, and that asking later may do better.
func (a *Adapter) chatOf(ctx context.Context, id, channelType string) (chat, error) {
	if channelType == "im" || channelType == "" && strings.HasPrefix(id, "D") {
		return chat{kind: channels.DM}, nil
	}
	known, err := a.chats.Load(ctx, id, nameAge, a.fetchChat)
	switch {
	case channelType == "mpim":
		return chat{channels.Group, known.name}, nil
	case channelType != "", channels.IsFinal(err):
		return chat{channels.Channel, known.name}, nil
	case err != nil:
		return chat{kind: channels.Channel}, err
	}
	return known, nil
}

func (a *Adapter) fetchChat(ctx context.Context, id string) (chat, error) {
	info, err := a.conversation(ctx, id)
	if err != nil {
		return chat{}, err
	}
	return describe(info), nil
}

func describe(c *slack.Channel) chat {
	switch {
	case c.IsIM:
		return chat{kind: channels.DM}
	case c.IsMpIM:
		return chat{kind: channels.Group}
	}
	return chat{channels.Channel, "#" + c.Name}
}

func (a *Adapter) conversation(ctx context.Context, id string) (*slack.Channel, error) {
	info, err := a.api.GetConversationInfoContext(ctx, &slack.GetConversationInfoInput{ChannelID: id})
	return info, classify("conversations.info", err)
}
