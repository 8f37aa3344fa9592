package terminal_test

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"gateway/test/sim/modelsim"
)

func TestOnlyAYesRunsTheCommand(t *testing.T) {
	t.Parallel()
	for keys, code := range map[string]int{"y\n": 0, "YES\n": 0, "what\ny\n": 77, "n\n": 77, "\n": 77, ctrlD: 77, ctrlC: 130} {
		t.Run(strconv.Quote(keys), func(t *testing.T) {
			t.Parallel()
			d := newDesk(t, play)
			s := d.sit(d.command("run", "run touch made"))
			s.see("Run this command?\n  | touch made\n")
			s.see("Approve?")
			if s.press(keys); strings.HasPrefix(keys, "what") { // pasted text that holds a yes is not one
				s.see("Approve?")
				s.press("\n")
			}
			if s.exits(code); d.has("made") != (code == 0) {
				t.Errorf("the command ran: %t", d.has("made"))
			}
		})
	}
}

func TestAYesTypedAheadDoesNotApprove(t *testing.T) {
	t.Parallel()
	typed := make(chan struct{})
	d := newDesk(t, func(context.Context, modelsim.Request) modelsim.Reply {
		reply := modelsim.Run("touch made")
		reply.Chunks = []modelsim.Chunk{{Gate: typed, Text: "Now."}}
		return reply
	})
	s := d.sit(d.command("run", "go"))
	s.press("y\ny")
	s.see("y\ny")
	close(typed)
	s.see("Approve?")
	s.press("\n")
	if s.exits(77); d.has("made") {
		t.Error("the command ran")
	}
}

func TestAPersonIsAskedThoughBothEndsArePipes(t *testing.T) {
	t.Parallel()
	d := newDesk(t, play)
	var answer strings.Builder
	cmd := d.command("run")
	cmd.Stdin, cmd.Stdout = strings.NewReader("run echo ran"), &answer
	s := d.sit(cmd)
	s.see("Approve?")
	s.press("y\n")
	if s.exits(0); answer.String() != "result: Exit code 0.\nran\n" {
		t.Errorf("standard output is %q", answer.String())
	}
}

func TestWordsStreamAndAppearOnce(t *testing.T) {
	t.Parallel()
	seen := make(chan struct{})
	d := newDesk(t, func(_ context.Context, r modelsim.Request) modelsim.Reply {
		if r.Last().Role == modelsim.User {
			return modelsim.Reply{Text: "Let me **look**.\n", Calls: []modelsim.Call{{Name: "list_files", Arguments: "{}"}}}
		}
		return modelsim.Reply{Chunks: []modelsim.Chunk{{Text: "First half,"}, {Gate: seen, Text: " \x1b[2Jsecond half."}}}
	})
	s := d.sit(d.command("run", "--tools", "list_files", "go"))
	s.see("First half,")
	close(seen)
	if s.exits(0); s.screen != "Let me **look**.\nFirst half, \\x1b[2Jsecond half.\n" {
		t.Errorf("the screen is %q", s.screen)
	}
}

func TestCtrlCHangsUpOnTheModel(t *testing.T) {
	t.Parallel()
	hungUp := make(chan struct{})
	d := newDesk(t, func(ctx context.Context, _ modelsim.Request) modelsim.Reply {
		<-ctx.Done()
		close(hungUp)
		return modelsim.Reply{}
	})
	s := d.sit(d.command("run", "Write a long essay about Rome."))
	d.check(d.model.AwaitCount(d.ctx, 1))
	s.press(ctrlC)
	s.exits(130)
	<-hungUp
}

// lingering holds the FIFO "alive" open for as long as it, or its child, runs.
const lingering = "exec 3>alive; sleep 600 & sleep 600"

func TestAnInterruptionEndsTheCommand(t *testing.T) {
	t.Parallel()
	prompt := []string{"run", "--dangerously-skip-approval", "run " + lingering}
	for name, tt := range map[string]struct {
		args   []string
		signal os.Signal // nil: Ctrl-C
	}{
		"Ctrl-C":               {prompt, nil},
		"SIGTERM":              {prompt, syscall.SIGTERM},
		"SIGHUP":               {prompt, syscall.SIGHUP},
		"Ctrl-C in a workflow": {[]string{"run", "--workflow", "job.yaml"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t, play)
			d.write("job.yaml", "type: job\nsteps:\n- {continue_on_error: true, run: '"+lingering+"'}\n- run: touch later\n")
			fifo := filepath.Join(d.Workdir, "alive")
			d.check(unix.Mkfifo(fifo, 0o600))
			s := d.sit(d.command(tt.args...))
			alive := d.awaitWriter(fifo)
			defer alive.Close()
			if tt.signal == nil {
				s.press(ctrlC)
			} else {
				d.check(s.cmd.Process.Signal(tt.signal))
			}
			s.exits(130)
			if n, _ := alive.Read(make([]byte, 1)); n > 0 || d.has("later") {
				t.Error("the work went on")
			}
		})
	}
}

func TestChatOutlivesEachCtrlCAndDenial(t *testing.T) {
	t.Parallel()
	d := newDesk(t, play)
	s := d.sit(d.command("chat"))
	say := func(keys string) {
		t.Helper()
		s.see("\n> ")
		s.press(keys)
	}
	say("my name is Ada\n")
	say("hang\n")
	d.check(d.model.AwaitCount(d.ctx, 2))
	s.press(ctrlC)
	say("half a thou" + ctrlC)
	for _, answer := range []string{ctrlC, "n\n"} {
		say("run touch made\n")
		s.see("Approve?")
		s.press(answer)
	}
	s.see("needs approval and was denied")

	say("/run echo granted\n")
	s.see("h for an hour] ")
	s.press("h\n")
	say("/run echo granted\n")
	s.see("granted\n\nExit code 0.")
	say("pasted\nlines\n")
	s.see("echo: pasted\nlines")
	say(ctrlD)
	s.exits(0)

	s.shows(3, "Approve?")
	s.shows(1, "echo: my name is Ada")
	requests := d.model.Requests()
	if last := requests[len(requests)-1]; !last.Contains("my name is Ada") || last.Contains("half a thou") || d.has("made") {
		t.Errorf("the last request is %s", last.Body)
	}
	if broken := d.model.Violations(); len(broken) > 0 {
		t.Error(broken)
	}
}

func TestAnApproveStepWaitsForAPerson(t *testing.T) {
	t.Parallel()
	d := newDesk(t, play)
	d.write("job.yaml", `type: job
steps:
  - approve: {description: Ship it, risk_level: high}
  - run: touch shipped
  - {approve: And again, timeout: 0.1}
  - run: touch again
`)
	s := d.sit(d.command("run", "--workflow", "job.yaml"))
	s.see("| Ship it\n  Risk:        high\nApprove? [y/N] ")
	s.press("y\n")
	s.see("nobody approved it in time")
	if s.exits(77); !d.has("shipped") || d.has("again") {
		t.Errorf("the wrong steps ran:\n%s", s.screen)
	}
}

func TestAKeyIsTypedUnseen(t *testing.T) {
	t.Parallel()
	d := newDesk(t, play)
	s := d.sit(d.command("auth", "login", "anthropic"))
	s.see("API key for anthropic: ")
	s.press("sk-typed-0123456789\n")
	s.exits(0)
	s.shows(0, "sk-typed")
	stored, err := os.ReadFile(filepath.Join(d.Home, ".gateway", "credentials.json"))
	if d.check(err); !strings.Contains(string(stored), `"sk-typed-0123456789"`) {
		t.Errorf("the store holds %s", stored)
	}
}
