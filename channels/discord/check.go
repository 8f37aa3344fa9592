package discord

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/bwmarrin/discordgo"

	"gateway/channels"
	"gateway/channels/internal/fault"
)

// permissions are what the bot needs in a channel, named as Discord's settings name them.
var permissions = [...]struct {
	bit  int64
	name string
}{
	{discordgo.PermissionViewChannel, "View Channel"},
	{discordgo.PermissionSendMessages, "Send Messages"},
	{discordgo.PermissionSendMessagesInThreads, "Send Messages in Threads"},
	{discordgo.PermissionEmbedLinks, "Embed Links"},
	{discordgo.PermissionAttachFiles, "Attach Files"},
	{discordgo.PermissionReadMessageHistory, "Read Message History"},
}

// hookPermission gives each of a hook's events a thread. All else works without it, so its lack fails no check.
const hookPermission = discordgo.PermissionCreatePublicThreads

// inviteURL returns the link that adds an application's bot to a server, with the permissions that it needs.
func inviteURL(applicationID string) string {
	var bits int64 = hookPermission
	for _, p := range permissions {
		bits |= p.bit
	}
	return fmt.Sprintf("https://discord.com/oauth2/authorize?client_id=%s&scope=bot+applications.commands&permissions=%d",
		url.QueryEscape(applicationID), bits)
}

// Check implements [channels.Checker]. It opens no socket, so it costs no identify.
func (a *Adapter) Check(ctx context.Context, chats []string) []channels.Check {
	bot, err := get[discordgo.User](ctx, a, discordgo.EndpointUser("@me"))
	checks := []channels.Check{fault.Check("token", "@"+bot.Username, err)}
	if err != nil {
		return checks
	}
	app, err := a.application(ctx)
	content := "granted"
	if !app.readsContent() {
		content = "off, so the bot reads only direct messages and mentions; " + contentRemedy
	}
	checks = append(checks, fault.Check("message content intent", content, err))
	if err == nil {
		checks = append(checks, channels.Check{Name: "invite link", Detail: inviteURL(app.ID)}, a.checkServers(ctx, app))
	}
	for _, id := range chats {
		var detail string
		err := a.inChat(ctx, channels.Address{Chat: id}, func(chat string) (err error) {
			detail, err = a.reach(ctx, bot.ID, chat)
			return err
		})
		checks = append(checks, fault.Check("chat "+id, detail, err))
	}
	return checks
}

func (a *Adapter) checkServers(ctx context.Context, app application) channels.Check {
	guilds, err := a.guilds(ctx)
	if err == nil && len(guilds) == 0 {
		err = fault.WithRemedy(errors.New("the bot is in no server, so nobody can write to it"), "open "+inviteURL(app.ID))
	}
	var names []string
	for _, g := range guilds {
		names = append(names, g.Name)
	}
	return fault.Check("servers", channels.Cut(strings.Join(names, ", "), 200), err)
}

func (a *Adapter) reach(ctx context.Context, bot, id string) (string, error) {
	c, err := a.chat(ctx, id)
	if err != nil || c.Guild == "" {
		return "direct messages", err
	}
	if !c.holdsMessages() {
		return "", fault.WithRemedy(fmt.Errorf("%s is a category or a forum, which holds no messages", c.Name), "name a text channel or a thread")
	}
	if c.isThread() {
		id = c.Parent // which holds its permissions
	}
	session := a.newSession()
	session.Client = a.client(ctx, a.calls)
	granted, err := session.UserChannelPermissions(bot, id)
	if err != nil {
		return "", fmt.Errorf("discord: %w", channels.WithoutURL(err))
	}
	var missing []string
	for _, p := range permissions {
		if granted&(p.bit|discordgo.PermissionAdministrator) == 0 {
			missing = append(missing, p.name)
		}
	}
	if len(missing) > 0 {
		return "", fault.WithRemedy(fmt.Errorf("in #%s the bot lacks %s", c.Name, strings.Join(missing, ", ")), accessRemedy)
	}
	if !c.isThread() && granted&(hookPermission|discordgo.PermissionAdministrator) == 0 {
		return "#" + c.Name + "; for a hook's events to get threads there, grant the bot Create Public Threads", nil
	}
	return "#" + c.Name, nil
}
