package telegramsim

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf16"
	"unicode/utf8"

	"gateway/channels"
)

// maxEntities is how many styles take effect; the rest are dropped.
const maxEntities = 100

// styled is text as Telegram keeps it.
type styled struct {
	text     string
	entities []entity
	notified []string
	link     string
}

// readText parses HTML. The Markdown modes, which we never send, pass unchecked.
func readText(r request) (styled, error) {
	text := r.get("text")
	if !utf8.ValidString(text) {
		return styled{}, errors.New("text must be encoded in UTF-8")
	}
	if strings.EqualFold(r.get("parse_mode"), "HTML") {
		return parseHTML(text)
	}
	s := styled{text: text}
	err := json.Unmarshal([]byte(cmp.Or(r.get("entities"), "[]")), &s.entities)
	return s, err
}

func parseHTML(markup string) (styled, error) {
	var s styled
	var text strings.Builder
	var open []int // indexes of entities
	for units := 0; markup != ""; {
		before, rest, found := strings.Cut(markup, "<")
		before = html.UnescapeString(before)
		text.WriteString(before)
		units += channels.Units(before)
		if !found {
			break
		}
		var tag string
		if tag, markup, found = strings.Cut(rest, ">"); !found {
			return s, errors.New("unclosed start tag")
		}
		name, attributes, _ := strings.Cut(tag, " ")
		if closed, ok := strings.CutPrefix(name, "/"); ok {
			if len(open) == 0 || s.entities[open[len(open)-1]].Type != closed {
				return s, fmt.Errorf("unmatched end tag %q", closed)
			}
			e := &s.entities[open[len(open)-1]]
			e.Length, open = units-e.Offset, open[:len(open)-1]
			continue
		}
		if !slices.Contains(strings.Fields("a b strong i em u ins s strike del code pre blockquote span tg-spoiler"), name) {
			return s, fmt.Errorf("unsupported start tag %q", name)
		}
		href := html.UnescapeString(strings.Trim(strings.TrimPrefix(attributes, "href="), `"`))
		if strings.Contains(href, "tg://user") {
			s.entities, s.notified = append(s.entities, entity{Type: "text_mention"}), append(s.notified, strings.TrimPrefix(href, "tg://user?id="))
		} else if name == "a" {
			s.link = href
		}
		open = append(open, len(s.entities))
		s.entities = append(s.entities, entity{Type: name, Offset: units})
	}
	if len(open) > 0 {
		return s, errors.New("can't find end tag")
	}
	s.text = text.String()
	return s, nil
}

// visible alters the text as Telegram does.
func (s styled) visible() string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\r', '\u2028' <= r && r <= '\u202e':
			return -1
		case r < ' ' && r != '\n' && r != '\t':
			return ' '
		}
		return r
	}, s.text)
}

var mention = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\B@\w{2,32}\b`) })

// pings reports whether the text, once altered, has a mention that starts outside code.
func (s styled) pings() bool {
	units := utf16.Encode([]rune(s.text))
	for _, e := range s.entities[:min(len(s.entities), maxEntities)] {
		switch e.Type {
		case "text_mention":
			return true
		case "code", "pre":
			for i := max(e.Offset, 0); i < min(e.Offset+e.Length, len(units)); i++ {
				if units[i] == '@' {
					units[i] = ' '
				}
			}
		}
	}
	return strings.Contains(s.text, "@") && mention().MatchString(styled{text: string(utf16.Decode(units))}.visible())
}
