package telegram

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	tgbotapi "github.com/go-telegram-bot-api/telegram-bot-api/v5"
	"go.uber.org/zap/zaptest"

	"gateway/channels"
	"gateway/test/channeltest"
	"gateway/test/sim"
	"gateway/test/sim/telegramsim"
)

func FuzzFormat(f *testing.F) { channeltest.FuzzFormat(f, new(Adapter), telegramsim.Read) }

func TestContract(t *testing.T) {
	channeltest.Run(t, func(t *testing.T) (sim.Platform, channels.Adapter) {
		s := telegramsim.New()
		return s, New(s.Connection(), zaptest.NewLogger(t))
	})
}

type fixture struct {
	*channeltest.Bot
	sim     *telegramsim.Server
	adapter *Adapter
}

func setUp(t *testing.T) fixture {
	t.Parallel()
	s := telegramsim.New()
	a := New(s.Connection(), zaptest.NewLogger(t))
	return fixture{channeltest.NewBot(t, s, a), s, a}
}

func (f fixture) dm() channels.Message {
	return channels.Message{Address: channels.Address{Chat: f.sim.User(0)}}
}

func TestTheBotsNameIsTakenOutOfText(t *testing.T) {
	for _, tt := range []struct {
		text, want      string
		addressed, ours bool
	}{
		{"/run@Gateway_Bot ls", "/run ls", true, true},
		{"/help@gateway_bot", "/help", true, true},
		{"/help@gateway_bot2", "/help", false, false},
		{"/help", "/help", false, true},
		{"/help @gateway_bot", "/help", true, true},
		{"@gateway_bot, hello", "hello", true, true},
		{"🙂 ask @gateway_bot about it", "🙂 ask about it", true, true},
		{"/run grep @gateway_bot log", "/run grep @gateway_bot log", true, true},
		{"@gateway_bot /run echo @gateway_bot", "/run echo @gateway_bot", true, true},
		{"@gateway_bot2 me@gateway_bot", "@gateway_bot2 me@gateway_bot", false, true},
		{"/", "/", false, true},
	} {
		if got, addressed, ours := readText(tt.text, nil, "gateway_bot"); got != tt.want || addressed != tt.addressed || ours != tt.ours {
			t.Errorf("%q: got %q, addressed %v, ours %v", tt.text, got, addressed, ours)
		}
	}
}

func TestUnusualUpdates(t *testing.T) {
	group := channels.Message{ID: "1", Address: channels.Address{Chat: "-7"}, Kind: channels.Group, Sender: channels.Sender{ID: "5"}}
	for name, tt := range map[string]struct {
		fields string
		want   func(*channels.Message) // nil when the update is dropped
	}{
		"a sticker":                {`"sticker":{"file_id":"s","emoji":"👍"}`, func(m *channels.Message) { m.Shown = "[Sticker: 👍]" }},
		"a notice":                 {`"new_chat_members":[{"id":6}]`, nil},
		"a kind that is new to us": {`"hologram":{}`, func(m *channels.Message) { m.Unread = []string{"that kind of message"} }},
		"another bot's command":    {`"text":"/stop@other_bot"`, nil},
		"an anonymous admin": {`"text":"hi","sender_chat":{"id":-7,"title":"Ops"}`, func(m *channels.Message) {
			m.Text, m.Sender = "hi", channels.Sender{ID: "-7", Name: "Ops", Bot: true}
		}},
		"a forwarded command": {`"text":"/run@gateway_bot reboot","forward_origin":{"type":"user"}`, func(m *channels.Message) {
			m.Quotes = []channels.Quote{{Forwarded: true, Text: "/run@gateway_bot reboot"}}
		}},
		"a mention in code": {`"text":"🙂 @gateway_bot","entities":[{"type":"code","offset":3,"length":12}]`, func(m *channels.Message) {
			m.Text = "🙂 @gateway_bot"
		}},
		"a command whose underscores became italics": {`"text":"/run rm -r pycache","entities":[{"type":"italic","offset":11,"length":7}]`, func(m *channels.Message) {
			m.Text, m.Restyled = "/run rm -r pycache", true
		}},
		"a command whose brackets became a link": {`"text":"/run echo a","entities":[{"type":"text_link","offset":10,"length":1,"url":"http://example.com/"}]`, func(m *channels.Message) {
			m.Text, m.Shown, m.Restyled = "/run echo a", "/run echo a (http://example.com/)", true
		}},
		"a command whose backticks became code": {`"text":"/run echo date","entities":[{"type":"code","offset":10,"length":4}]`, func(m *channels.Message) {
			m.Text, m.Restyled = "/run echo date", true
		}},
		"a command in a code block": {`"text":"/run --unconfined\ncat __a__","entities":[{"type":"pre","offset":18,"length":9}]`, func(m *channels.Message) {
			m.Text = "/run --unconfined\ncat __a__"
		}},
		"a picked passage outside a topic": {
			`"text":"why?","message_thread_id":3,"quote":{"text":"b"},"reply_to_message":{"text":"a b c"}`,
			func(m *channels.Message) { m.Text, m.Quotes = "why?", []channels.Quote{{Text: "b"}} },
		},
		"chatter in a topic that the bot opened": {
			`"text":"hi","message_thread_id":42,"is_topic_message":true,"reply_to_message":{"from":{"id":7000000001},"forum_topic_created":{}}`,
			func(m *channels.Message) { m.Text, m.Thread = "hi", "42" },
		},
		"a photo": {`"photo":[{"file_id":"small"},{"file_id":"large","file_size":9}]`, func(m *channels.Message) {
			m.Attachments = []channels.Attachment{{Name: "photo.jpg", MIME: "image/jpeg", Size: 9, Ref: "large"}}
		}},
		"a field that has changed its type": {`"text":"hi","quote":7`, func(m *channels.Message) { m.Text = "hi" }},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			id := f.sim.Push("message", json.RawMessage(`{"message_id":1,"from":{"id":5},"chat":{"id":-7,"type":"group"},`+tt.fields+`}`))
			f.Start()
			f.Must(f.sim.AwaitAck(f.Ctx, id))
			if tt.want == nil {
				if len(f.Batches) > 0 {
					t.Errorf("got %+v", <-f.Batches)
				}
				return
			}
			got, want := f.Message(), group
			want.Key = got.Key
			if tt.want(&want); !reflect.DeepEqual(got, want) {
				t.Errorf("got  %+v\nwant %+v", got, want)
			}
		})
	}
}

func TestABacklogIsStoredABatchAtATime(t *testing.T) {
	f := setUp(t)
	for i := range 150 {
		f.sim.Say(sim.Message{From: f.sim.User(i), Text: "hello"})
	}
	f.Start()
	if a, b := channeltest.Next(f.Bot, f.Batches), channeltest.Next(f.Bot, f.Batches); len(a) != 100 || len(b) != 50 {
		t.Errorf("batches of %d and %d", len(a), len(b))
	}
}

func TestAPressIsConfirmedOnlyOnceStored(t *testing.T) {
	f := setUp(t)
	const press = `{"id":"1","from":{"id":5},"message":{"chat":{"id":5,"type":"private"}},"data":"approve:r1"}`
	f.sim.Push("callback_query", json.RawMessage(`{"id":"0","from":{"id":5},"data":"approve:no-message"}`))
	id := f.sim.Push("callback_query", json.RawMessage(press))
	f.Broken.Store(true)
	f.Launch()
	channeltest.Next(f.Bot, f.Refusals)
	channeltest.Next(f.Bot, f.Refusals)
	if f.sim.Acked(id) {
		t.Fatal("confirmed, though it was not stored")
	}
	f.Broken.Store(false)
	if p := channeltest.Next(f.Bot, f.Presses); p.RequestID != "r1" {
		t.Errorf("got %+v", p)
	}
	f.Must(f.sim.AwaitAck(f.Ctx, id)) // although it is too old to answer
}

func TestAPollThatHangsIsAbandoned(t *testing.T) {
	f := setUp(t)
	f.adapter.pollWait, f.adapter.pollGrace = time.Second, time.Second
	f.sim.HangNextPoll()
	f.sim.Say(sim.Message{From: f.sim.User(0), Text: "waiting"})
	f.Launch()
	f.Reply(f.dm(), "sends still work")
	if err := channeltest.Next(f.Bot, f.Failures); !errors.Is(err, context.DeadlineExceeded) || channels.IsFinal(err) {
		t.Errorf("got %v", err)
	}
	if m := f.Message(); m.Text != "waiting" {
		t.Errorf("got %+v", m)
	}
}

func TestAConflictNamesItsRemedyAndIsRetried(t *testing.T) {
	f := setUp(t)
	f.sim.SetWebhook("https://example.com/hook")
	if err := f.adapter.Run(f.Ctx, f); channels.IsFinal(err) || !strings.Contains(err.Error(), webhookRemedy) {
		t.Errorf("with a webhook: %v", err)
	}
	if check := f.adapter.Check(f.Ctx, nil)[1]; check.Remedy != webhookRemedy {
		t.Errorf("got %+v", check)
	}
	f.sim.SetWebhook("")
	f.Launch()
	f.Launch()
	if err := channeltest.Next(f.Bot, f.Failures); channels.IsFinal(err) || !strings.Contains(err.Error(), "stop the other program") {
		t.Errorf("with a second poller: %v", err)
	}
}

func FuzzUpdate(f *testing.F) {
	f.Add("/run@gatewaybot cat __a__", "pre", 16, 9)
	f.Add("🙂 @GatewayBot, hi @other", "code", 3, 11)
	f.Add("!run echo @gatewaybot", "code", -1, 1<<40)
	f.Fuzz(func(t *testing.T, text, style string, offset, length int) {
		const bot = "gatewaybot"
		in := &message{From: &tgbotapi.User{ID: 5}, Text: text, Entities: []tgbotapi.MessageEntity{{Type: style, Offset: offset, Length: length}}}
		m, ours := update{Message: in}.toMessage(tgbotapi.User{UserName: bot})
		if m.Addressed && !strings.Contains(strings.ToLower(text), "@"+bot) {
			t.Errorf("%+v is addressed", m)
		}
		if ours && !m.Addressed && m.Text != text {
			t.Errorf("the text became %q", m.Text)
		}
	})
}
