package chat_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gateway/test/executable"
	"gateway/test/rig"
	"gateway/test/sim"
	"gateway/test/sim/modelsim"
)

// An errand is one message of the crash test, from a person of its own.
type errand struct {
	kind string // chat, allowed, approved or denied
	user int
}

func (e errand) name() string { return fmt.Sprintf("%s-%d.", e.kind, e.user) }

func (e errand) text() string {
	switch {
	case e.kind == "chat":
		return e.name()
	case e.kind == "allowed":
		return "run ./note " + e.name()
	case e.user%2 == 0:
		return "!run sh note " + e.name()
	}
	return "run sh note " + e.name()
}

// ended reports whether p tells the errand's sender how it ended.
func (e errand) ended(r *rig.Rig, p sim.Post) bool {
	if p.Chat != r.Chat.DM(r.Chat.User(e.user)) || len(p.Buttons) > 0 {
		return false
	}
	for _, sign := range []string{"echo: " + e.name(), "Exit code 0", "Outcome unknown", "was denied"} {
		if strings.Contains(p.Text, sign) {
			return true
		}
	}
	return false
}

func TestKillsAtRandomMomentsLoseNothingAndRepeatNothing(t *testing.T) {
	const channel = "allow_shell: true\nauto_approve_shell: false\nowner_user_id: \"$U0\"\n"
	onEachPlatform(t, rig.Config{Channel: channel}, func(t *testing.T, r *rig.Rig) {
		random := rand.New(rand.NewPCG(2027, 1))
		writeScript(r, "note", "#!/bin/sh\necho \"$1\" >> log\nsleep 0.03\n")
		r.Model.Handle(func(ctx context.Context, req modelsim.Request) modelsim.Reply {
			time.Sleep(10 * time.Millisecond) // widens the moment in which a kill finds a turn in the model
			return modelsim.Default(ctx, req)
		})
		errands := planErrands()
		var people []string // Discord finds a first direct message only from someone who is named
		for _, e := range errands {
			people = append(people, r.Chat.User(e.user))
		}
		r.Reconfigure(rig.Config{Channel: channel + fmt.Sprintf("allowed_users: %q", strings.Join(people, ",")), Top: `permissions: {allow: ["./note *"]}`})
		introduce(r, errands)

		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
		var wg sync.WaitGroup
		defer wg.Wait()
		defer cancel()
		wg.Go(func() { decideCards(ctx, r) })
		for i, e := range errands {
			r.Tell(e.user, e.text())
			if i%3 == 2 {
				time.Sleep(time.Duration(random.IntN(150_000)) * time.Microsecond)
				r.Daemon.Kill()
				r.Start()
			}
		}

		for _, e := range errands {
			if _, err := r.Chat.Await(ctx, func(p sim.Post) bool { return e.ended(r, p) }); err != nil {
				t.Fatalf("%s was never answered: %v", e.name(), err)
			}
		}
		r.Daemon.Stop()
		for _, e := range errands {
			checkErrand(t, r, e)
		}
	})
}

func planErrands() []errand {
	var errands []errand
	kinds := []string{"chat", "allowed", "allowed", "approved", "allowed", "chat", "allowed", "denied", "allowed", "allowed", "approved"}
	for i := range 33 {
		errands = append(errands, errand{kinds[i%len(kinds)], 10 + i})
	}
	return errands
}

// introduce has all but four of the senders write once before the kills. For those four, the errand is their
// first message. More would make the test wait: a Discord bot opens five new chats at once, then one every 10 s.
func introduce(r *rig.Rig, errands []errand) {
	newcomers := []int{10, 28, 35, 42}
	known := slices.DeleteFunc(slices.Clone(errands), func(e errand) bool { return slices.Contains(newcomers, e.user) })
	mark := r.Chat.Mark()
	for _, e := range known {
		r.Tell(e.user, fmt.Sprint("hello from ", e.user))
	}
	for _, e := range known {
		r.Await(mark, fmt.Sprint("echo: hello from ", e.user))
	}
}

// decideCards answers each card as its command says, and presses again until a press is acknowledged.
func decideCards(ctx context.Context, r *rig.Rig) {
	for seq := 0; ; {
		card, err := r.Chat.AwaitAfter(ctx, seq, func(p sim.Post) bool { return len(p.Buttons) > 0 })
		if err != nil {
			return
		}
		label := "Deny"
		if strings.Contains(card.Text, "approved-") {
			label = "Approve"
		}
		pressing, cancel := context.WithTimeout(ctx, 5*time.Second)
		if _, err := r.Chat.Press(pressing, card, r.Chat.User(owner), label); err == nil {
			seq = card.Seq
		}
		cancel()
	}
}

func checkErrand(t *testing.T, r *rig.Rig, e errand) {
	t.Helper()
	ending, _ := r.Chat.Await(t.Context(), func(p sim.Post) bool { return e.ended(r, p) })
	runs := strings.Count(r.File("log"), e.name()+"\n")
	switch {
	case e.kind == "chat" || e.kind == "denied":
		if runs > 0 {
			t.Errorf("%s ran without approval", e.name())
		}
	case strings.Contains(ending.Text, "Outcome unknown"):
		if runs > 1 {
			t.Errorf("%s ran %d times", e.name(), runs)
		}
	case runs != 1:
		t.Errorf("%s ran %d times, and was answered with %q", e.name(), runs, ending.Text)
	}
}

func writeScript(r *rig.Rig, name, text string) {
	r.Must(executable.Write(filepath.Join(r.Workdir, name), []byte(text)))
}
