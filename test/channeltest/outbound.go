package channeltest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"gateway/channels"
	"gateway/config/secret"
	"gateway/test/sim"
)

// shown is text as a reader would compare it: without the zero-width
// characters that keep some dialects inert.
func shown(text string) string {
	return strings.NewReplacer("\u200b", "", "\u200c", "", "\u200d", "", "\u2060", "").Replace(text)
}

func withoutSpace(text string) string { return strings.Join(strings.Fields(shown(text)), "") }

func longText(t *testing.T, b *Bot) {
	m := b.greet()
	var output, words strings.Builder
	for i := range 500 {
		fmt.Fprintf(&output, "%d: a < b && *c* > _d_\n", i)
		fmt.Fprintf(&words, "word%d <&> ", i)
	}
	emoji := strings.Repeat("🙂", 3000)
	for markdown, want := range map[string]string{
		emoji:                           emoji,
		channels.Code(output.String()):  output.String(),
		"**" + words.String() + "end**": words.String() + "end",
	} {
		var got strings.Builder
		for _, post := range b.Reply(m, markdown) {
			if !utf8.ValidString(post.Text) {
				t.Errorf("a part is not valid text: %q", post.Text)
			}
			got.WriteString(post.Text)
		}
		if withoutSpace(got.String()) != withoutSpace(want) {
			t.Errorf("parts join to %d bytes, %.80q; want %d, %.80q", got.Len(), got.String(), len(want), want)
		}
	}
}

func styles(t *testing.T, b *Bot) {
	const address = "https://example.com/a_b_c/__init__.py"
	m := b.greet()
	for _, markdown := range []string{"**Done**, see [the log](" + address + ")", "**Done**, see " + address} {
		post := b.Reply(m, markdown)[0]
		if !strings.HasPrefix(post.Text, "Done, see ") || !strings.Contains(post.Raw+post.Text, address) {
			t.Errorf("%q shows %q, sent as %s", markdown, post.Text, post.Raw)
		}
	}
}

// hostile has every platform's mentions and markup.
const hostile = "@everyone @here @someone <!channel> <@U123> <@123> <@&4> <b>x</b> &lt; *a* _b_ ~c~ [d](tg://user?id=1)"

func inertText(t *testing.T, b *Bot) {
	m := b.greet()
	for _, markdown := range []string{channels.Escape(hostile), channels.Span(hostile), channels.Code(hostile)} {
		if post := b.Reply(m, markdown)[0]; post.Pings || strings.TrimSpace(shown(post.Text)) != hostile {
			t.Errorf("%q shows %q (pings: %v)", markdown, post.Text, post.Pings)
		}
	}
	for _, markdown := range []string{hostile, "@**everyone** [all](!channel) [@someone](https://example.com)"} {
		if post := b.Reply(m, markdown)[0]; post.Pings {
			t.Errorf("%q pings, sent as %s", markdown, post.Raw)
		}
	}
}

func failures(t *testing.T, b *Bot) {
	m := b.greet()
	for _, fault := range []sim.Fault{{Kind: sim.Throttled, RetryAfter: 4 * time.Second}, {Kind: sim.ServerError}, {Kind: sim.ChatGone}} {
		before := len(b.Platform.Attempts())
		b.Platform.FailSend(1, fault)
		_, err := b.Adapter.Send(b.Ctx, b.Text(m, "hello"))
		if attempts := len(b.Platform.Attempts()) - before; err == nil || attempts != 1 {
			t.Fatalf("%+v gave %v after %d attempts", fault, err, attempts)
		}
		b.keepsSecrets(err.Error())
		if channels.IsFinal(err) != (fault.Kind == sim.ChatGone) {
			t.Errorf("%v: final is %v", err, channels.IsFinal(err))
		}
		if fault.Kind == sim.Throttled && b.Platform.Traits().RetryAfter {
			if failure, ok := errors.AsType[*channels.Error](err); !ok || failure.RetryAfter != fault.RetryAfter {
				t.Errorf("the pause is lost in %#v", err)
			}
		}
	}
	if posts := b.Platform.Posts(); len(posts) != 0 {
		t.Errorf("failed sends left %+v", posts)
	}
	b.Reply(m, "later sends go out")
}

func revoked(t *testing.T, b *Bot) {
	m := b.greet()
	b.Platform.Revoke()
	var err error
	for range 5 { // the first tries may meet connections that were dropped
		if _, err = b.Adapter.Send(b.Ctx, b.Text(m, "hello")); channels.IsFinal(err) {
			break
		}
	}
	if failure, _ := errors.AsType[*channels.Error](err); !channels.IsFinal(err) || !failure.Unauthorized {
		t.Fatalf("a send gave %v, which is not final, or does not blame the credentials", err)
	}
	b.keepsSecrets(err.Error())
	b.Launch()
	for err = nil; !channels.IsFinal(err); {
		err = Next(b, b.Failures)
	}
	b.keepsSecrets(err.Error())

	if checker, ok := b.Adapter.(channels.Checker); ok {
		checks := checker.Check(b.Ctx, nil)
		b.keepsSecrets(fmt.Sprint(checks))
		if !slices.ContainsFunc(checks, func(c channels.Check) bool { return c.Problem != "" && c.Remedy != "" }) {
			t.Errorf("no check names the problem and its remedy: %+v", checks)
		}
	}
}

func (b *Bot) keepsSecrets(text string) {
	b.t.Helper()
	c := b.Platform.Connection()
	for _, hidden := range []secret.Value{c.Token, c.Own["app_token"], c.Own["app_secret"], c.Own["verify_token"]} {
		if !hidden.Empty() && strings.Contains(text, hidden.Reveal()) {
			b.t.Errorf("a secret is in %q", text)
		}
	}
}

func upload(t *testing.T, b *Bot) {
	need(t, b.Adapter.Limits().Upload > 0)
	m, file := b.greet(), sampleFile()
	post, _ := b.Post(channels.Outgoing{To: m.Address, File: channels.FileOf(file.Name, file.Data)})
	if post.Chat != m.Chat || post.File == nil || post.File.Name != file.Name || !bytes.Equal(post.File.Data, file.Data) {
		t.Errorf("the upload arrived in %s as %.200v", post.Chat, fmt.Sprint(post.File))
	}
}

func edit(t *testing.T, b *Bot) {
	editor := as[channels.Editor](t, b)
	m := b.greet()
	_, posted := b.Post(b.Text(m, "working"))
	for range 2 { // a repeat, as after a crash, is no failure
		b.Must(editor.Edit(b.Ctx, posted, b.Text(m, "**done** @everyone")))
	}
	if posts := b.Platform.Posts(); len(posts) != 1 || shown(posts[0].Text) != "done @everyone" || posts[0].Pings {
		t.Errorf("got %+v", posts)
	}
}

func typing(t *testing.T, b *Bot) {
	typist := as[channels.Typist](t, b)
	m := b.greet()
	b.Must(typist.Typing(b.Ctx, m.Address))
	if n := b.Platform.Typings(m.Chat); n != 1 {
		t.Errorf("%d typing signs", n)
	}
}

func check(t *testing.T, b *Bot) {
	checks := as[channels.Checker](t, b).Check(b.Ctx, []string{b.Platform.User(0)})
	if len(checks) == 0 || slices.ContainsFunc(checks, func(c channels.Check) bool { return c.Problem != "" }) {
		t.Errorf("got %+v", checks)
	}
	if attempts := b.Platform.Attempts(); len(attempts) != 0 {
		t.Errorf("it sent %+v", attempts)
	}
}
