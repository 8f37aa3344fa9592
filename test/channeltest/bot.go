package channeltest

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"gateway/channels"
	"gateway/test/sim"
)

// Bot runs an adapter against a stand-in as the daemon would, and is its
// [channels.Receiver]. Its helpers fail the test rather than return an error.
type Bot struct {
	Platform sim.Platform
	Adapter  channels.Adapter
	// Ctx ends with the test, or once the test has plainly hung.
	Ctx context.Context

	// People are those whom it admits by name. Set them before it runs.
	People []string

	// Broken makes Receive and Press fail, and Refusals counts the times.
	Broken   atomic.Bool
	Refusals chan struct{}
	// Batches, Presses and Failures carry what the adapter delivered, and why Run returned.
	Batches  chan []channels.Message
	Presses  chan channels.Press
	Failures chan error

	t         testing.TB
	connected chan string
	unread    []channels.Message
	seen      map[string]bool
	memory    sync.Map
}

// PressAnswer is what a [Bot] has every presser told.
const PressAnswer = "You may not decide this."

// NewBot returns a bot that is not yet running. It closes p when the test ends.
func NewBot(t testing.TB, p sim.Platform, a channels.Adapter) *Bot {
	const room = 1024
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	t.Cleanup(p.Close)
	return &Bot{
		Platform: p, Adapter: a, Ctx: ctx, t: t, seen: map[string]bool{},
		Refusals: make(chan struct{}, room), Batches: make(chan []channels.Message, room),
		Presses: make(chan channels.Press, room), Failures: make(chan error, room), connected: make(chan string, room),
	}
}

// Launch runs the adapter, again after each failure that is not final, until
// stop is called or the test ends.
func (b *Bot) Launch() (stop func()) {
	ctx, cancel := context.WithCancel(b.Ctx)
	var wg sync.WaitGroup
	wg.Go(func() {
		for ctx.Err() == nil {
			err := b.Adapter.Run(ctx, b)
			if ctx.Err() != nil {
				return
			}
			offer(b.Failures, err)
			if channels.IsFinal(err) {
				return
			}
			select {
			case <-ctx.Done():
			case <-time.After(20 * time.Millisecond):
			}
		}
	})
	stop = func() { cancel(); wg.Wait() }
	b.t.Cleanup(stop)
	return stop
}

// Start is Launch, and waits until both sides say that the bot is connected.
func (b *Bot) Start() (stop func()) {
	b.t.Helper()
	n := b.Platform.Connections()
	stop = b.Launch()
	b.AwaitConnected(n + 1)
	return stop
}

// AwaitConnected returns once the adapter and the platform both count the nth connection as open.
func (b *Bot) AwaitConnected(n int) {
	b.t.Helper()
	Next(b, b.connected)
	_, err := b.Platform.AwaitConnected(b.Ctx, n)
	b.Must(err)
}

// Must ends the test if err is not nil.
func (b *Bot) Must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// Next waits for a value from one of b's channels.
func Next[T any](b *Bot, c <-chan T) (value T) {
	b.t.Helper()
	select {
	case value = <-c:
	case <-b.Ctx.Done():
		select {
		case err := <-b.Failures:
			b.t.Logf("Run failed: %v", err)
		default:
		}
		b.t.Fatalf("no %T arrived", value)
	}
	return value
}

// Delivery waits for the next message, which may be a repeat.
func (b *Bot) Delivery() channels.Message {
	b.t.Helper()
	for len(b.unread) == 0 {
		b.unread = Next(b, b.Batches)
	}
	m := b.unread[0]
	b.unread = b.unread[1:]
	return m
}

// Message waits for the next message whose key it has not returned before.
func (b *Bot) Message() channels.Message {
	b.t.Helper()
	for {
		if m := b.Delivery(); !b.seen[m.Key] {
			b.seen[m.Key] = true
			return m
		}
	}
}

// Hear has a user say m, and returns it as the adapter reports it.
func (b *Bot) Hear(m sim.Message) channels.Message {
	b.t.Helper()
	b.Platform.Say(m)
	return b.Message()
}

// Post sends m, and returns it as the platform shows it.
func (b *Bot) Post(m channels.Outgoing) (sim.Post, channels.Posted) {
	b.t.Helper()
	mark := b.Platform.Mark()
	posted, err := b.Adapter.Send(b.Ctx, m)
	b.Must(err)
	return b.postAfter(mark), posted
}

func (b *Bot) postAfter(mark int) sim.Post {
	b.t.Helper()
	post, err := b.Platform.AwaitAfter(b.Ctx, mark, func(sim.Post) bool { return true })
	b.Must(err)
	return post
}

// Reply answers m with Markdown, and returns the parts as the platform shows them.
func (b *Bot) Reply(m channels.Message, markdown string) (posts []sim.Post) {
	b.t.Helper()
	for _, part := range b.Adapter.Format(markdown) {
		post, _ := b.Post(channels.Outgoing{To: m.Address, ReplyTo: m.ID, Text: &part})
		posts = append(posts, post)
	}
	return posts
}

// Text returns an answer to m that fits in one message.
func (b *Bot) Text(m channels.Message, markdown string) channels.Outgoing {
	return channels.Outgoing{To: m.Address, ReplyTo: m.ID, Text: &b.Adapter.Format(markdown)[0]}
}

// offer drops what a full channel has no room for, so that an adapter is never held up.
func offer[T any](c chan<- T, value T) {
	select {
	case c <- value:
	default:
	}
}

func (b *Bot) store() error {
	if b.Broken.Load() {
		offer(b.Refusals, struct{}{})
		return errors.New("the disk is full")
	}
	return nil
}

// Connected implements [channels.Receiver].
func (b *Bot) Connected(name string) { offer(b.connected, name) }

// Receive implements [channels.Receiver].
func (b *Bot) Receive(_ context.Context, messages ...channels.Message) error {
	err := b.store()
	if err == nil {
		offer(b.Batches, messages)
	}
	return err
}

// Press implements [channels.Receiver].
func (b *Bot) Press(_ context.Context, p channels.Press) (channels.PressResult, error) {
	err := b.store()
	if err == nil {
		offer(b.Presses, p)
	}
	return channels.PressResult{Text: PressAnswer, Refused: true}, err
}

// Admitted implements [channels.Roster].
func (b *Bot) Admitted(context.Context) ([]string, error) { return slices.Clone(b.People), nil }

// Recall implements [channels.Receiver].
func (b *Bot) Recall(_ context.Context, key string) (string, error) {
	stored, _ := b.memory.Load(key)
	value, _ := stored.(string)
	return value, nil
}

// Remember implements [channels.Receiver].
func (b *Bot) Remember(_ context.Context, key, value string) error {
	b.memory.Store(key, value)
	return nil
}
