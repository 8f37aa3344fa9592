package discord

import (
	"context"
	"slices"
	"strings"

	"github.com/bwmarrin/discordgo"
	"go.uber.org/zap"

	"gateway/channels"
)

// NameOf implements [channels.Namer].
func (a *Adapter) NameOf(ctx context.Context, id string) string {
	name, err := a.names.Load(ctx, id, layoutAge, func(ctx context.Context, id string) (string, error) {
		name, err := a.fetchName(ctx, id)
		if channels.IsFinal(err) { // Discord bans those who keep asking in vain
			return "", nil
		}
		return name, err
	})
	if err != nil {
		a.log.Debug("no name for an id", zap.Error(err))
	}
	return name
}

func (a *Adapter) fetchName(ctx context.Context, entry string) (string, error) {
	id, isRole := strings.CutPrefix(entry, "role:")
	switch {
	case ordinal(id) == 0:
		return "", nil
	case isRole:
		return a.roleName(ctx, id)
	}
	u, err := get[discordgo.User](ctx, a, discordgo.EndpointUser(id))
	if !refused(err, discordgo.ErrCodeUnknownUser) {
		return sender(u).Name, err
	}
	_, err = a.chat(ctx, id)
	return reader{Adapter: a}.chatName(id), err
}

func (a *Adapter) roleName(ctx context.Context, id string) (string, error) {
	guild, err := a.homeOf(ctx, id)
	if guild == "" {
		return "", err
	}
	roles, err := a.roles.Load(ctx, guild, layoutAge, a.fetchRoles)
	if i := slices.IndexFunc(roles, func(r role) bool { return r.ID == id && r.Name != "" }); i >= 0 {
		return "@" + strings.TrimPrefix(roles[i].Name, "@"), nil
	}
	return "", err
}

// LinkTo implements [channels.Linker].
func (a *Adapter) LinkTo(ctx context.Context, in channels.Address, message string) string {
	if c, _ := a.chat(ctx, in.Chat); c.Guild != "" {
		return "https://discord.com/channels/" + c.Guild + "/" + in.Chat + "/" + message
	}
	return ""
}
