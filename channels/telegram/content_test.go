package telegram

import (
	"encoding/json"
	"strings"
	"testing"

	tgbotapi "github.com/go-telegram-bot-api/telegram-bot-api/v5"

	"gateway/channels"
	"gateway/test/channeltest"
	"gateway/test/sim"
)

func parse(t *testing.T, fields string) channels.Message {
	var u update
	if err := json.Unmarshal([]byte(`{"message":{"from":{"id":5},`+fields+`}}`), &u); err != nil {
		t.Fatal(err)
	}
	m, _ := u.toMessage(tgbotapi.User{ID: 1, UserName: "gateway_bot"})
	return m
}

func TestWhatIsNotTextIsReadAsText(t *testing.T) {
	for fields, want := range map[string]string{
		`"venue":{"title":"Depot","address":"1 Main St"},"location":{"latitude":1.5,"longitude":2}`:     "[Location: Depot, 1 Main St, latitude 1.500000, longitude 2.000000]",
		`"contact":{"first_name":"Desk","phone_number":"+15550100"}`:                                    "[Contact: Desk, +15550100]",
		`"poll":{"question":"When?","options":[{"text":"now"},{"text":"later"}]}`:                       "[Poll: When?]\n- now\n- later",
		`"checklist":{"title":"Deploy","tasks":[{"text":"build","completion_date":9},{"text":"ship"}]}`: "[Checklist: Deploy]\n[x] build\n[ ] ship",
		`"rich_message":{"blocks":[{"type":"heading","text":["@gateway_bot ",{"type":"bold","text":"Plan"}]},{"type":"list","items":[
			{"label":"1.","blocks":[{"type":"paragraph","text":{"type":"url","text":"read","url":"https://example.com"}},
				{"type":"list","items":[{"has_checkbox":true,"blocks":[{"type":"paragraph","text":{"type":"code","text":"df"}}]}]}]}]},
			{"type":"details","summary":"Log","blocks":[{"type":"pre","text":"full"}]}]}`: "Plan\n1. read (https://example.com)\n  [ ] `df`\nLog\n```\nfull\n```",
	} {
		if m := parse(t, fields); m.Body() != want || m.Unread != nil {
			t.Errorf("%s\ngives %q and %q, want %q", fields, m.Body(), m.Unread, want)
		}
	}
}

func TestARichMessageKeepsItsFilesAndRunsNothing(t *testing.T) {
	m := parse(t, `"rich_message":{"blocks":[{"type":"paragraph","text":"/run ls"},
		{"type":"photo","photo":[{"file_id":"p"}],"caption":{"text":"graph"}},{"type":"of_next_year"}]}`)
	if !m.Restyled || m.Text != "/run ls\ngraph" || len(m.Attachments) != 1 || len(m.Unread) != 1 {
		t.Errorf("got %+v", m)
	}
}

func TestAReplyToAnotherChatNamesItsSource(t *testing.T) {
	m := parse(t, `"text":"why?","quote":{"text":"down"},"external_reply":{"origin":{"type":"channel","chat":{"title":"Status"}}}`)
	if len(m.Quotes) != 1 || m.Quotes[0].From != "Status" || m.Quotes[0].Text != "down" {
		t.Errorf("got %+v", m)
	}
}

func TestOnlyTheAuthorOfAFirstPartIsHeldBack(t *testing.T) {
	f := setUp(t)
	f.sim.Say(sim.Message{From: f.sim.User(0), Text: strings.Repeat("a", longestText)})
	f.sim.Say(sim.Message{From: f.sim.User(1), Text: "alone"})
	f.Start()
	if batch := channeltest.Next(f.Bot, f.Batches); len(batch) != 1 || batch[0].Text != "alone" {
		t.Fatalf("got %d messages", len(batch))
	}
	f.sim.Say(sim.Message{From: f.sim.User(0), Text: "the rest"})
	if first, rest := f.Message(), f.Message(); first.Break != channels.AtLimit || rest.Text != "the rest" {
		t.Errorf("got a break %q, then %+v", first.Break, rest)
	}
}

func FuzzMessage(f *testing.F) {
	f.Add(`{"from":{"id":5},"rich_message":{"blocks":[{"type":"table","cells":[[{"text":["a",null]}]]}]},"reply_to_message":{}}`)
	f.Add(`{"from":{"id":5},"text":"🙂 a","entities":[{"type":"text_link","offset":1,"length":9}]}`)
	f.Fuzz(func(t *testing.T, data string) {
		var in message
		if json.Unmarshal([]byte(data), &in) != nil {
			return
		}
		if m, ours := (update{Message: &in}).toMessage(tgbotapi.User{UserName: "bot"}); ours && m.Empty() && m.Unread == nil && !m.Addressed {
			t.Errorf("%+v would be dropped in silence", m)
		}
	})
}
