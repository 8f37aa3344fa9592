package whatsapp

import (
	"fmt"
	"testing"

	"gateway/channels"
	"gateway/test/sim"
	"gateway/test/sim/whatsappsim"
)

func TestAReplyBringsWhatItAnswersIfThatPassedThroughUs(t *testing.T) {
	f := start(t)
	user := f.sim.User(0)
	file := f.Hear(sim.Message{From: user, File: &sim.File{Name: "a.txt", MIME: "text/plain"}})
	answer := f.Reply(file, "got it")[0]
	replyTo := func(from, id string) channels.Quote {
		f.post(whatsappsim.Envelope(fmt.Sprintf(`"messages":[{"id":"re %s %s","from":%[1]q,"type":"text","text":{"body":"?"},"context":{"id":%[2]q}}]`, from, id)))
		return f.Message().Quotes[0]
	}
	if q := replyTo(user, file.ID); len(q.Attachments) != 1 || q.From != "User "+user {
		t.Errorf("got %+v", q)
	}
	if q := replyTo(user, answer.ID); q.Text != "got it" {
		t.Errorf("got %+v", q)
	}
	if q := replyTo(f.sim.User(1), file.ID); !q.Empty() {
		t.Errorf("another chat got %+v", q)
	}
}

func TestAContactIsReadAsText(t *testing.T) {
	f := start(t)
	f.post(whatsappsim.Envelope(`"messages":[{"id":"a","from":"1","type":"contacts",
		"contacts":[{"name":{"formatted_name":"Desk"},"phones":[{"phone":"+15550100"}],"emails":[{"email":"desk@example.org"}]}]}]`))
	if m := f.Message(); m.Text != "" || m.Body() != "[Contact: Desk, +15550100, desk@example.org]" {
		t.Errorf("got %+v", m)
	}
}
