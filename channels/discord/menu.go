package discord

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/bwmarrin/discordgo"
	"go.uber.org/zap"

	"gateway/channels"
)

const (
	maxCommands = 100
	maxChoices  = 25
	// freeText names the one option of a command that has no params.
	freeText = "text"
)

// SetMenu implements [channels.MenuSetter]. It replaces the application's global slash commands.
func (a *Adapter) SetMenu(ctx context.Context, items []channels.MenuItem) error {
	a.menu.Store(&items)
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
		for _, option := range item.Options {
			command.Options = append(command.Options, commandOption(option))
		}
		if item.TakesText && item.Options == nil {
			command.Options = []*discordgo.ApplicationCommandOption{{
				Type: discordgo.ApplicationCommandOptionString, Name: freeText, Description: "What follows the command",
			}}
		}
		commands = append(commands, command)
	}
	return a.call(ctx, http.MethodPut, discordgo.EndpointApplicationGlobalCommands(app.ID), commands, nil)
}

func commandOption(o channels.MenuOption) *discordgo.ApplicationCommandOption {
	option := &discordgo.ApplicationCommandOption{
		Type: discordgo.ApplicationCommandOptionString, Name: o.Name, Required: o.Default == nil,
		Description: channels.Cut(cmp.Or(strings.TrimSpace(o.Description), o.Name), 100),
	}
	unfit := func(choice string) bool { return choice == "" || channels.Units(choice) > 100 }
	if len(o.Choices) > maxChoices || slices.ContainsFunc(o.Choices, unfit) {
		return option // the value is typed, and checked all the same
	}
	for _, choice := range o.Choices {
		option.Choices = append(option.Choices, &discordgo.ApplicationCommandOptionChoice{Name: choice, Value: choice})
	}
	return option
}

// asTyped writes a slash command as a message. Discord sends options in the order in which they were filled in, so
// it takes the menu to put them right. ok is false for options that the menu does not have.
func (a *Adapter) asTyped(name string, given map[string]string) (text string, ok bool) {
	var options []channels.MenuOption
	if menu := a.menu.Load(); menu != nil {
		if i := slices.IndexFunc(*menu, func(item channels.MenuItem) bool { return item.Name == name }); i >= 0 {
			options = (*menu)[i].Options
		}
	}
	if options == nil {
		rest, free := given[freeText]
		return strings.TrimSpace("/" + name + " " + rest), len(given) == 0 || free && len(given) == 1
	}
	text, used := "/"+name, 0
	for _, option := range options {
		value, set := given[option.Name]
		if set {
			used++
		} else if option.Default != nil {
			value = *option.Default
		}
		text += " '" + strings.ReplaceAll(value, "'", `'\''`) + "'"
	}
	return text, used == len(given)
}
