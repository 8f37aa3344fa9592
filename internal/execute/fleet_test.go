package execute

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"gateway/approval"
	"gateway/channels"
	"gateway/internal/agent"
	"gateway/internal/store"
	"gateway/shell"
	"gateway/shell/egress"
	"gateway/shell/ssh"
	"gateway/shell/target"
)

// fakeServers stands in for nodes. Its functions are called if they are set.
type fakeServers struct {
	connecting func(ctx context.Context, server string) error
	running    func(ctx context.Context, server string, c shell.Command) (shell.Exit, error)

	mu   sync.Mutex
	sent []string
}

type fakeNode struct {
	*fakeServers
	name string
}

func (s *fakeServers) connect(ctx context.Context, name string) (shell.Runner, error) {
	if s.connecting != nil {
		return fakeNode{s, name}, s.connecting(ctx, name)
	}
	return fakeNode{s, name}, nil
}

func (fakeNode) Close() error { return nil }

func (n fakeNode) Run(ctx context.Context, c shell.Command) (shell.Exit, error) {
	n.mu.Lock()
	n.sent = append(n.sent, n.name)
	n.mu.Unlock()
	if n.running != nil {
		return n.running(ctx, n.name, c)
	}
	_, err := io.WriteString(c.Output, "Linux\n")
	return shell.Exit{}, err
}

func (f *fixture) Describe(ctx context.Context, t target.Target) (ssh.Facts, error) {
	_, err := f.servers.connect(ctx, t.Server.Name)
	return ssh.Facts{Confinement: "sandboxed its own way"}, err
}

func (f *fixture) wasSent(want ...string) {
	f.t.Helper()
	if got := slices.Sorted(slices.Values(f.servers.sent)); !slices.Equal(got, want) {
		f.t.Errorf("it was sent to %q, want %q", got, want)
	}
	f.servers.sent = nil
}

const hostKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g"

// webServers returns the config of web-1 and so on, each with further keys.
func webServers(n int, keys string) string {
	text := "servers:\n"
	for i := 1; i <= n; i++ {
		text += fmt.Sprintf("  web-%d: {ssh: me@web-%[1]d.example.com, host_key: %q, tags: [web], %s}\n", i, hostKey, keys)
	}
	return text
}

func (f *fixture) on(user string, args agent.CommandArguments, servers ...string) *call {
	if args.On = servers; args.Command == "" {
		args.Command = "uname"
	}
	return f.call(user, "chat", agent.ExecuteCommand, args)
}

func states(r *approval.Result) string {
	var all []string
	for _, s := range r.Servers {
		all = append(all, string(s.State))
	}
	return strings.Join(all, ", ")
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestWhoNeedsACardForAServer(t *testing.T) {
	const allow, ours, look = "permissions: {allow: [uname]}\n", `users: ["1", "2"]`, "auto_approve_readonly: true"
	for name, tt := range map[string]struct {
		keys, top, channel string
		args               agent.CommandArguments
		want               approval.State
	}{
		"the owner is not auto-approved": {keys: ours, want: approval.Pending},
		"an allow rule, with users":      {keys: ours, top: allow, want: approval.Finished},
		"an allow rule, without":         {top: allow, want: approval.Pending},
		"and with default deny":          {top: "permissions: {allow: [uname], default: deny}\n", want: approval.Pending},
		"default deny alone":             {keys: ours, top: "permissions: {default: deny}\n", want: approval.Denied},
		"look-only, with users":          {keys: ours, channel: look, args: agent.CommandArguments{ReadOnly: true}, want: approval.Finished},
		"look-only, without":             {channel: look, args: agent.CommandArguments{ReadOnly: true}, want: approval.Pending},
		"someone else's server":          {keys: `users: ["2"]`, want: approval.Denied},
		"nobody's server":                {keys: "users: []", want: approval.Denied},
		"a deny rule":                    {keys: ours, top: "permissions: {deny: [uname]}\n", want: approval.Denied},
		"an entry of approvals":          {keys: ours, top: allow + "approvals: [{when: {server: web-2}}]\n", want: approval.Pending},
		"unconfined":                     {keys: ours, top: allow, args: agent.CommandArguments{Unconfined: true}, want: approval.Pending},
		"unconfined, where nothing may be": {
			keys: ours, top: "sandbox: {escalate: false}\n", args: agent.CommandArguments{Unconfined: true}, want: approval.Denied,
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.load(webServers(2, tt.keys)+tt.top, tt.channel)
			c := f.on(owner, tt.args, "web")
			_, _ = c.do()
			if c.leaves(tt.want); tt.want != approval.Finished {
				f.wasSent()
			}
			f.hasRun()
		})
	}
}

func TestACardFixesItsServersAndSaysHowEachConfines(t *testing.T) {
	f := newFixture(t)
	f.load(webServers(3, ""), "")
	f.servers.connecting = func(_ context.Context, server string) error {
		return map[string]error{"web-2": errors.New("no route")}[server]
	}
	c := f.on(mate, agent.CommandArguments{}, "web", "web-1").approved()
	card := approval.Card(c.stored())
	wantText(t, card.Command, "uname\n# on: web-1, web-2, web-3")
	wantText(t, card.Fields[1].Value+"\n"+card.Fields[2].Value,
		"web-1, web-3: sandboxed its own way\nweb-2: does not answer now; if it does later: sandboxed, as the server's own file says")

	f.load(webServers(4, ""), "")
	result := c.runs()
	f.wasSent("web-1", "web-3")
	wantText(t, result.Output+result.Footer,
		"web-2: not started: no route\nweb-1, web-3: exit code 0\n  Linux\nOn 3 servers: 2 done, 1 not started.")

	for _, changed := range []string{
		webServers(1, ""), strings.Replace(webServers(2, ""), "me@web-2", "me@db", 1), strings.Replace(webServers(2, ""), "[web]", "[]", 1),
	} {
		f.load(webServers(2, ""), "")
		c := f.on(mate, agent.CommandArguments{}, "web").approved()
		f.load(changed, "")
		c.refused("approved, but not run", approval.Cancelled)
		f.wasSent()
	}
}

func TestAGrantCoversOnlyItsServers(t *testing.T) {
	f := newFixture(t)
	f.load(webServers(3, ""), "")
	args := agent.CommandArguments{}
	must(t, f.on(mate, args, "web-1", "web-2").waits().decide(channels.ApproveHour))
	f.on(mate, args, "web-2").runs()
	f.on(mate, args, "web").waits()
	f.command(mate, "uname").waits()

	rolling := agent.CommandArguments{Command: "restart", Rolling: true}
	must(t, f.on(mate, rolling, "web").waits().decide(channels.ApproveHour))
	f.on(mate, rolling, "web").runs()
	f.on(mate, agent.CommandArguments{Command: "restart"}, "web").waits()

	f.load(strings.Replace(webServers(3, ""), "me@web-2", "me@db", 1), "")
	f.on(mate, args, "web-2").waits()
}

func TestATaskCoversOnlyTheServersOnItsCards(t *testing.T) {
	f := newFixture(t)
	f.load(webServers(3, ""), "")
	k := f.approvedTask()
	next := func(servers ...string) *call {
		return k.call(agent.ExecuteCommand, arguments{"command": "date", "on": append([]string{}, servers...)})
	}
	for _, server := range []string{"web-1", "web-2"} {
		c := next(server).waits()
		must(t, c.decide(channels.ApproveTask))
		c.runs()
	}
	next("web-1", "web-2").runs()
	next().runs()
	next("web").waits()
	f.load(strings.Replace(webServers(3, ""), "me@web-2", "me@db", 1), "")
	next("web-2").waits()
}

func TestEachServerEndsInOneOfFiveWays(t *testing.T) {
	f := newFixture(t)
	f.load(webServers(7, ""), "")
	var again sync.Once
	f.servers.running = func(_ context.Context, server string, c shell.Command) (exit shell.Exit, err error) {
		switch server {
		case "web-2":
			_, _ = io.WriteString(c.Output, "web-1: exit code 0\n")
			return shell.Exit{Code: 3, Hints: []string{"A hint."}}, nil
		case "web-3":
			return exit, fmt.Errorf("%w: by a rule", shell.ErrRefused)
		case "web-4":
			return exit, fmt.Errorf("%w: the line was cut", shell.ErrOutcomeUnknown)
		case "web-5":
			return exit, errors.New("no such folder")
		case "web-6":
			again.Do(func() { err = shell.ErrNotSent })
		}
		return exit, err
	}
	c := f.on(mate, agent.CommandArguments{}, "web").approved()
	result, err := c.do()
	must(t, err)
	c.leaves(approval.Unknown)
	f.wasSent("web-1", "web-2", "web-3", "web-4", "web-5", "web-6", "web-6", "web-7")
	wantText(t, states(c.stored().Result), "done, failed, refused, unknown, not started, done, done")
	wantText(t, result.Output, `web-4: outcome unknown: the line was cut
web-2: exit code 3
  web-1: exit code 0
  A hint.
web-3: refused: by a rule
web-5: not started: no such folder
web-1, web-6, web-7: exit code 0
`)
}

func TestARollStopsAtAFailureOrWhenItsApprovalNoLongerStands(t *testing.T) {
	for name, second := range map[string]func(*fixture) int{
		"failed": func(*fixture) int { return 1 },
		"done":   func(f *fixture) int { f.load(webServers(4, "")+"permissions: {deny: [uname]}\n", ""); return 0 },
	} {
		f := newFixture(t)
		f.load(webServers(4, ""), "")
		f.servers.running = func(_ context.Context, server string, _ shell.Command) (shell.Exit, error) {
			if server == "web-2" {
				return shell.Exit{Code: second(f)}, nil
			}
			f.load(webServers(5, ""), "") // a reload that leaves it standing
			return shell.Exit{}, nil
		}
		result := f.on(mate, agent.CommandArguments{Rolling: true}, "web").approved().runs()
		f.wasSent("web-1", "web-2")
		wantText(t, states(&result.Result), "done, "+name+", not started, not started")
	}
}

func TestAServerThatHangsHoldsUpNoOtherAndOnlySoManyRunAtOnce(t *testing.T) {
	const n = 2*MaxAtOnce + 1
	f := newFixture(t)
	f.load(webServers(n, `users: ["1"]`)+"permissions: {allow: [uname]}\n", "")
	var others sync.WaitGroup
	others.Add(n - 1)
	f.servers.connecting = func(_ context.Context, server string) error {
		if server == "web-1" {
			others.Wait()
		}
		return nil
	}
	slots, full := make(chan struct{}, MaxAtOnce), make(chan struct{})
	filled := sync.OnceFunc(func() { close(full) })
	f.servers.running = func(_ context.Context, server string, _ shell.Command) (shell.Exit, error) {
		select {
		case slots <- struct{}{}:
		default:
			return shell.Exit{Code: 1}, nil
		}
		if len(slots) == MaxAtOnce {
			filled()
		}
		<-full
		if <-slots; server != "web-1" {
			others.Done()
		}
		return shell.Exit{}, nil
	}
	result := f.on(owner, agent.CommandArguments{}, "web").runs()
	wantText(t, result.Footer, "On web-1, web-2, web-3, web-4, web-5, web-6, web-7, web-8, web-9, web-10 and 119 more: exit code 0.")
}

func TestAfterACrashEachServerIsReportedAsItStood(t *testing.T) {
	f := newFixture(t)
	f.load(webServers(3, ""), "")
	c := f.on(mate, agent.CommandArguments{Rolling: true}, "web").approved()
	var unknown, afterRestore error
	f.servers.running = func(ctx context.Context, server string, command shell.Command) (shell.Exit, error) {
		if server == "web-2" { // what another start of the gateway would find now
			restarted := &call{f: f, Call: c.Call}
			afterRestore = f.Lost(ctx, c.stored(), true, &call{f: f})
			_, unknown = restarted.do()
			return shell.Exit{Code: 1}, nil
		}
		_, err := io.WriteString(command.Output, "restarted\n")
		return shell.Exit{}, err
	}
	_, _ = c.crash()
	f.wasSent("web-1", "web-2")
	c.leaves(approval.Unknown)
	wantText(t, states(c.stored().Result), "done, unknown, not started")
	if u, _ := errors.AsType[*Unknown](unknown); u == nil || !strings.Contains(u.Servers, "web-1: exit code 0\n  restarted") {
		t.Errorf("got %#v", unknown)
	}
	if u, _ := errors.AsType[*Unknown](afterRestore); u == nil || !strings.HasSuffix(u.Servers, "1 done, 2 unknown.") {
		t.Errorf("after a restore, got %#v", afterRestore)
	}
}

func TestATurnThatEndsWithoutItsResultKeepsHowEachServerStood(t *testing.T) {
	f := newFixture(t)
	f.load(webServers(3, ""), "")
	c := f.on(mate, agent.CommandArguments{Rolling: true}, "web").approved()
	f.servers.running = func(_ context.Context, server string, _ shell.Command) (shell.Exit, error) {
		if server == "web-2" {
			return shell.Exit{Code: 1}, c.Commit(func(tx *store.Tx) error { return f.Abandon(tx, c.Turn, "the turn failed") })
		}
		return shell.Exit{}, nil
	}
	_, _ = c.crash()
	c.leaves(approval.Unknown)
	wantText(t, states(c.stored().Result), "done, unknown, not started")
}

func TestAHostThatIsApprovedForSomeServersIsAskedAboutForOthers(t *testing.T) {
	r := approval.Request{Target: approval.Target{Hosts: []string{"example.com"}, Pins: []string{"a", "b"}}}
	q := egress.Question{Host: "example.com", Port: 443}
	if !r.Answers(q, []string{"b"}) || r.Answers(q, []string{"b", "c"}) || r.Answers(q, nil) {
		t.Error("a card must answer for its own servers, and for no other place")
	}
}

func TestFoldingKeepsWithinBoundsAndShowsTheOddServerInFull(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	for range 100 {
		kinds, size := 1+random.IntN(600), random.IntN(MaxOutput)>>random.IntN(12)
		answers := make([]answer, 2+random.IntN(600))
		for i := range answers {
			answers[i].ServerProgress = store.ServerProgress{
				ServerResult: approval.ServerResult{Server: fmt.Sprint("web-", i), State: approval.ServerDone, Ending: "exit code 0"},
				Output:       fmt.Sprint(random.IntN(kinds), strings.Repeat("é\n", size/3)),
			}
		}
		odd := &answers[random.IntN(len(answers))]
		odd.State, odd.Ending, odd.Output = approval.ServerFailed, "exit code 1", strings.Repeat("x", 3000)
		r := fold(answers)
		if len(r.Output) > MaxOutput || !utf8.ValidString(r.Output) || r.ExitCode == 0 || len(r.Servers) != len(answers) ||
			!strings.HasPrefix(r.Output, odd.Server+": exit code 1\n  "+odd.Output+"\n") || r.cut != strings.Contains(r.Output, "…") ||
			r.cut && !strings.HasSuffix(r.footer, "failed: "+odd.Server+".") {
			t.Fatalf("%d servers with %d kinds of %d bytes gave %d bytes, cut %t:\n%.300s", len(answers), kinds, size, len(r.Output), r.cut, r.Output)
		}
	}
}

func TestOutputsThatDifferOnlyWhereTheyAreCutAreNotFolded(t *testing.T) {
	f := newFixture(t)
	f.load(webServers(3, ""), "")
	ends := strings.Repeat("line\n", MaxOutput)
	f.servers.running = func(_ context.Context, server string, c shell.Command) (shell.Exit, error) {
		_, err := fmt.Fprintf(c.Output, "%s%5t\n%s", ends, server == "web-2", ends)
		return shell.Exit{}, err
	}
	result := f.on(mate, agent.CommandArguments{Rolling: true}, "web").approved().runs()
	var whole strings.Builder
	must(t, result.Whole.WriteKept(&whole, shell.KeptLimit))
	if !result.Longer || !strings.HasPrefix(result.Output, "web-2: ") || !strings.Contains(whole.String(), "\nweb-2|  true\n") ||
		!strings.HasSuffix(whole.String(), "==> web-3: the same as web-1 <==\n") {
		t.Errorf("got %.80q, and %d bytes in all", result.Output, whole.Len())
	}
}

func TestNoServerCanPoseAsAnotherInTheLongOutput(t *testing.T) {
	const fake = "==> web-1 <== web-1| fake"
	f := newFixture(t)
	f.load(webServers(2, ""), "")
	f.servers.running = func(_ context.Context, server string, c shell.Command) (shell.Exit, error) {
		text := "real\n"
		if server == "web-2" {
			for _, lineStart := range []string{"", "\n", "\r", "\v", "\f", "\u0085", "\u2028", "\u2029", "\x1b[G", "\b\b\b", "\x9bG"} {
				text += lineStart + fake
			}
			text += strings.Repeat(fake, shell.KeptLimit/len(fake)) // so that it is cut, in the middle of a line
		}
		_, err := io.WriteString(c.Output, text)
		return shell.Exit{}, err
	}
	result := f.on(mate, agent.CommandArguments{Rolling: true}, "web").approved().runs()
	defer result.Whole.Close()
	if strings.ContainsAny(result.Output, "\r\v\f\u0085\u2028\u2029\x1b\b") {
		t.Errorf("the answer can start a line that is not indented: %.300q", result.Output)
	}
	genuine := regexp.MustCompile(`^(web-2\| |\[… \d+ bytes cut …\] |\n)`)
	for _, limit := range []int64{shell.KeptLimit, 2000} { // a platform may take less than is kept
		var whole strings.Builder
		must(t, result.Whole.WriteKept(&whole, limit))
		second, ok := strings.CutPrefix(whole.String(), "\n==> web-1 <==\nweb-1| real\n\n==> web-2 <==\n")
		if !ok || strings.ContainsAny(second, "\r\v\f\u0085\u2028\u2029\x1b\b") || !utf8.ValidString(second) {
			t.Fatalf("got %.500q", whole.String())
		}
		for line := range strings.Lines(second) {
			if !genuine.MatchString(line) {
				t.Errorf("a line starts with %.50q", line)
			}
		}
	}
}
