package node

import (
	"bytes"
	"errors"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"gateway/shell"
	"gateway/shell/ssh/wire"
)

func TestCommandsEndWithTheConnection(t *testing.T) {
	for name, tt := range map[string]struct {
		cut    func(*rig)
		logged string
	}{
		"end of input": {func(r *rig) { r.out.Close() }, "the connection ended"},
		"signal":       {func(r *rig) { r.end() }, "context canceled"},
		"nonsense":     {func(r *rig) { r.send(wire.Frame{Kind: '?'}) }, "the protocol was broken"},
		"silence":      {func(*rig) {}, "the gateway was silent"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "{}", func(n *Node) {
				if name == "silence" {
					n.silence = 2 * time.Second
				}
			})
			r.start(wire.Run{Script: "sleep 60 & echo $!; exec yes"}) // nobody reads the rest
			line, _, _ := strings.Cut(string(r.next().Payload), "\n")
			pid, err := strconv.Atoi(line)
			if err != nil {
				t.Fatal(err)
			}
			tt.cut(r)
			if err := <-r.served; (err == nil) != (name == "end of input") {
				t.Errorf("it ended with %v", err)
			}
			if err := syscall.Kill(pid, 0); !errors.Is(err, syscall.ESRCH) {
				t.Errorf("its background process is still there: %v", err)
			}
			contains(t, r.log(), `"ending":"stopped"`, tt.logged)
		})
	}
}

func TestRunsAreBounded(t *testing.T) {
	r := newRig(t, "{}")
	s := &session{node: r.node, runs: map[uint32]*run{}}
	for id := range uint32(maxRuns) {
		s.runs[id] = &run{}
	}
	var sent bytes.Buffer
	s.out = wire.NewWriter(&sent)
	if err := s.receive(t.Context(), wire.JSON(wire.KindRun, maxRuns, wire.Run{Script: "true"})); err != nil {
		t.Fatal(err)
	}
	contains(t, sent.String(), "already runs 64 commands")
}

func TestTheLog(t *testing.T) {
	r := newRig(t, `{permissions: {deny: [id]}, commands: {c: {run: "true", env: {TOKEN: nodes-5a4b3c2d1e}}}}`)
	r.run(wire.Run{
		Script: ": nodes-5a4b3c2d1e theirs-1a2b3c4d5e; exit 3", Secrets: []string{"theirs-1a2b3c4d5e"}, Env: []string{"V=unlogged"},
		Origin: shell.Origin{Request: "r1", Requester: "U1", Approvers: []string{"U2"}},
	})
	r.run(wire.Run{Script: "id"})
	lines := strings.Split(strings.TrimSpace(r.log()), "\n")
	if len(lines) != 3 || strings.Contains(r.log(), "3c2d") || strings.Contains(r.log(), "3c4d") || strings.Contains(r.log(), "unlogged") {
		t.Fatalf("the log is %s", r.log())
	}
	contains(t, lines[0], `"event":"start"`, `"request":"r1","requester":"U1","approvers":["U2"]`, "exit 3", `"mode":"confined"`)
	contains(t, lines[1], `"event":"end"`, `"request":"r1"`, `"code":3`)
	contains(t, lines[2], `"event":"refuse"`, "deny rule")
}

func TestALogThatCannotBeWrittenStopsNoCommand(t *testing.T) {
	r := newRig(t, "{}", func(n *Node) { n.log.path = "/dev/full" })
	r.start(wire.Run{Script: "echo ran"})
	output, ending := r.finish()
	contains(t, output+strings.Join(ending.Hints, " "), "ran\n", "could not log")
}

func TestTheLogIsBounded(t *testing.T) {
	log := newRunLog(t.TempDir())
	log.maxSize = 1000
	for range 100 {
		if err := log.add(entry{Event: "start"}); err != nil {
			t.Fatal(err)
		}
	}
	current, _ := os.ReadFile(log.path)
	older, _ := os.ReadFile(log.path + ".1")
	if len(current) >= 1000 || len(older) < 1000 || len(older) > 1200 {
		t.Errorf("the files hold %d and %d bytes", len(current), len(older))
	}
}

type discard struct{ io.Writer }

func (discard) Close() error { return nil }

// FuzzServe gives the node no file, so that it refuses whatever script the fuzzer makes up.
func FuzzServe(f *testing.F) {
	var seed []byte
	for _, frame := range []wire.Frame{
		{Kind: wire.KindPing}, wire.JSON(wire.KindDescribe, 1, wire.Narrowing{Network: "ask"}),
		wire.JSON(wire.KindRun, 2, wire.Run{Script: "true", Secrets: []string{"a-long-secret"}}),
		wire.JSON(wire.KindCredit, 2, 1), wire.JSON(wire.KindAnswer, 2, wire.Answer{}), {Kind: wire.KindStop, ID: 2},
	} {
		seed = frame.Append(seed)
		f.Add(seed)
	}
	f.Setenv("HOME", f.TempDir())
	n := New(f.TempDir()+"/absent.yaml", "")
	f.Fuzz(func(t *testing.T, input []byte) {
		if err := n.Serve(t.Context(), io.NopCloser(bytes.NewReader(input)), discard{io.Discard}); err != nil && !errors.Is(err, wire.ErrNonsense) {
			t.Error(err)
		}
	})
}
