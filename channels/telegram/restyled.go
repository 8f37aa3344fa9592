package telegram

import (
	"slices"
	"strings"
	"unicode/utf16"

	tgbotapi "github.com/go-telegram-bot-api/telegram-bot-api/v5"
)

// restyled reports whether text may have lost typed marks. The apps turn
// __a__, **a**, ~~a~~, ||a||, [a](b), >a and `a` into styles. The marks cannot be
// put back, since pasted text has the same styles and never had them.
func restyled(text string, entities []tgbotapi.MessageEntity) bool {
	return slices.ContainsFunc(entities, func(e tgbotapi.MessageEntity) bool {
		switch e.Type {
		case "bold", "italic", "underline", "strikethrough", "spoiler", "text_link", "blockquote", "expandable_blockquote":
			return true
		case "code", "pre":
			return !fencesCommand(text, e)
		}
		return false
	})
}

// fencesCommand reports whether e holds all that follows a chat command's name and its flags.
func fencesCommand(text string, e tgbotapi.MessageEntity) bool {
	units := utf16.Encode([]rune(text))
	if e.Offset < 0 || e.Offset > len(units) || e.Offset+e.Length < len(units) {
		return false
	}
	before := strings.Fields(string(utf16.Decode(units[:e.Offset])))
	before = slices.DeleteFunc(before, func(word string) bool { return word[0] == '@' })
	for i := 1; i < len(before); i++ {
		namesServers := before[i-1] == "--on" || i > 1 && strings.HasSuffix(before[i-1], ",") // as in `--on web, db`
		if !strings.HasPrefix(before[i], "--") && !namesServers {
			return false
		}
	}
	return true
}
