package execute

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"gateway/approval"
	"gateway/channels"
	"gateway/internal/agent"
	"gateway/internal/app/generation"
	"gateway/internal/store"
	"gateway/shell"
)

const denyMake = `permissions: {deny: ["make *"]}`

func TestACommandIsCommittedAsStartedBeforeItRuns(t *testing.T) {
	for _, user := range []string{owner, mate} {
		f := newFixture(t)
		c := f.command(user, "make test")
		if user == mate {
			c.approved()
			f.hasRun()
		}
		f.running = func(shell.Command) error {
			c.leaves(approval.Started)
			return nil
		}
		if r := c.runs(); r.Output != "ran make test" || r.Footer != "Exit code 0." || c.stored().Result.Output != r.Output {
			t.Errorf("got %+v", r)
		}
		f.hasRun("make test")
	}
}

func TestWhatHasStartedIsNeverStartedAgain(t *testing.T) {
	f := newFixture(t)
	c := f.command(mate, "make").approved()
	_, err := c.crash()
	must(t, err)
	if _, err := c.do(); !is[*Unknown](err) {
		t.Errorf("after a crash, got %v", err)
	}
	c.leaves(approval.Unknown)
	f.hasRun("make")
}

func TestAnApprovalIsOfTheRealBytesTheAgentAndThePlace(t *testing.T) {
	const deploy = "commands: {deploy: {run: 'deploy ${TARGET_TOKEN}'}}"
	for name, tt := range map[string]struct {
		change func(*fixture, *call)
		words  string
	}{
		"a secret in its script": {func(f *fixture, _ *call) {
			f.write("gateway.env", "TARGET_TOKEN=second-value-9")
			f.load(deploy, "")
		}, "/deploy has been changed"},
		"its arguments": {func(_ *fixture, c *call) { c.Arguments = `{"args":["v2"]}` }, "/deploy has been changed"},
		"its removal":   {func(f *fixture, _ *call) { f.load("", "") }, "/deploy has been changed or removed"},
		"the agent":     {func(_ *fixture, c *call) { c.Source.Agent = "another" }, "the agent"},
		"the sandbox":   {func(f *fixture, _ *call) { f.load(deploy, "sandbox: off") }, "confinement has changed"},
		"the approvers": {func(f *fixture, _ *call) { f.load(deploy, `approval_users: ["3"]`) }, "no longer suffice"},
		"the folder": {func(f *fixture, _ *call) {
			must(t, errors.Join(os.Rename(f.path("work"), f.path("elsewhere")), os.Symlink("elsewhere", f.path("work"))))
		}, "the folder"},
		"nothing": {func(f *fixture, _ *call) { f.load(deploy, "") }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.write("gateway.env", "TARGET_TOKEN=first-value-7")
			f.load(deploy, "")
			c := f.call(mate, "chat", "deploy", agent.CommandArguments{Args: []string{"v1"}}).approved()
			if tt.change(f, c); tt.words != "" {
				c.refused(tt.words, approval.Cancelled)
				f.hasRun()
				return
			}
			c.runs()
			f.hasRun("deploy first-value-7")
			if body, _ := json.Marshal(c.stored()); strings.Contains(string(body), "first-value-7") {
				t.Errorf("the store holds the secret: %s", body)
			}
		})
	}
}

func TestTextThatMaskingHasChangedIsNotActedOn(t *testing.T) {
	f := newFixture(t)
	f.load("agent: {tools: [write_file], redact_pii: true}", "")
	f.command(owner, "touch [secret]ql.conf").refused("[secret]", "")
	f.command(owner, "mail [REDACTED-EMAIL]").refused("[REDACTED-EMAIL]", "")
	f.call(owner, "chat", "write_file", map[string]string{"filepath": "a", "content": "T=[secret]"}).refused("[secret]", "")
	if _, err := os.Stat(f.path("work/a")); err == nil {
		t.Error("the file was written")
	}
	f.hasRun()
}

func TestACallIsJudgedAgainOnceItsPlaceIsReady(t *testing.T) {
	for name, tt := range map[string]struct {
		user, top, channel string
		check              func(*call)
	}{
		"approved, then a deny rule":  {mate, denyMake, "", func(c *call) { c.refused("deny rule", approval.Cancelled) }},
		"unasked, then a deny rule":   {owner, denyMake, "", func(c *call) { c.refused("deny rule", approval.Denied) }},
		"unasked, then made to ask":   {owner, "", "auto_approve_shell: false", func(c *call) { c.waits() }},
		"approved, then more to meet": {mate, "", `approval_quorum: 2, approval_users: ["1", "3"]`, func(c *call) { c.refused("suffice", approval.Cancelled) }},
	} {
		for _, moment := range []string{"preparing", "committing"} {
			t.Run(name+" while "+moment, func(t *testing.T) {
				f := newFixture(t)
				c := f.command(tt.user, "make")
				if tt.user == mate {
					c.approved()
				}
				reload := sync.OnceFunc(func() { f.load(tt.top, tt.channel) })
				if c.committing = reload; moment == "preparing" {
					f.preparing = func() error { reload(); return nil }
				}
				tt.check(c)
				f.hasRun()
			})
		}
	}
}

func TestNothingHasStartedWhileAPlaceIsPrepared(t *testing.T) {
	f := newFixture(t)
	c := f.command(mate, "make").approved()
	f.preparing = func() error {
		c.leaves(approval.Approved)
		return errors.New("no such image")
	}
	c.refused("Not run: no such image", approval.Cancelled)
	f.hasRun()
}

func TestACommandThatWasNotSentGetsOneNewPlace(t *testing.T) {
	for failures := 1; failures <= 2; failures++ {
		f, left := newFixture(t), failures
		f.running = func(shell.Command) error {
			if left--; left >= 0 {
				return shell.ErrNotSent
			}
			return nil
		}
		if c := f.command(owner, "make"); failures == 1 {
			c.runs()
			f.hasRun("make")
		} else {
			c.refused("no longer exists", approval.Finished)
			f.hasRun()
		}
	}
}

func TestAnApprovalThatIsNotUsedSoonLapses(t *testing.T) {
	f := newFixture(t)
	c := f.command(mate, "make").approved()
	r := c.stored()
	r.Decided = r.Decided.Add(-approval.Fresh - time.Second)
	must(t, c.Commit(func(tx *store.Tx) error { return tx.SaveRequest(r, r.State) }))
	c.refused("has lapsed", approval.Cancelled)

	old := f.command(owner, "make")
	old.Stale = true
	old.waits()
	f.hasRun()
}

func TestANamedCommandIsLockedWhereItIsDefined(t *testing.T) {
	const deploy = "commands: {deploy: {run: ./deploy, ask: false}}"
	for _, shared := range []bool{true, false} {
		f := newFixture(t)
		if f.load("", deploy); shared {
			f.load(deploy, "")
		}
		f.running = func(shell.Command) error {
			f.running = nil
			f.call(mate, "chat", "deploy", struct{}{}).refused("already running", "")
			if other := f.call(mate, "other", "deploy", struct{}{}); shared {
				other.refused("already running", "")
			} else {
				other.runs()
			}
			return nil
		}
		f.call(owner, "chat", "deploy", struct{}{}).runs()
		f.call(owner, "chat", "deploy", struct{}{}).runs()
	}
}

func TestARequestEndsWithItsParent(t *testing.T) {
	f := newFixture(t)
	c := f.command(owner, "make")
	var child approval.Request
	f.running = func(shell.Command) error {
		child = approval.Request{Parent: c.stored().ID, Turn: c.Turn, Source: c.Source}
		policy, _, err := f.Current.Newest().Asker(t.Context(), c.Source)
		return errors.Join(err, c.Commit(func(tx *store.Tx) error {
			return f.Broker.Open(tx, policy, approval.Verdict{Outcome: approval.Ask}, &child)
		}))
	}
	c.runs()
	if r, err := f.Broker.Await(t.Context(), child.ID); err != nil || r.State != approval.Cancelled {
		t.Errorf("the child is %s (%v)", r.State, err)
	}
}

// Decisions, stops, reloads and two workers that both believe that the call is theirs meet in any order.
func TestNoInterleavingRunsACallTwiceOrUnapproved(t *testing.T) {
	f, random, ran := newFixture(t), rand.New(rand.NewPCG(11, 11)), 0
	cfg := f.Current.Newest().Config
	for i := range 300 {
		c := f.command(mate, fmt.Sprint("make ", i)).waits()
		id := c.stored().ID
		work := func() {
			twin := *c
			if _, err := f.Broker.Await(t.Context(), id); err == nil {
				_, _ = twin.do() // only one of the two can win
			}
		}
		actors := []func(){
			work, work,
			func() { _ = c.decide(channels.Approve) },
			func() { f.use(cfg) },
			func() { _ = c.decide([]channels.Choice{channels.Deny, channels.Approve}[i%2]) },
			func() {
				if i%3 == 0 {
					_ = c.Commit(func(tx *store.Tx) error { return f.Broker.Cancel(tx, id, mate, "") })
				}
			},
		}
		random.Shuffle(len(actors), func(i, j int) { actors[i], actors[j] = actors[j], actors[i] })
		f.ran = nil
		var wg sync.WaitGroup
		for _, act := range actors {
			wg.Go(act)
		}
		wg.Wait()

		r := c.stored()
		started := r.State == approval.Finished || r.State == approval.Unknown
		if len(f.ran) > 1 || started != (len(f.ran) == 1) || started && len(r.Approvals) != 1 || r.State == approval.Approved {
			t.Fatalf("round %d: it ran %d times, and is %s with the approvals %v", i, len(f.ran), r.State, r.Approvals)
		}
		ran += len(f.ran)
	}
	if ran == 0 {
		t.Error("no round ran, so the test shows nothing")
	}
}

func TestARequestShowsNothingThatANamedCommandTakesFromTheEnvFile(t *testing.T) {
	f := newFixture(t)
	f.write("gateway.env", "HOOK=hooks-T0123-abcdef")
	f.load("commands: {ping: {run: 'notify ${HOOK}'}}", "")
	c := f.call(mate, "chat", "ping", struct{}{}).approved()
	if script := c.stored().Action.Script; script != "notify [secret]" {
		t.Errorf("the request shows %q", script)
	}
	c.runs()
	f.hasRun("notify hooks-T0123-abcdef")
}

func TestAnApprovalIsOfThePassedVariablesToo(t *testing.T) {
	f := newFixture(t)
	f.write("gateway.env", "TARGET=stage")
	f.load("sandbox: {env: [TARGET]}", "")
	c := f.command(mate, `deploy "$TARGET"`).approved()
	f.write("gateway.env", "TARGET=prod")
	f.load("sandbox: {env: [TARGET]}", "")
	c.refused("sandbox.env", approval.Cancelled)
}

func TestAGrantIsOfThePassedVariablesToo(t *testing.T) {
	f := newFixture(t)
	f.write("gateway.env", "TARGET=stage")
	f.load("sandbox: {env: [TARGET]}", "")
	must(t, f.command(mate, `deploy "$TARGET"`).waits().decide(channels.ApproveHour))
	f.command(mate, `deploy "$TARGET"`).runs()
	f.write("gateway.env", "TARGET=prod")
	f.load("sandbox: {env: [TARGET]}", "")
	f.command(mate, `deploy "$TARGET"`).waits()
}

func TestARequestWithNoDigestRunsOnlyWhatItShowed(t *testing.T) {
	f := newFixture(t)
	f.load("commands: {deploy: {run: ./deploy}}", "")
	c := f.call(mate, "chat", "deploy", agent.CommandArguments{Args: []string{"staging"}}).approved()
	r := c.stored()
	r.Digest, c.Arguments = "", `{"args":["prod"]}`
	must(t, c.Commit(func(tx *store.Tx) error { return tx.SaveRequest(r, r.State) }))
	c.refused("has been changed", approval.Cancelled)
}

func TestACommandThatWasNotSentDoesNotStayStarted(t *testing.T) {
	f := newFixture(t)
	c := f.command(mate, "make").approved()
	f.running = func(shell.Command) error {
		f.load("", `approval_users: ["1"], unknown_user_policy: deny`)
		c.f.Current.Newest().Config.Channel("chat").AllowedUsers.List = nil
		return shell.ErrNotSent
	}
	if _, err := c.do(); !errors.Is(err, generation.ErrNotAdmitted) {
		t.Errorf("got %v", err)
	}
	c.leaves(approval.Finished)
}

func TestPythonCodeIsInNoArgumentList(t *testing.T) {
	f := newFixture(t)
	f.load("agent: {tools: [execute_code]}", "")
	c := f.call(owner, "chat", agent.ExecuteCode, agent.CommandArguments{Code: "print(6 * 7)"})
	c.runs()
	run := exec.Command("sh", "-c", f.ran[0].Script)
	run.Env = append(os.Environ(), f.ran[0].Env...)
	if strings.Contains(f.ran[0].Script, "print") || c.stored().Action.Script != "python3 -c 'print(6 * 7)'" {
		t.Errorf("it ran %q, shown as %q", f.ran[0].Script, c.stored().Action.Script)
	}
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip(err)
	}
	if out, err := run.Output(); string(out) != "42\n" {
		t.Errorf("got %q, %v", out, err)
	}
}
