package execute

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/zap"

	"gateway/approval"
	"gateway/channels"
	"gateway/channels/all"
	"gateway/config"
	"gateway/config/secret"
	"gateway/internal/agent"
	"gateway/internal/app/generation"
	"gateway/internal/broker"
	"gateway/internal/store"
	"gateway/internal/tools"
	"gateway/shell"
	"gateway/shell/target"
)

// fixture is an executor over a real store and real configs, with a runner that only takes notes.
type fixture struct {
	*Executor
	t     *testing.T
	store *store.Store
	dir   string

	// These are called, if set, while a place is prepared and while a command runs.
	preparing func() error
	running   func(shell.Command) error

	servers fakeServers

	mu    sync.Mutex
	ran   []shell.Command
	turns int64
}

// Both channels have an owner, 1, whose calls are auto-approved, and a mate, 2, whose calls are asked about.
const baseConfig = `
gateway: {workspace: work, state_dir: state}
channels:
  chat: &bot {platform: telegram, token: "1:not-a-real-token", owner_user_id: "1", allowed_users: ["2"], allow_shell: true%CHANNEL%}
  other: *bot
`

const owner, mate = "1", "2"

func newFixture(t *testing.T) *fixture {
	s, err := store.OpenMemory(t.Context())
	must(t, err)
	f := &fixture{t: t, store: s, dir: t.TempDir()}
	must(t, os.MkdirAll(f.path("work"), 0o755))
	current := &generation.Current{}
	newest := func() *config.Config { return current.Newest().Config }
	f.Executor = &Executor{Current: current, Broker: broker.New(s, f, newest, zap.NewNop()), Places: f, Mask: &secret.Masker{}}
	f.load("", "")
	t.Cleanup(func() {
		current.Close()
		must(t, s.Close())
	})
	return f
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f *fixture) path(name string) string { return filepath.Join(f.dir, name) }

func (f *fixture) write(name, text string) {
	must(f.t, os.WriteFile(f.path(name), []byte(text), 0o600))
}

// load reloads the config, with further top-level lines and further keys of each channel.
func (f *fixture) load(top, channel string) {
	f.t.Helper()
	if channel != "" {
		channel = ", " + channel
	}
	f.write("gateway.yaml", strings.Replace(baseConfig, "%CHANNEL%", channel, 1)+top)
	cfg, findings := config.Load(config.Options{File: f.path("gateway.yaml"), Platforms: all.Platforms.Config()})
	must(f.t, findings.Err())
	f.use(cfg)
}

func (f *fixture) use(cfg *config.Config) {
	f.Mask.Add(cfg.Secrets...)
	machine := approval.Machine{Loopback: true, Resolve: config.Resolve, Describe: func(*config.Channel) string { return "a box" }}
	f.Current.Swap(&generation.Generation{
		Config: cfg, Machine: machine,
		Tools: tools.Open(cfg, tools.Options{}), Store: f.store, Mask: f.Mask, Log: zap.NewNop(),
	})
}

func (*fixture) Tell(*store.Tx, *approval.Request, string) error               { return nil }
func (*fixture) ShowWaiting(*store.Tx, *approval.Request) error                { return nil }
func (*fixture) ShowCard(*store.Tx, *approval.Request, approval.Posting) error { return nil }

func (f *fixture) Prepare(ctx context.Context, t target.Target, _ func(string)) (shell.Runner, error) {
	if t.Server != nil {
		return f.servers.connect(ctx, t.Server.Name)
	}
	if f.preparing != nil {
		return f, f.preparing()
	}
	return f, nil
}

func (*fixture) Close() error { return nil }

func (f *fixture) Run(_ context.Context, c shell.Command) (shell.Exit, error) {
	if f.running != nil {
		if err := f.running(c); err != nil {
			return shell.Exit{}, err
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ran = append(f.ran, c)
	_, err := io.WriteString(c.Output, "ran "+c.Script)
	return shell.Exit{}, err
}

// call is one call, and the work that it belongs to.
type call struct {
	Call
	f     *fixture
	later []func(*store.Tx) error
	// committing is called, if set, just before each commit.
	committing func()
}

func (f *fixture) call(user, channel, tool string, arguments any) *call {
	f.t.Helper()
	text, err := json.Marshal(arguments)
	must(f.t, err)
	g := f.Current.Newest()
	offered, ok := g.Agent(f.t.Context(), g.Channel(channel), "default").Tool(tool)
	if !ok {
		f.t.Fatalf("there is no tool %s", tool)
	}
	f.turns++
	return &call{f: f, Call: Call{
		Turn: f.turns, Held: g, Tool: offered, Arguments: string(text),
		Source: approval.Source{
			From: approval.Person{Via: approval.ViaChat, ID: user}, Channel: channel, Agent: "default", Chat: user, ChatKind: channels.DM,
		},
	}}
}

func (f *fixture) command(user, script string) *call {
	return f.call(user, "chat", agent.ExecuteCommand, agent.CommandArguments{Command: script})
}

func (c *call) Commit(step func(*store.Tx) error) error {
	if c.committing != nil {
		c.committing()
	}
	return c.f.store.Write(context.Background(), step)
}

func (c *call) Suspend(step func(*store.Tx) error) error { return c.Commit(step) }
func (c *call) Later(step func(*store.Tx) error)         { c.later = append(c.later, step) }
func (*call) Preparing(string)                           {}
func (*call) Running(Live)                               {}

// stored returns the call's request as the store has it, or nil.
func (c *call) stored() *approval.Request {
	r, err := c.f.store.Read(context.Background()).LastRequest(c.Turn)
	if err != nil || r.CallIndex != c.Index {
		return nil
	}
	return &r
}

// crash makes the call as a turn would, and loses what it would have stored afterwards.
func (c *call) crash() (Result, error) {
	c.Request, c.later = c.stored(), nil
	return c.f.Do(c.f.t.Context(), c.Call, c)
}

func (c *call) do() (Result, error) {
	result, err := c.crash()
	for _, step := range c.later {
		if err := c.f.store.Write(context.Background(), step); err != nil {
			c.f.t.Error(err)
		}
	}
	return result, err
}

func (c *call) decide(choice channels.Choice) error {
	g := c.f.Current.Newest()
	by := approval.Person{Via: approval.ViaChat, ID: owner, Chat: owner, Direct: true}
	policy, by, err := g.Identify(context.Background(), g.Channel(c.Source.Channel), by)
	if err == nil {
		_, err = c.f.Broker.Decide(context.Background(), c.stored().ID, policy, approval.Decision{Choice: choice, By: by})
	}
	return err
}

func (c *call) waits() *call {
	c.f.t.Helper()
	if _, err := c.do(); !is[*Waiting](err) {
		c.f.t.Fatalf("got %v, want it to wait for a decision", err)
	}
	return c
}

func (c *call) approved() *call {
	c.f.t.Helper()
	must(c.f.t, c.waits().decide(channels.Approve))
	return c
}

// refused checks that the call is refused in the given words, and leaves its request in the given state.
func (c *call) refused(words string, state approval.State) {
	c.f.t.Helper()
	if _, err := c.do(); !is[*Refusal](err) || !strings.Contains(err.Error(), words) {
		c.f.t.Errorf("got %v, want a refusal with %q", err, words)
	}
	c.leaves(state)
}

func (c *call) leaves(want approval.State) {
	c.f.t.Helper()
	var got approval.State
	if r := c.stored(); r != nil {
		got = r.State
	}
	if got != want {
		c.f.t.Errorf("its request is %q, want %q", got, want)
	}
}

func (c *call) runs() Result {
	c.f.t.Helper()
	result, err := c.do()
	must(c.f.t, err)
	c.leaves(approval.Finished)
	return result
}

func (f *fixture) hasRun(want ...string) {
	f.t.Helper()
	var got []string
	for _, c := range f.ran {
		got = append(got, c.Script)
	}
	if !slices.Equal(got, want) {
		f.t.Errorf("ran %q, want %q", got, want)
	}
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
