package catchup

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"gateway/channels"
)

// world is a platform with a history, and the bot's store.
type world struct {
	channels.Receiver
	mark *Bookmark
	stop func(killed bool)

	mu      sync.Mutex
	saved   string
	history map[string][]Moment
	stores  map[Moment]int // how often each message was stored
	broken  map[string]error
}

func at(t time.Time) Moment { return Moment(t.UnixMilli()) }

func newWorld() *world {
	return &world{history: map[string][]Moment{}, stores: map[Moment]int{}, broken: map[string]error{}}
}

func (w *world) Recall(context.Context, string) (string, error) { return w.saved, nil }

func (w *world) Remember(_ context.Context, _, value string) error {
	w.saved = value
	return nil
}

func (w *world) search(context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for chat := range w.history {
		w.mark.Found(chat, Open, 0)
	}
	return w.broken["search"]
}

func (w *world) read(_ context.Context, chat string, _ Moment, missed func(Moment) bool) (newest Moment, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, m := range w.history[chat] {
		if w.broken[chat] == nil && missed(m) {
			w.stores[m]++
			newest = m
		}
	}
	return newest, w.broken[chat]
}

func (w *world) start(t *testing.T, until Moment) {
	ctx, cancel := context.WithCancel(t.Context())
	var err error
	w.mark, err = Load(ctx, w, zap.NewNop(), Source{
		At: at, Search: w.search, Read: w.read, Visit: func(ctx context.Context, chat string) { w.mark.Fill(ctx, chat) },
	})
	if err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	running.Go(func() { w.mark.Run(ctx) })
	w.mark.Connected(until)
	w.stop = func(killed bool) {
		cancel()
		if running.Wait(); !killed {
			w.mark.Close(ctx)
		}
		w.stop = nil
	}
	pass(time.Second)
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// say writes in a chat. A running bot hears it, and stores it unless told otherwise.
func (w *world) say(chat string, stored bool) {
	pass(time.Second)
	w.mu.Lock()
	defer w.mu.Unlock()
	m := at(time.Now())
	w.history[chat], w.stores[m] = append(w.history[chat], m), 0
	if w.stop == nil {
		return
	}
	if w.mark.Heard(chat, m, false); stored {
		w.stores[m]++
		w.mark.Stored(chat, m)
	}
}

func (w *world) fail(what string, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.broken[what] = err
}

func TestNothingIsLostAndOnlyAKillRepeats(t *testing.T) {
	for seed := range uint64(300) {
		synctest.Test(t, func(t *testing.T) {
			w, random, kills := newWorld(), rand.New(rand.NewPCG(seed, 1)), seed%2 == 0
			names := []string{"a", "b", "c", "search"}
			start := func() { w.start(t, []Moment{Open, at(time.Now())}[seed/2%2]) }
			start()
			for range 40 {
				switch step := random.IntN(10); {
				case step < 5:
					w.say(names[random.IntN(3)], step > 0)
				case step < 7:
					w.fail(names[random.IntN(4)], []error{nil, errors.New("down")}[step%2])
				case w.stop == nil:
					start()
				default:
					w.stop(kills && step == 9)
				}
			}
			if w.stop != nil {
				w.stop(false)
			}
			clear(w.broken)
			start()
			w.stop(false)
			for m, n := range w.stores {
				if n == 0 || n > 1 && !kills {
					t.Errorf("seed %d: message %d was stored %d times", seed, m, n)
				}
			}
			if strings.Contains(w.saved, "-") {
				t.Errorf("seed %d: a gap is left in %q", seed, w.saved)
			}
		})
	}
}

func TestAChatIsTriedAgainUnlessThatIsHopeless(t *testing.T) {
	for want, failure := range []channels.Error{{Final: true}, {Final: true, Unauthorized: true}} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld()
			w.start(t, Open)
			w.stop(false)
			w.say("a", true)
			failure.Err = errors.New("refused")
			w.fail("a", &failure)
			w.start(t, Open)
			w.fail("a", nil)
			pass(tryAgain)
			w.stop(false)
			if got := w.stores[w.history["a"][0]]; got != want {
				t.Errorf("after %+v, it was stored %d times", failure, got)
			}
		})
	}
}

func TestOnlyTheNewestChatsAreRemembered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		w.start(t, Open)
		for i := range maxChats + 1 {
			w.say(fmt.Sprint("chat", i), true)
		}
		w.stop(false)
		if n := strings.Count(w.saved, "="); n != maxChats || strings.Contains(w.saved, "chat0=") {
			t.Errorf("%d chats are remembered", n)
		}
	})
}

func TestAChatFoundAcrossAReconnectionIsReadForBothGaps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		mark, err := Load(t.Context(), w, zap.NewNop(), Source{At: at, Read: w.read})
		if err != nil {
			t.Fatal(err)
		}
		w.say("a", true)
		mark.Connected(at(time.Now()))
		newest := w.history["a"][0] // a search learns this, and is slow to report it
		w.say("a", true)
		mark.Connected(at(time.Now()))
		mark.Found("a", newest, 0)
		mark.Fill(t.Context(), "a")
		for i, m := range w.history["a"] {
			if w.stores[m] != 1 {
				t.Errorf("message %d was stored %d times", i, w.stores[m])
			}
		}
	})
}

// A saved bookmark may be damaged. Whatever is made of it, a restart must not change that again.
func FuzzBookmark(f *testing.F) {
	f.Add("50 C1=40 D2=0 10-20 30-9223372036854775807")
	f.Add("1.5 =7 a=b=c - 9-3 x")
	f.Fuzz(func(t *testing.T, saved string) {
		reload := func(saved string) string {
			source := Source{At: func(time.Time) Moment { return 5 }}
			b, err := Load(t.Context(), &world{saved: saved}, zap.NewNop(), source)
			if err != nil {
				t.Fatal(err)
			}
			return b.position()
		}
		if first := reload(saved); reload(first) != first {
			t.Errorf("%q became %q", first, reload(first))
		}
	})
}
