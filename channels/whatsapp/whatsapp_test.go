package whatsapp

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest"
	"go.uber.org/zap/zaptest/observer"

	"gateway/channels"
	"gateway/config/secret"
	"gateway/test/channeltest"
	"gateway/test/sim"
	"gateway/test/sim/whatsappsim"
)

func TestContract(t *testing.T) {
	channeltest.Run(t, func(t *testing.T) (sim.Platform, channels.Adapter) {
		s := whatsappsim.New()
		return s, New(s.Connection(), zaptest.NewLogger(t))
	})
}

type fixture struct {
	*channeltest.Bot
	sim  *whatsappsim.Server
	logs *observer.ObservedLogs
}

func start(t *testing.T) fixture {
	t.Parallel()
	s := whatsappsim.New()
	core, logs := observer.New(zap.InfoLevel)
	f := fixture{channeltest.NewBot(t, s, New(s.Connection(), zap.New(core))), s, logs}
	f.Start()
	return f
}

func (f fixture) call(method, query, signature string, body io.Reader) (status int, answer string) {
	req, err := http.NewRequestWithContext(f.Ctx, method, f.sim.WebhookURL()+query, body)
	f.Must(err)
	req.Header.Set("X-Hub-Signature-256", signature)
	req.Header.Set("Expect", "100-continue") // so that an early refusal is read, not reset
	req.Close = true
	resp, err := http.DefaultClient.Do(req)
	f.Must(err)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	f.Must(err)
	return resp.StatusCode, string(data)
}

func (f fixture) post(body []byte) int {
	status, _ := f.call(http.MethodPost, "", whatsappsim.Sign(body), bytes.NewReader(body))
	return status
}

func TestHandshakeNeedsTheVerifyToken(t *testing.T) {
	f := start(t)
	for query, want := range map[string]string{
		"hub.mode=subscribe&hub.verify_token=" + whatsappsim.VerifyToken: "42",
		"hub.mode=subscribe&hub.verify_token=wrong":                      "",
		"hub.mode=subscribe":                          "",
		"hub.verify_token=" + whatsappsim.VerifyToken: "",
	} {
		if status, got := f.call(http.MethodGet, "?hub.challenge=42&"+query, "", nil); got != want || (status == http.StatusOK) != (want != "") {
			t.Errorf("%s: %d %q", query, status, got)
		}
	}
}

const hello = `"messages":[{"id":"m1","from":"15551230000","type":"text","text":{"body":"hello"}}]`

func TestOnlySignedCallsForOurNumberAreBelieved(t *testing.T) {
	f := start(t)
	body := whatsappsim.Envelope(hello)
	for _, signature := range []string{"", "sha256=", "sha256=zz", whatsappsim.Sign([]byte("other")), whatsappsim.Sign(body)[len("sha256="):]} {
		if status, _ := f.call(http.MethodPost, "", signature, bytes.NewReader(body)); status != http.StatusUnauthorized {
			t.Errorf("signature %q got %d", signature, status)
		}
	}
	for name, tt := range map[string]struct {
		body []byte
		want int
	}{
		"another number": {bytes.ReplaceAll(body, []byte(whatsappsim.NumberID), []byte("2")), http.StatusOK},
		"another field":  {[]byte(`{"entry":[{"changes":[{"field":"history","value":{"messages":"none"}}]}]}`), http.StatusOK},
		"cut short":      {body[:len(body)-5], http.StatusBadRequest},
		"too large":      {append(bytes.Repeat([]byte(" "), maxBody), body...), http.StatusRequestEntityTooLarge},
	} {
		if status := f.post(tt.body); status != tt.want {
			t.Errorf("%s got %d", name, status)
		}
	}
	if len(f.Batches) != 0 {
		t.Fatalf("delivered %+v", <-f.Batches)
	}
	if status := f.post(append(bytes.Repeat([]byte(" "), 3<<20), body...)); status != http.StatusOK || f.Message().Text != "hello" {
		t.Errorf("a body of 3 MB got %d", status)
	}
}

func TestEmptyAppSecretOpensNoWebhook(t *testing.T) {
	s := whatsappsim.New()
	conn := s.Connection()
	conn.Own["app_secret"] = secret.Value{}
	b := channeltest.NewBot(t, s, New(conn, zap.NewNop()))
	if err := b.Adapter.Run(b.Ctx, b); !channels.IsFinal(err) || !strings.Contains(err.Error(), "app_secret") {
		t.Errorf("got %v", err)
	}
}

func TestABatchIsReadInOrderOfWriting(t *testing.T) {
	f := start(t)
	now := time.Now().Unix()
	f.post(whatsappsim.Envelope(fmt.Sprintf(`"contacts":[{"wa_id":"1","profile":{"name":"One"}}],"messages":[
		{"id":"c","from":"1","timestamp":"%d","type":"text","text":{"body":"/run reboot"},"context":{"forwarded":true}},
		{"id":"b","from":"1","timestamp":"%d","type":"reaction","reaction":{"emoji":"👍"}},
		{"id":"a","from":"1","timestamp":"%d","type":"audio","audio":{"id":"9","mime_type":"audio/ogg; codecs=opus"}}]`, now, now-1, now-2)))
	base := channels.Message{Address: channels.Address{Chat: "1"}, Kind: channels.DM, Sender: channels.Sender{ID: "1", Name: "One"}}
	voice, forwarded := base, base
	voice.Key, voice.ID, voice.Attachments = "a", "a", []channels.Attachment{{Name: "audio.ogg", MIME: "audio/ogg", Ref: "9"}}
	forwarded.Key, forwarded.ID, forwarded.Quotes = "c", "c", []channels.Quote{{Forwarded: true, Text: "/run reboot"}}
	voice.Sent, forwarded.Sent = time.Unix(now-2, 0), time.Unix(now, 0)
	if got := channeltest.Next(f.Bot, f.Batches); !reflect.DeepEqual(got, []channels.Message{voice, forwarded}) {
		t.Errorf("got %+v", got)
	}
}

func TestAMessageTooOldToAnswerIsNotActedOn(t *testing.T) {
	f := start(t)
	status := f.post(whatsappsim.Envelope(fmt.Sprintf(`"messages":[
		{"id":"a","from":"1","timestamp":"%d","type":"text","text":{"body":"/run reboot"}},
		{"id":"b","from":"1","timestamp":"%d","type":"text","text":{"body":"still there?"}}]`,
		time.Now().Add(-25*time.Hour).Unix(), time.Now().Add(-23*time.Hour).Unix())))
	got := channeltest.Next(f.Bot, f.Batches)
	if status != http.StatusOK || len(got) != 1 || got[0].Key != "b" || f.logs.FilterMessageSnippet("24 hours old").Len() != 1 {
		t.Errorf("status %d, messages %+v, log %v", status, got, f.logs.All())
	}
}

func TestSomeoneWithoutAPhoneNumberIsAnswered(t *testing.T) {
	f := start(t)
	const user = "US.13491208655302741918"
	m := f.Hear(sim.Message{From: user, Text: "hello"})
	if post := f.Reply(m, "hi")[0]; m.Sender.ID != user || post.Chat != user {
		t.Errorf("heard %+v, posted %+v", m, post)
	}
}

func TestAClosedWindowIsFinalAndSaysSo(t *testing.T) {
	f := start(t)
	m := f.Hear(sim.Message{From: f.sim.User(0), Text: "hello"})
	f.sim.CloseWindow(m.Chat)
	if _, err := f.Adapter.Send(f.Ctx, f.Text(m, "a day later")); !channels.IsFinal(err) || !strings.Contains(err.Error(), "24-hour window") {
		t.Errorf("got %v", err)
	}

	f.post(whatsappsim.Envelope(`"statuses":[{"status":"read","recipient_id":"1"},
		{"status":"failed","recipient_id":"2","errors":[{"code":131047,"message":"Re-engagement message"}]}]`))
	logged := f.logs.FilterLevelExact(zap.ErrorLevel).All()
	if len(logged) != 1 || logged[0].ContextMap()["chat"] != "2" || !strings.Contains(logged[0].ContextMap()["error"].(string), "24-hour window") {
		t.Errorf("a late failure was logged as %+v", logged)
	}
}

func TestAnExpiredTokenKeepsTheMessageWhateverItsStatus(t *testing.T) {
	err := new(Adapter).classify(&http.Response{StatusCode: http.StatusBadRequest}, []byte(`{"error":{"code":190,"type":"OAuthException"}}`))
	if failure, ok := errors.AsType[*channels.Error](err); !ok || !failure.Unauthorized {
		t.Errorf("got %#v", err)
	}
}

func TestFilesGoUnderATypeThatWhatsAppTakes(t *testing.T) {
	f := start(t)
	m := f.Hear(sim.Message{From: f.sim.User(0), Text: "hello"})
	for _, file := range []sim.File{
		{Name: "build\r\n.log", MIME: "text/plain", Data: []byte("\x1b[32mok\n")},
		{Name: "page.html", MIME: "text/plain", Data: []byte("<html>")},
		{Name: "graph.png", MIME: "image/png", Data: []byte("\x89PNG\r\n\x1a\n")},
	} {
		post, _ := f.Post(channels.Outgoing{To: m.Address, File: channels.FileOf(file.Name, file.Data)})
		if !reflect.DeepEqual(post.File, &file) {
			t.Errorf("got %q, want %q", post.File, file)
		}
	}
	_, err := f.Adapter.Send(f.Ctx, channels.Outgoing{To: m.Address, File: channels.FileOf("core", []byte{0x7f, 0, 1})})
	if !channels.IsFinal(err) {
		t.Errorf("a binary file gave %v", err)
	}
}

func TestMarkupLeavesCopiedTextAloneWhereItCan(t *testing.T) {
	for markdown, want := range map[string]string{
		"**a** *b* ~~c~~ `d`":            "*a* _b_ ~c~ `d`",
		"ls *.log in my_app_dir, 2 * 3":  "ls " + joiner + "*.log in my_app_dir, 2 * 3",
		"rm *.log in ~/my_app_dir":       "rm *.log in ~/my_app_dir",
		"```sh\nls *a*\n```":             "```ls *a*```",
		channels.Code("a ``` b`"):        "```a `" + joiner + "`` b`" + joiner + "```",
		"[log](https://example.com/_a_)": "log (https://example.com/_a_)",
	} {
		if got := new(Adapter).Format(markdown)[0].Markup; got != want {
			t.Errorf("%q: got %q, want %q", markdown, got, want)
		}
	}
}
