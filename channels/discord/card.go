package discord

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bwmarrin/discordgo"

	"gateway/channels"
	"gateway/channels/internal/backticks"
)

// These fit one message, with the title and status doubled by escaping.
const (
	maxCardCommand = 1400
	maxCardTitle   = 80
	maxCardStatus  = 200
	// maxNewStatus leaves room for the mentions on a new card.
	maxNewStatus = 60
)

// What the embeds of a message may hold in all, and in one field.
const (
	maxEmbedded = 6000
	maxField    = 1024
)

func cardPost(card *channels.Card) (p *post) {
	draw := func(card *channels.Card) bool {
		p = newPost()
		p.showCard(card)
		return p.embedded() <= maxEmbedded
	}
	draw(card.Shortened(draw))
	return p
}

func (p *post) embedded() (units int) {
	for _, e := range p.Embeds {
		units += channels.Units(e.Title + e.Description)
		for _, f := range e.Fields {
			units += channels.Units(f.Name + f.Value)
		}
		if e.Footer != nil {
			units += channels.Units(e.Footer.Text)
		}
	}
	return units
}

// showCard puts the command in the message itself, since people can turn embeds off.
func (p *post) showCard(card *channels.Card) {
	lines := []string{"**" + literal(channels.Cut(card.Title, maxCardTitle)) + "**"}
	details := &discordgo.MessageEmbed{}
	switch {
	case card.Command == "":
	case !strings.Contains(card.Command, "```"):
		lines = append(lines, codeBlock(card.Command, card.Language()))
	case channels.Units(literal(card.Command)) <= maxCardCommand:
		// A block cannot hold a fence unaltered. Being exact matters more than the font.
		lines = append(lines, literal(card.Command))
	default:
		lines = append(lines, "Read the command below. If there is none, turn on embeds before you answer.")
		details.Description = literal(card.Command)
	}
	statusRoom := maxCardStatus
	if pings := p.notify(card.Notify); pings != "" {
		lines, statusRoom = append(lines, pings), maxNewStatus
	}
	if card.Status != "" {
		lines = append(lines, literal(channels.Cut(card.Status, statusRoom)))
	}
	if card.Link != "" {
		details.Title, details.URL = channels.LinkLabel, card.Link
	}
	var lead []string
	for _, f := range card.Lead {
		lead = append(lead, "**"+literal(f.Label)+":** "+literal(f.Value))
	}
	fields := card.Fields
	if p.Content = strings.Join(slices.Insert(slices.Clone(lines), 1, lead...), "\n"); channels.Units(p.Content) > maxContent {
		p.Content, fields = strings.Join(lines, "\n"), slices.Concat(card.Lead, fields)
	}

	for _, f := range fields {
		details.Fields = append(details.Fields, &discordgo.MessageEmbedField{
			Name: literal(f.Label), Value: cmp.Or(literal(strings.TrimSpace(f.Value)), "\u200b"), Inline: true,
		})
	}
	if card.Log != "" {
		log := channels.Cut(backticks.Disarm(card.Log), maxField-len(codeBlock("", "")))
		details.Fields = append(details.Fields, &discordgo.MessageEmbedField{Name: "Task", Value: codeBlock(log, "")})
	}
	if card.SmallPrint != "" {
		details.Footer = &discordgo.MessageEmbedFooter{Text: card.SmallPrint} // which has no markup
	}
	if details.Title != "" || details.Description != "" || len(details.Fields) > 0 || details.Footer != nil {
		p.Embeds = append(p.Embeds, details)
	}

	var row discordgo.ActionsRow
	for _, choice := range card.Buttons {
		button := discordgo.Button{Label: choice.Label(), CustomID: choice.Payload(card.RequestID), Style: discordgo.SecondaryButton}
		switch card.Tone(choice) {
		case channels.Inviting:
			button.Style = discordgo.SuccessButton
		case channels.Alarming:
			button.Style = discordgo.DangerButton
		}
		row.Components = append(row.Components, button)
	}
	if len(row.Components) > 0 {
		p.Components = append(p.Components, row)
	}
}

// notify lets the post ping these people and nobody else, and returns the line that does so.
func (p *post) notify(people []channels.Mention) string {
	var tags []string
	for _, m := range people {
		switch id, isRole := strings.CutPrefix(m.ID, "role:"); {
		case ordinal(id) == 0: // it would void the whole card
		case isRole:
			tags, p.AllowedMentions.Roles = append(tags, "<@&"+id+">"), append(p.AllowedMentions.Roles, id)
		default:
			tags, p.AllowedMentions.Users = append(tags, "<@"+id+">"), append(p.AllowedMentions.Users, id)
		}
	}
	if len(tags) == 0 {
		return ""
	}
	return "**" + channels.NotifyLabel + ":** " + strings.Join(tags, " ")
}
