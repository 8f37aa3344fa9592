package telegram

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"gateway/channels"
	"gateway/config"
	"gateway/config/secret"
	"gateway/test/channeltest"
	"gateway/test/sim"
	"gateway/test/sim/telegramsim"
)

func TestEmojiSplitByUTF16UnitsAndJoinExactly(t *testing.T) {
	f := setUp(t)
	text := strings.Repeat("🙂", 3000)
	posts := f.Reply(f.dm(), text)
	if len(posts) != 2 || channels.Units(posts[0].Text) != maxText || posts[0].Text+posts[1].Text != text {
		t.Errorf("got %d parts, the first of %d units", len(posts), channels.Units(posts[0].Text))
	}
}

func TestRefusedMarkupArrivesAsPlainText(t *testing.T) {
	f := setUp(t)
	for markdown, want := range map[string]string{
		"**See** [the log](https://example.com/a_b_c) <now>": "See the log (https://example.com/a_b_c) <now>",
		"**Ask** @someone": "Ask @someone",
	} {
		f.sim.FailSend(1, sim.Fault{Kind: sim.BadMarkup})
		if post := f.Reply(f.dm(), markdown)[0]; post.Text != want || post.Pings {
			t.Errorf("got %+v", post)
		}
	}
}

func TestMentionsNeverPing(t *testing.T) {
	f := setUp(t)
	for _, markdown := range []string{
		strings.Repeat("@someone ", 250), // more than one message may style
		"@&#13;someone @\u202esomeone",   // Telegram removes what stands between
		"https://localhost/@someone",
	} {
		for _, post := range f.Reply(f.dm(), markdown) {
			if post.Pings {
				t.Errorf("this pings: %.200s", post.Raw)
			}
		}
	}
	if post, _ := f.Post(channels.Outgoing{To: f.dm().Address, Text: &channels.Part{Markup: "hi @someone"}}); !post.Pings {
		t.Error("the stand-in does not notice a ping")
	}
}

func TestCardShowsWhatTelegramWouldRemove(t *testing.T) {
	f := setUp(t)
	post, _ := f.Post(channels.Outgoing{To: f.dm().Address, Card: &channels.Card{Title: "Run?", Command: "ls\r\u202e; rm x"}})
	if want := `ls\r\u202e; rm x`; !strings.Contains(post.Text, want) {
		t.Errorf("got %q", post.Text)
	}
}

func TestSendFollowsAGroupToItsNewID(t *testing.T) {
	f := setUp(t)
	f.sim.Migrate("-42", f.sim.Group(0))
	post, posted := f.Post(f.Text(channels.Message{Address: channels.Address{Chat: "-42"}}, "hello"))
	if post.Chat != f.sim.Group(0) || posted.Chat != post.Chat {
		t.Errorf("posted %+v as %+v", post, posted)
	}
}

func TestMenuRespellsOrLeavesOutNamesThatTelegramRefuses(t *testing.T) {
	f := setUp(t)
	f.Must(f.adapter.SetMenu(f.Ctx, []channels.MenuItem{
		{Name: "help", Description: strings.Repeat("long ", 100)}, {Name: "deploy-shop"}, {Name: "Up"}, {Name: "db_2"},
	}))
	if got := f.sim.Menu(); !slices.Equal(got, []string{"help", "deploy_shop", "db_2"}) {
		t.Errorf("got %q", got)
	}
}

func TestAFileTooBigToDownloadIsFinal(t *testing.T) {
	f := setUp(t)
	f.Start()
	m := f.Hear(sim.Message{From: f.sim.User(0), File: &sim.File{Name: "dump", Data: make([]byte, 20<<20+1)}})
	if _, err := f.adapter.Download(f.Ctx, m.Attachments[0]); !channels.IsFinal(err) {
		t.Errorf("got %v", err)
	}
}

func TestNoErrorHoldsTheToken(t *testing.T) {
	_, hidden, _ := strings.Cut(telegramsim.Token, ":")
	for name, handler := range map[string]http.HandlerFunc{
		"hangs up": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"echoes in HTML": func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, "<h1>"+r.URL.Path, http.StatusForbidden)
		},
		"echoes in JSON": func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintf(w, `{"ok":false,"error_code":502,"description":%q}`, r.URL.Path)
		},
		"redirects badly": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Location", r.URL.Path+"%zz")
			w.WriteHeader(http.StatusFound)
		},
		"loses the file": func(w http.ResponseWriter, r *http.Request) {
			if !strings.HasSuffix(r.URL.Path, "/getFile") {
				panic(http.ErrAbortHandler)
			}
			_, _ = io.WriteString(w, `{"ok":true,"result":{"file_path":"a"}}`)
		},
	} {
		proxy := httptest.NewServer(handler)
		defer proxy.Close()
		a, ctx := New(config.Connection{Token: secret.New(telegramsim.Token), APIURL: proxy.URL}, zap.NewNop()), t.Context()
		_, sendErr := a.Send(ctx, channels.Outgoing{Text: &channels.Part{Markup: "x"}})
		_, uploadErr := a.Send(ctx, channels.Outgoing{File: channels.FileOf("x", []byte("x"))})
		_, downloadErr := a.Download(ctx, channels.Attachment{Ref: "x"})
		for _, err := range []error{sendErr, uploadErr, downloadErr, a.Run(ctx, nil), fmt.Errorf("%v", a.Check(ctx, nil))} {
			if err == nil || strings.Contains(err.Error(), hidden) || channels.IsFinal(err) {
				t.Errorf("a proxy that %s: %v (final: %v)", name, err, channels.IsFinal(err))
			}
		}
	}
}

// BenchmarkRoundTrip measures from a user's message to the stand-in's holding the answer.
func BenchmarkRoundTrip(b *testing.B) {
	s := telegramsim.New()
	bot := channeltest.NewBot(b, s, New(s.Connection(), zap.NewNop()))
	start := time.Now()
	bot.Start()
	ready := time.Since(start)
	for b.Loop() {
		bot.Reply(bot.Hear(sim.Message{From: s.User(0), Text: "ping"}), "pong")
	}
	b.ReportMetric(float64(ready.Microseconds()), "µs-to-first-poll")
}
