package slack

import (
	"strings"

	"github.com/slack-go/slack"

	"gateway/channels"
)

// cardBlocks uses rich text, the one form that has a fixed-width font and in
// which no character is markup, a mention or an emoji code.
func cardBlocks(card *channels.Card) []slack.Block {
	bold := &slack.RichTextSectionTextStyle{Bold: true}
	var body []slack.RichTextElement
	line := func(heading, text string) {
		section := slack.NewRichTextSection()
		if heading != "" { // Slack refuses empty elements
			section.Elements = append(section.Elements, slack.NewRichTextSectionTextElement(heading, bold))
		}
		if text != "" {
			section.Elements = append(section.Elements, slack.NewRichTextSectionTextElement(text, nil))
		}
		if len(section.Elements) > 0 {
			body = append(body, section)
		}
	}
	code := func(text string) {
		if text != "" {
			body = append(body, &slack.RichTextPreformatted{
				Type:     slack.RTEPreformatted,
				Elements: []slack.RichTextSectionElement{slack.NewRichTextSectionTextElement(text, nil)},
			})
		}
	}
	fields := func(list []channels.Field) {
		for _, f := range list {
			line(f.Label+": ", f.Value)
		}
	}
	line(card.Title, "")
	fields(card.Lead)
	code(card.Command)
	fields(card.Fields)
	code(card.Log)
	line(card.Status, "")
	if card.Link != "" {
		body = append(body, slack.NewRichTextSection(slack.NewRichTextSectionLinkElement(card.Link, channels.LinkLabel, nil)))
	}
	if pings := mentions(card.Notify); pings != nil {
		body = append(body, pings)
	}

	blocks := []slack.Block{slack.NewRichTextBlock("", body...)}
	var buttons []slack.BlockElement
	for _, choice := range card.Buttons {
		label := slack.NewTextBlockObject(slack.PlainTextType, choice.Label(), false, false)
		button := slack.NewButtonBlockElement(string(choice), choice.Payload(card.RequestID), label)
		switch card.Tone(choice) {
		case channels.Inviting:
			button.Style = slack.StylePrimary
		case channels.Alarming:
			button.Style = slack.StyleDanger
		}
		buttons = append(buttons, button)
	}
	if len(buttons) > 0 {
		blocks = append(blocks, slack.NewActionBlock("", buttons...))
	}
	if card.SmallPrint != "" {
		blocks = append(blocks, slack.NewContextBlock("", slack.NewTextBlockObject(slack.PlainTextType, card.SmallPrint, false, false)))
	}
	return blocks
}

// mentions returns the line of a card that pings people, or nil. One id of another form would void the whole card.
func mentions(people []channels.Mention) *slack.RichTextSection {
	line := slack.NewRichTextSection(slack.NewRichTextSectionTextElement(channels.NotifyLabel+":", &slack.RichTextSectionTextStyle{Bold: true}))
	space := slack.NewRichTextSectionTextElement(" ", nil)
	for _, m := range people {
		if group, ok := strings.CutPrefix(m.ID, "group:"); ok && strings.HasPrefix(group, "S") {
			line.Elements = append(line.Elements, space, slack.NewRichTextSectionUserGroupElement(group))
		} else if isUser(m.ID) {
			line.Elements = append(line.Elements, space, slack.NewRichTextSectionUserElement(m.ID, nil))
		}
	}
	if len(line.Elements) == 1 {
		return nil
	}
	return line
}
