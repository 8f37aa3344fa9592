package discord

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/bwmarrin/discordgo"
	"go.uber.org/zap"

	"gateway/channels"
)

const maxCommands = 100

// SetMenu implements [channels.MenuSetter]. It replaces the application's global slash commands.
func (a *Adapter) SetMenu(ctx context.Context, items []channels.MenuItem) error {
	app, err := a.application(ctx)
	if err != nil {
		return err
	}
	commands := []discordgo.ApplicationCommand{}
	for _, item := range items {
		// One bad entry would have Discord refuse them all.
		if item.Name == "" || len(item.Name) > 32 || strings.Trim(item.Name, "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" || len(commands) == maxCommands {
			a.log.Warn("command left out of Discord's menu, which takes 100 lower-case names of up to 32 characters; it can still be typed",
				zap.String("command", item.Name))
			continue
		}
		command := discordgo.ApplicationCommand{
			Type:        discordgo.ChatApplicationCommand,
			Name:        item.Name,
			Description: channels.Cut(cmp.Or(strings.TrimSpace(item.Description), item.Name), 100),
		}
		if item.TakesText {
			command.Options = []*discordgo.ApplicationCommandOption{{
				Type: discordgo.ApplicationCommandOptionString, Name: "text", Description: "What follows the command",
			}}
		}
		commands = append(commands, command)
	}
	return a.call(ctx, http.MethodPut, discordgo.EndpointApplicationGlobalCommands(app.ID), commands, nil)
}
