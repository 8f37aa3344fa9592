package outbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"gateway/channels"
	"gateway/config/secret"
	"gateway/internal/store"
	"gateway/internal/telemetry/stuck"
)

var (
	likeTelegram = channels.Limits{
		Overall: channels.Pace{Count: 30, Per: time.Second}, PerDM: channels.Pace{Count: 10, Per: 10 * time.Second},
		PerGroup: channels.Pace{Count: 20, Per: time.Minute}, Upload: 1 << 20,
	}
	likeSlack = channels.Limits{PerGroup: channels.Pace{Count: 4, Per: 4 * time.Second}}
)

// platform is an outbox with one channel, whose adapter notes what it is sent. Time is synctest's.
type platform struct {
	channels.Adapter
	*Outbox
	t      *testing.T
	limits channels.Limits
	logged *observer.ObservedLogs

	mu     sync.Mutex
	before func(context.Context, channels.Outgoing) error // may delay or fail a send
	posts  []string
}

func onPlatform(t *testing.T, limits channels.Limits, test func(*testing.T, *platform)) {
	synctest.Test(t, func(t *testing.T) {
		s, err := store.OpenFile(t.Context(), filepath.Join(t.TempDir(), "gateway.db"))
		if err != nil {
			t.Fatal(err)
		}
		core, logged := observer.New(zap.InfoLevel)
		mask, log := &secret.Masker{}, zap.New(core)
		p := &platform{Outbox: New(s, mask, stuck.New(mask, log), log), logged: logged, t: t, limits: limits}
		p.Use(map[string]channels.Adapter{"c": p})
		ctx, stop := context.WithCancel(t.Context())
		var wg sync.WaitGroup
		wg.Go(func() { p.Serve(ctx, "c", nil) })
		defer func() {
			stop()
			wg.Wait()
			time.Sleep(linger)
			s.Close()
		}()
		test(t, p)
	})
}

func (p *platform) Limits() channels.Limits { return p.limits }

// Format makes a message of each line.
func (*platform) Format(markdown string) (parts []channels.Part) {
	for line := range strings.SplitSeq(markdown, "\n") {
		parts = append(parts, channels.Part{Markup: line})
	}
	return parts
}

func (p *platform) Send(ctx context.Context, m channels.Outgoing) (channels.Posted, error) {
	p.mu.Lock()
	before := p.before
	p.mu.Unlock()
	if before != nil {
		if err := before(ctx, m); err != nil {
			return channels.Posted{}, err
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if m.File != nil {
		content, err := io.ReadAll(m.File.Open())
		p.posts = append(p.posts, "file "+string(content))
		return channels.Posted{}, err
	}
	p.posts = append(p.posts, m.Text.Markup)
	return channels.Posted{}, nil
}

func (p *platform) intercept(before func(context.Context, channels.Outgoing) error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.before = before
}

// seen returns what has been posted, once nothing more can be without time passing.
func (p *platform) seen() []string {
	synctest.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.posts)
}

func (p *platform) write(fn func(*store.Tx) error) {
	p.t.Helper()
	if err := p.store.Write(p.t.Context(), fn); err != nil {
		p.t.Fatal(err)
	}
}

func to(person, chat string) Recipient {
	return Recipient{Channel: "c", Address: channels.Address{Chat: chat}, Direct: person == chat, Person: person}
}

func (p *platform) say(person, chat, text string) {
	p.write(func(tx *store.Tx) error { return p.Say(tx, to(person, chat), text) })
}

func (p *platform) sendFile(person, chat, content string) {
	f, err := p.Keep(p.t.Context(), to(person, chat), "out.txt", func(w io.Writer) error {
		_, err := io.WriteString(w, content)
		return err
	})
	p.write(func(tx *store.Tx) error { return errors.Join(err, p.Upload(tx, to(person, chat), f)) })
}

func TestAFloodLeavesOthersPartOfTheRate(t *testing.T) {
	for name, tt := range map[string]struct {
		limits         channels.Limits
		chats          int
		bystandersChat string
	}{
		"over many chats":          {likeTelegram, 200, "bo"},
		"in one of the same chats": {likeTelegram, 200, "group199"},
		"in one group":             {likeTelegram, 1, "group0"},
		"under a tight limit":      {likeSlack, 1, "group0"},
	} {
		t.Run(name, func(t *testing.T) {
			onPlatform(t, tt.limits, func(t *testing.T, p *platform) {
				p.write(func(tx *store.Tx) (err error) {
					for i := range 200 {
						err = errors.Join(err, p.Say(tx, to("al", fmt.Sprint("group", i%tt.chats)), "flood"))
					}
					return err
				})
				time.Sleep(4500 * time.Millisecond)
				p.say("bo", tt.bystandersChat, "answer")
				if seen := p.seen(); !slices.Contains(seen, "answer") || len(seen) > 200 {
					t.Errorf("the bystander had to wait, with %d sent", len(seen))
				}
				time.Sleep(time.Hour)
				if n := len(p.seen()); n != 201 {
					t.Errorf("%d were sent in the end", n)
				}
			})
		})
	}
}

func TestPeopleTakeTurnsInAChatAndNothingComesBetweenParts(t *testing.T) {
	onPlatform(t, channels.Limits{}, func(t *testing.T, p *platform) {
		p.write(func(tx *store.Tx) (err error) {
			for text := range strings.FieldsSeq("a1 b1 a2 a3 a4+a5+a6 a7 a8 b2 c1 b3") {
				err = errors.Join(err, p.Say(tx, to(text[:1], "group"), strings.ReplaceAll(text, "+", "\n")))
			}
			return err
		})
		if got, want := strings.Join(p.seen(), " "), "a1 b1 a2 a3 a4 a5 a6 b2 c1 b3 a7 a8"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func TestSlowSendsAndUploadsHoldUpNobodyElse(t *testing.T) {
	onPlatform(t, channels.Limits{Upload: 1 << 20}, func(t *testing.T, p *platform) {
		p.intercept(func(_ context.Context, m channels.Outgoing) error {
			if strings.HasPrefix(m.To.Chat, "slow") && (m.File != nil || m.Text.Markup == "slow") {
				time.Sleep(time.Minute)
			}
			return nil
		})
		for i := range 2 * maxInFlight {
			p.sendFile("al", fmt.Sprint("slow", i), "slow")
			p.say("cy", fmt.Sprint("slow text", i), "slow")
		}
		p.say("al", "slow0", "text behind a file")
		p.seen()
		p.sendFile("bo", "bo", "of a bystander")
		p.seen()
		p.say("bo", "bo", "answer")
		if got, want := p.seen(), []string{"text behind a file", "file of a bystander", "answer"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		time.Sleep(time.Hour)
		if n := len(p.seen()); n != 4*maxInFlight+3 {
			t.Errorf("%d were sent in the end", n)
		}
	})
}

func TestAFileIsGivenUpIfOnlyItFailsAndKeptThroughAnOutage(t *testing.T) {
	for _, outage := range []bool{false, true} {
		onPlatform(t, likeTelegram, func(t *testing.T, p *platform) {
			p.intercept(func(_ context.Context, m channels.Outgoing) error {
				if outage || m.File != nil {
					return errors.New("HTTP 504")
				}
				return nil
			})
			p.sendFile("al", "al", "output")
			for range 12 {
				p.say("al", "al", "text")
				time.Sleep(time.Minute)
			}
			p.intercept(nil)
			time.Sleep(time.Minute)
			seen := p.seen()
			gaveUp := slices.ContainsFunc(seen, func(text string) bool { return strings.Contains(text, "could not upload") })
			if len(seen) != 13 || gaveUp == outage || slices.Contains(seen, "file output") != outage {
				t.Errorf("with an outage (%v): %q", outage, seen)
			}
		})
	}
}

func TestWhatIsDroppedIsNotSentEvenIfItWasNext(t *testing.T) {
	onPlatform(t, likeTelegram, func(t *testing.T, p *platform) {
		for range 30 {
			p.say("al", "al", "flood")
		}
		sent := len(p.seen())
		p.sendFile("al", "al", "output")
		p.seen()
		p.write(func(tx *store.Tx) error {
			_, err := tx.DropUnsent("c", "al", "al", 0)
			return errors.Join(err, p.Say(tx, to("al", "al"), "stopped"))
		})
		time.Sleep(time.Hour)
		if got := p.seen()[sent:]; !slices.Equal(got, []string{"stopped"}) {
			t.Errorf("after the drop came %q", got)
		}
	})
}

func TestAPostThatIsOnItsWayIsNotCountedAsDropped(t *testing.T) {
	for name, tt := range map[string]struct {
		answer          error
		takes           time.Duration
		dropped, posted int
	}{
		"being sent":          {nil, time.Second, 2, 1},
		"waiting to go again": {&channels.Error{Err: errors.New("HTTP 429"), RetryAfter: time.Minute}, 0, 3, 0},
	} {
		t.Run(name, func(t *testing.T) {
			onPlatform(t, likeTelegram, func(t *testing.T, p *platform) {
				p.intercept(func(context.Context, channels.Outgoing) error {
					time.Sleep(tt.takes)
					return tt.answer
				})
				for range 3 {
					p.say("al", "al", "text")
				}
				p.seen()
				p.intercept(nil)
				var dropped int
				p.write(func(tx *store.Tx) (err error) {
					dropped, err = p.DropUnsent(tx, "c", "al", "al", 0)
					return err
				})
				time.Sleep(time.Hour)
				if posted := len(p.seen()); dropped != tt.dropped || posted != tt.posted {
					t.Errorf("%d were dropped and %d posted, want %d and %d", dropped, posted, tt.dropped, tt.posted)
				}
			})
		})
	}
}

func TestAnOutageIsReportedOnceAndUntilItEnds(t *testing.T) {
	onPlatform(t, likeTelegram, func(t *testing.T, p *platform) {
		p.intercept(func(context.Context, channels.Outgoing) error { return errors.New("HTTP 502") })
		for i := range 20 {
			p.say(fmt.Sprint(i), fmt.Sprint(i), "text")
		}
		time.Sleep(5 * time.Minute)
		if items := p.stuck.Items(); len(items) != 1 || items[0].Name != "c" || items[0].Cause != "HTTP 502" {
			t.Errorf("during the outage: %+v", items)
		}
		p.intercept(nil)
		time.Sleep(time.Minute)
		if sent, items := len(p.seen()), p.stuck.Items(); sent != 20 || len(items) != 0 {
			t.Errorf("after it, %d are sent, and stuck are %+v", sent, items)
		}
		if p.logged.Len() != 3 { // the first retry, and the start and the end of being stuck
			t.Errorf("the log has %v", p.logged.All())
		}
	})
}
