package discord

import (
	"context"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/bwmarrin/discordgo"
	"go.uber.org/zap"
)

// How long an answer is believed.
const (
	membershipAge = 3 * time.Second
	layoutAge     = time.Hour // of chats and roles, whose ids never change their meaning
	unknownAge    = time.Minute
	forever       = time.Duration(math.MaxInt64)
)

// Memberships implements [channels.Directory]. A role belongs to one guild, so
// it counts wherever its holder writes.
func (a *Adapter) Memberships(ctx context.Context, user string, groups []string) ([]string, error) {
	var in []string
	for _, group := range groups {
		role, ok := strings.CutPrefix(group, "role:")
		if !ok || ordinal(user) == 0 {
			continue
		}
		guild, err := a.homeOf(ctx, role)
		if err != nil {
			return nil, err
		}
		if guild == "" {
			continue
		}
		m, err := a.members.Load(ctx, memberKey(guild, user), membershipAge, func(ctx context.Context, _ string) (member, error) {
			return a.fetchMember(ctx, guild, user)
		})
		if err != nil {
			return nil, err
		}
		if m.holds(role, guild) {
			in = append(in, group)
		}
	}
	return in, nil
}

func memberKey(guild, user string) string { return guild + "/" + user }

func (a *Adapter) fetchMember(ctx context.Context, guild, user string) (member, error) {
	m, err := get[member](ctx, a, discordgo.EndpointGuildMember(guild, user))
	if refused(err, discordgo.ErrCodeUnknownMember) || refused(err, discordgo.ErrCodeUnknownUser) {
		return member{absent: true}, nil
	}
	return m, err
}

// learnMember keeps the roles that an event carries, dated by its id, since a
// resumed session replays old events.
func (a *Adapter) learnMember(guild, user string, m *member, event string) {
	asOf, err := discordgo.SnowflakeTimestamp(event)
	if m == nil || guild == "" || err != nil {
		return
	}
	asOf = asOf.Add(time.Millisecond) // an id's time is rounded down
	if now := time.Now(); asOf.After(now) {
		asOf = now
	}
	a.members.Put(memberKey(guild, user), *m, asOf)
}

// homeOf returns the guild that has a role, or "" if none of the bot's does.
func (a *Adapter) homeOf(ctx context.Context, id string) (string, error) {
	if guild, _ := a.homes.Get(id, layoutAge); guild != "" {
		return guild, nil
	}
	return a.homes.Load(ctx, id, unknownAge, func(ctx context.Context, _ string) (string, error) {
		guilds, err := a.guilds(ctx)
		if err != nil {
			return "", err
		}
		for _, g := range guilds {
			roles, err := a.fetchRoles(ctx, g.ID)
			if err != nil {
				return "", err
			}
			if slices.ContainsFunc(roles, func(r role) bool { return r.ID == id }) {
				return g.ID, nil
			}
		}
		a.log.Warn("none of the bot's servers has this role; use its id, from Copy Role ID in Developer Mode", zap.String("role", id))
		return "", nil
	})
}

func (a *Adapter) guilds(ctx context.Context) ([]guild, error) {
	return get[[]guild](ctx, a, discordgo.EndpointUserGuilds("@me"))
}

func (a *Adapter) fetchRoles(ctx context.Context, guild string) ([]role, error) {
	return get[[]role](ctx, a, discordgo.EndpointGuildRoles(guild))
}

func (a *Adapter) chat(ctx context.Context, id string) (chat, error) {
	return a.chats.Load(ctx, id, layoutAge, func(ctx context.Context, id string) (chat, error) {
		return get[chat](ctx, a, discordgo.EndpointChannel(id))
	})
}

// openDM returns a user's direct chat, which Discord makes if there is none. The user sees nothing of that.
func (a *Adapter) openDM(ctx context.Context, user string) (dm chat, err error) {
	err = a.call(ctx, http.MethodPost, discordgo.EndpointUserChannels("@me"), struct {
		Recipient string `json:"recipient_id"`
	}{user}, &dm)
	if err == nil {
		a.dms.Put(user, dm.ID, time.Now())
		a.chats.Put(dm.ID, dm, time.Now())
	}
	return dm, err
}

func (a *Adapter) learnGuild(g guild) {
	if len(g.Roles) == 0 {
		return // it is having an outage
	}
	now := time.Now()
	a.roles.Put(g.ID, g.Roles, now)
	for _, r := range g.Roles {
		a.homes.Put(r.ID, g.ID, now)
	}
	for _, c := range slices.Concat(g.Channels, g.Threads) {
		c.Guild = g.ID
		a.chats.Put(c.ID, c, now)
	}
}
