package channeltest

import (
	"bytes"
	"strings"
	"testing"

	"gateway/channels"
	"gateway/test/sim"
)

func directMessage(t *testing.T, b *Bot) {
	b.Start()
	const text = "/run test 1 -lt 2 && echo \"<é> &amp; 🙂\"\nsecond line"
	user := b.Platform.User(0)
	id := b.Platform.Say(sim.Message{From: user, Text: text})
	m := b.Message()
	if m.Text != text || m.Key == "" || m.Kind != channels.DM || m.Chat != b.Platform.DM(user) || m.Sender.ID != user || m.Sender.Bot {
		t.Errorf("got %+v", m)
	}
	b.Must(b.Platform.AwaitAck(b.Ctx, id))
	if post := b.Reply(m, "hello")[0]; post.Chat != m.Chat || strings.TrimSpace(post.Text) != "hello" {
		t.Errorf("the answer is %+v", post)
	}
}

func groupMessage(t *testing.T, b *Bot) {
	need(t, b.Platform.Traits().Groups)
	b.Start()
	say := sim.Message{From: b.Platform.User(0), In: channels.Address{Chat: b.Platform.Group(0)}, Text: "lunch?"}
	if m := b.Hear(say); m.Addressed || m.Kind == channels.DM || m.Chat != say.In.Chat || m.Sender.ID != say.From {
		t.Errorf("chatter is %+v", m)
	}
	say.Text, say.Mention = "/run uptime", true
	m := b.Hear(say)
	if !m.Addressed || m.Text != say.Text {
		t.Errorf("a mention is %+v", m)
	}
	if post := b.Reply(m, "up")[0]; post.Address != m.Address {
		t.Errorf("the answer went to %v, not %v", post.Address, m.Address)
	}
	if b.Platform.Traits().Quotes {
		say.Mention, say.Quote = false, "earlier"
		for _, say.QuoteBot = range []bool{true, false} {
			if m := b.Hear(say); m.Addressed != say.QuoteBot {
				t.Errorf("a reply (to the bot: %v) is %+v", say.QuoteBot, m)
			}
		}
	}
}

func threads(t *testing.T, b *Bot) {
	need(t, b.Platform.Traits().Threads && b.Platform.Traits().Groups)
	b.Start()
	group := b.Platform.Group(0)
	thread := b.Platform.Thread(group)
	say := sim.Message{From: b.Platform.User(0), In: thread, Text: "status?", Mention: true}
	inside := b.Hear(say)
	say.In = channels.Address{Chat: group}
	outside := b.Hear(say)
	if inside.Address != thread || outside.Address == thread {
		t.Fatalf("questions in and out of %v came from %v and %v", thread, inside.Address, outside.Address)
	}
	for _, m := range []channels.Message{inside, outside} {
		if post := b.Reply(m, "fine")[0]; post.Address != m.Address {
			t.Errorf("the answer went to %v, not %v", post.Address, m.Address)
		}
		if b.Adapter.Limits().CardCommand == 0 {
			continue
		}
		if post, _ := b.Post(channels.Outgoing{To: m.Address, Card: sampleCard()}); post.Address != m.Address {
			t.Errorf("the card went to %v, not %v", post.Address, m.Address)
		}
	}
}

func bots(t *testing.T, b *Bot) {
	need(t, b.Platform.Traits().Bots)
	b.Start()
	b.Platform.Say(sim.Message{From: b.Platform.User(1), Text: "beep", Bot: true})
	m := b.Hear(sim.Message{From: b.Platform.User(0), Text: "hello"})
	if m.Text != "hello" && !m.Sender.Bot { // it may be dropped, or marked
		t.Errorf("got %+v", m)
	}
}

func sampleFile() *sim.File {
	return &sim.File{Name: "report 1.pdf", MIME: "application/pdf", Data: bytes.Repeat([]byte("%PDF\x00\xff\r\n"), 10_000)}
}

func attachment(t *testing.T, b *Bot) {
	as[channels.Downloader](t, b)
	b.Start()
	file := sampleFile()
	m := b.Hear(sim.Message{From: b.Platform.User(0), Text: "read this", File: file})
	if m.Text != "read this" || len(m.Attachments) != 1 || m.Attachments[0].Name != file.Name || m.Attachments[0].MIME != file.MIME {
		t.Fatalf("got %+v", m)
	}
	b.downloads(m.Attachments[0], file.Data)
}

func redelivery(t *testing.T, b *Bot) {
	b.Start()
	user := b.Platform.User(0)
	id := b.Platform.Say(sim.Message{From: user, Text: "once"})
	b.Message()
	b.Must(b.Platform.AwaitAck(b.Ctx, id))
	b.Platform.Redeliver(id)
	b.Must(b.Platform.AwaitAck(b.Ctx, id))
	if m := b.Hear(sim.Message{From: user, Text: "next"}); m.Text != "next" {
		t.Errorf("the repeat has a new key: %+v", m)
	}
	b.Hear(sim.Message{From: user, Text: "next"}) // the same words are still a new message
}

func storeBeforeAck(t *testing.T, b *Bot) {
	stop := b.Start()
	b.Hear(sim.Message{From: b.Platform.User(0), Text: "first"})
	b.Broken.Store(true)
	id := b.Platform.Say(sim.Message{From: b.Platform.User(0), Text: "keep me"})
	Next(b, b.Refusals)
	stop()
	if b.Platform.Acked(id) && !b.Platform.Traits().NoAcks {
		t.Fatal("acknowledged, though it was not stored")
	}
	b.Broken.Store(false)
	b.Start()
	if m := b.Message(); m.Text != "keep me" {
		t.Errorf("got %+v", m)
	}
}

func restart(t *testing.T, b *Bot) {
	stop := b.Start()
	user := b.Platform.User(0)
	first := b.Hear(sim.Message{From: user, Text: "before"})
	stop()
	b.Reply(first, "sending needs no Run")
	b.Platform.Say(sim.Message{From: user, Text: "meanwhile"})
	b.Start()
	if m := b.Message(); m.Text != "meanwhile" {
		t.Errorf("got %+v", m)
	}
}

func outage(t *testing.T, b *Bot) {
	m := b.greet()
	b.Platform.SetDown(true)
	_, err := b.Adapter.Send(b.Ctx, b.Text(m, "lost"))
	if err == nil || channels.IsFinal(err) {
		t.Fatalf("a send in an outage gave %v, final: %v", err, channels.IsFinal(err))
	}
	b.keepsSecrets(err.Error())
	b.Platform.Say(sim.Message{From: m.Sender.ID, Text: "still there?"})
	b.Platform.SetDown(false)
	if m = b.Message(); m.Text != "still there?" {
		t.Errorf("got %+v", m)
	}
	b.Reply(m, "yes")
	for len(b.Failures) > 0 {
		if err := <-b.Failures; err != nil {
			b.keepsSecrets(err.Error())
		}
	}
}
