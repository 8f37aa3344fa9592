package discord

import (
	"cmp"
	"strings"

	"github.com/bwmarrin/discordgo"

	"gateway/channels"
)

// These fit one message, with the title and status doubled by escaping.
const (
	maxCardCommand = 1400
	maxCardTitle   = 80
	maxCardStatus  = 200
)

// showCard puts the command in the message itself, since people can turn embeds off.
func (p *post) showCard(card *channels.Card) {
	lines := []string{"**" + literal(channels.Cut(card.Title, maxCardTitle)) + "**"}
	details := &discordgo.MessageEmbed{}
	switch {
	case card.Command == "":
	case !strings.Contains(card.Command, "```"):
		lines = append(lines, codeBlock(card.Command, ""))
	case channels.Units(literal(card.Command)) <= maxCardCommand:
		// A block cannot hold a fence unaltered. Being exact matters more than the font.
		lines = append(lines, literal(card.Command))
	default:
		lines = append(lines, "Read the command below. If there is none, turn on embeds before you answer.")
		details.Description = literal(card.Command)
	}
	if card.Status != "" {
		lines = append(lines, literal(channels.Cut(card.Status, maxCardStatus)))
	}
	p.Content = strings.Join(lines, "\n")

	for _, f := range card.Fields {
		details.Fields = append(details.Fields, &discordgo.MessageEmbedField{
			Name: literal(f.Label), Value: cmp.Or(literal(strings.TrimSpace(f.Value)), "\u200b"), Inline: true,
		})
	}
	if details.Description != "" || len(details.Fields) > 0 {
		p.Embeds = append(p.Embeds, details)
	}

	var row discordgo.ActionsRow
	for _, choice := range card.Buttons {
		button := discordgo.Button{Label: choice.Label(), CustomID: choice.Payload(card.RequestID), Style: discordgo.SecondaryButton}
		switch choice {
		case channels.Approve:
			button.Style = discordgo.SuccessButton
		case channels.Deny:
			button.Style = discordgo.DangerButton
		}
		row.Components = append(row.Components, button)
	}
	if len(row.Components) > 0 {
		p.Components = append(p.Components, row)
	}
}
