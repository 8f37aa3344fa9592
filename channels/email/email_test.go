package email

import (
	"fmt"
	"net/mail"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-imap/v2"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"gateway/channels"
	"gateway/test/channeltest"
	"gateway/test/sim"
	"gateway/test/sim/mailsim"
)

const ada = "ada@example.com"

func TestContract(t *testing.T) {
	t.Parallel()
	channeltest.Run(t, func(t *testing.T) (sim.Platform, channels.Adapter) {
		s := mailsim.New(t)
		return s, New(s.Connection(), zap.NewNop())
	})
}

func open(t *testing.T) (*mailsim.Server, *channeltest.Bot, *observer.ObservedLogs) {
	t.Parallel()
	s := mailsim.New(t)
	core, logs := observer.New(zap.InfoLevel)
	return s, channeltest.NewBot(t, s, New(s.Connection(), zap.New(core))), logs
}

func headerOf(b *channeltest.Bot, post sim.Post) mail.Header {
	m, err := mail.ReadMessage(strings.NewReader(post.Raw))
	b.Must(err)
	return m.Header
}

func TestOldMailIsNotAnswered(t *testing.T) {
	for name, cursor := range map[string]string{
		"on a first start":      "",
		"in a renumbered inbox": fmt.Sprint("1/0/", time.Now().Add(time.Hour).Unix()),
		"with 0.1.0's cursor":   "1/0",
	} {
		t.Run(name, func(t *testing.T) {
			s, b, _ := open(t)
			b.Must(b.Remember(b.Ctx, b.Adapter.(*Adapter).cursorKey(), cursor))
			s.Say(sim.Message{From: ada, Text: "old"})
			s.Say(sim.Message{From: ada, Text: "older"})
			b.Start()
			if m := b.Hear(sim.Message{From: ada, Text: "new"}); m.Text != "new" {
				t.Errorf("got %+v", m)
			}
		})
	}
}

func TestMailThatCameAroundARenumberingIsAnsweredOnce(t *testing.T) {
	s, b, _ := open(t)
	stop := b.Start()
	b.Must(s.AwaitAck(b.Ctx, s.Say(sim.Message{From: ada, Text: "answered"})))
	b.Delivery()
	stop()
	s.Say(sim.Message{From: ada, Text: "missed"})
	key := b.Adapter.(*Adapter).cursorKey()
	saved, err := b.Recall(b.Ctx, key)
	b.Must(err)
	b.Must(b.Remember(b.Ctx, key, "1/99"+saved[strings.LastIndex(saved, "/"):])) // as if from the old numbering

	b.Start()
	s.Say(sim.Message{From: ada, Text: "new"})
	if got := b.Delivery().Text + ", " + b.Delivery().Text; got != "missed, new" {
		t.Errorf("got %s", got)
	}
}

func TestRepliesThreadAfterARestartAndGoToTheSenderAlone(t *testing.T) {
	s, b, _ := open(t)
	b.Start()
	s.Deliver(mailsim.Verified("Ada@Example.com") + "Reply-To: eve@example.org\nCc: bob@example.org\nMessage-ID: <2@example.com>\n" +
		"References: <1@example.com>\nSubject: =?utf-8?q?Disk=0D=0ABcc:_eve@example.org?=\n\nHow full?\n")
	first := b.Message()
	b.Adapter = New(s.Connection(), zap.NewNop())
	post := b.Reply(first, "Half.\n\n.\n\n"+strings.Repeat("long", 1000))[0]
	h := headerOf(b, post)
	for name, want := range map[string]string{
		"To": "<" + ada + ">", "Cc": "", "Bcc": "", "Subject": "Re: Disk Bcc: eve@example.org", "Auto-Submitted": "auto-replied",
		"In-Reply-To": "<2@example.com>", "References": "<1@example.com> <2@example.com>",
	} {
		if got := h.Get(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	if post.Chat != ada || !strings.HasSuffix(post.Text, "long") {
		t.Errorf("%s was sent %q", post.Chat, post.Text)
	}

	s.Deliver(mailsim.Verified(ada) + "Subject: Re: Disk\nIn-Reply-To: " + post.ID + "\n\nThanks\n\n> Half.\n")
	if m := b.Message(); m.Address != first.Address || m.Text != "Thanks" || channeltest.Quoted(m) != "" {
		t.Errorf("the follow-up to %v is %+v", first.Address, m)
	}
	if m := b.Hear(sim.Message{From: ada, Text: "Another matter"}); m.Address == first.Address {
		t.Errorf("a new mail joined the thread %v", m.Address)
	}
}

func TestAnAnswerToUnpromptedMailJoinsItsConversation(t *testing.T) {
	s, b, _ := open(t)
	b.Start()
	out := channels.Outgoing{To: channels.Address{Chat: ada}, Nonce: "n1", Text: &channels.Part{Markup: "Nightly report\nAll well."}}
	post, _ := b.Post(out)
	if h := headerOf(b, post); h.Get("Subject") != "Nightly report" || h.Get("Auto-Submitted") != "auto-generated" {
		t.Errorf("the header is %v", h)
	}
	if again, _ := b.Post(out); again.ID != post.ID {
		t.Errorf("a second attempt is %s, the first %s", again.ID, post.ID)
	}
	s.Deliver(mailsim.Verified(ada) + "References: " + post.ID + "\n\nSure?\n\n> All well.\n")
	if m := b.Message(); m.Address != out.To || channeltest.Quoted(m) != "All well." {
		t.Errorf("got %+v", m)
	}
}

func TestRefusedMailIsLoggedAndStaysUnread(t *testing.T) {
	s, b, logs := open(t)
	b.Start()
	forged := s.Deliver("Authentication-Results: " + mailsim.Authserv + "; dmarc=fail header.from=example.com\n" + mailsim.Verified(ada) + "\nforged\n")
	s.Deliver("\x00\xff not a mail")
	if m := b.Hear(sim.Message{From: ada, Text: "real"}); m.Text != "real" || s.Acked(forged) {
		t.Errorf("got %.200q; the forgery is read: %v", m.Text, s.Acked(forged))
	}
	if logs.Len() != 2 || logs.FilterField(zap.String("sender", ada)).FilterField(zap.String("reason", "its verdict is dmarc=fail")).Len() != 1 {
		t.Errorf("the log is %v", logs.All())
	}
}

func TestTheSenderOfAMailThatIsTooLongIsTold(t *testing.T) {
	s, b, _ := open(t)
	b.Start()
	s.Deliver(mailsim.Verified(ada) + "Subject: /run ls\n\n" + strings.Repeat("too much text\n", 100_000))
	if m := b.Message(); !m.Empty() || len(m.Unread) != 1 || !strings.Contains(m.Unread[0], "over 1 MiB") {
		t.Errorf("got %.200q and %q", m.Text, m.Unread)
	}
}

func TestOneSendersMailIsCappedAndTheyAreToldOnce(t *testing.T) {
	s, b, logs := open(t)
	b.Start()
	for i := range mailsPerHour + 2 {
		s.Say(sim.Message{From: ada, Text: fmt.Sprint(i)})
	}
	s.Say(sim.Message{From: s.User(1), Text: "someone else"})
	answered, told := 0, 0
	for m := b.Message(); m.Sender.ID == ada; m = b.Message() {
		if m.Dropped != "" && m.Empty() {
			told++
		} else {
			answered++
		}
	}
	if answered != mailsPerHour || told != 1 || logs.Len() != 2 {
		t.Errorf("%d were answered, %d got a notice, and the log is %v", answered, told, logs.All())
	}
}

func TestWhatCannotWorkIsFinal(t *testing.T) {
	_, b, _ := open(t)
	text := &channels.Part{Markup: "x"}
	for _, m := range []channels.Outgoing{
		{To: channels.Address{Chat: ada + ", eve@example.org"}, Text: text},
		{To: channels.Address{Chat: "C123"}, Text: text},
		{To: channels.Address{Chat: ada}, Card: &channels.Card{}},
	} {
		if _, err := b.Adapter.Send(b.Ctx, m); !channels.IsFinal(err) {
			t.Errorf("%+v gave %v", m, err)
		}
	}
	if _, err := b.Adapter.(*Adapter).Download(b.Ctx, channels.Attachment{Ref: "1/1/2"}); !channels.IsFinal(err) {
		t.Errorf("a mail that is gone gave %v", err)
	}
}

func TestALoginRefusedWithoutACodeNamesThePasswordAndIsTriedAgain(t *testing.T) {
	bare := &imap.Error{Type: imap.StatusResponseTypeNo, Text: "LOGIN failed."}
	err := new(Adapter).loginFailure(t.Context(), server{"imap", "example.com", 993}, bare)
	if channels.IsFinal(err) || !strings.Contains(err.Error(), "check email_address and token") {
		t.Errorf("got %v", err)
	}
}
