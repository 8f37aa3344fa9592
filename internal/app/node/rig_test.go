package node

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gateway/shell/egress"
	"gateway/shell/local"
	"gateway/shell/ssh/wire"
	"gateway/test/reexec"
)

func TestMain(m *testing.M) {
	reexec.Dispatch()
	os.Exit(m.Run())
}

// rig is a node with a scratch home, and a gateway's end of its streams.
type rig struct {
	*testing.T
	node   *Node
	dir    string
	in     *bufio.Reader
	out    *io.PipeWriter
	end    context.CancelFunc
	served chan error
	lastID uint32
	answer func(egress.Question) bool
}

// newRig takes the node's file, in which DIR stands for a scratch folder.
func newRig(t *testing.T, file string, adjust ...func(*Node)) *rig {
	if err := local.Unsupported(); err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	r := &rig{T: t, dir: t.TempDir(), served: make(chan error, 1)}
	t.Setenv("HOME", r.dir+"/home")
	r.write("node.yaml", file)
	r.node = New(r.dir+"/node.yaml", "1.2.3")
	for _, f := range adjust {
		f(r.node)
	}
	nodeIn, out := io.Pipe()
	in, nodeOut := io.Pipe()
	ctx, end := context.WithCancel(context.Background())
	r.in, r.out, r.end = bufio.NewReader(in), out, end
	go func() {
		r.served <- r.node.Serve(ctx, nodeIn, nodeOut)
		close(r.served)
	}()
	t.Cleanup(func() {
		end()
		for range r.served { // only its end matters
		}
	})
	if _, err := wire.ReadHello(r.in); err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *rig) write(name, text string) {
	path := filepath.Join(r.dir, name)
	_ = os.MkdirAll(filepath.Dir(path), 0o700)
	if err := os.WriteFile(path, []byte(strings.ReplaceAll(text, "DIR", r.dir)), 0o600); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) send(f wire.Frame) {
	if _, err := r.out.Write(f.Append(nil)); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) next() wire.Frame {
	f, err := wire.Read(r.in, wire.MaxFromNode)
	if err != nil {
		r.Fatal(err)
	}
	return f
}

func (r *rig) start(request wire.Run) {
	r.lastID++
	request.Sandbox.Network = cmp.Or(request.Sandbox.Network, "true")
	request.Script = strings.ReplaceAll(request.Script, "DIR", r.dir)
	r.send(wire.JSON(wire.KindRun, r.lastID, request))
}

// finish reads up to the next reply.
func (r *rig) finish() (output string, ending wire.Ending) {
	for {
		var q wire.Question
		switch f := r.next(); {
		case f.Kind == wire.KindOutput:
			output += string(f.Payload)
		case f.Kind == wire.KindQuestion && f.Decode(&q) == nil:
			r.send(wire.JSON(wire.KindAnswer, f.ID, wire.Answer{Number: q.Number, Allow: r.answer(q.Question)}))
		case f.Decode(&ending) != nil:
			r.Fatalf("the node sent %q", f.Payload)
		default:
			return output, ending
		}
	}
}

// run returns a command's output, or else its outcome and the reason.
func (r *rig) run(request wire.Run) string {
	r.start(request)
	output, ending := r.finish()
	if ending.Outcome != wire.Ran {
		return string(ending.Outcome) + ": " + ending.Reason
	}
	return output
}

func (r *rig) want(request wire.Run, parts ...string) {
	r.Helper()
	contains(r.T, r.run(request), parts...)
}

func (r *rig) log() string {
	log, _ := os.ReadFile(r.node.LogFile())
	return string(log)
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in %q", part, text)
		}
	}
}
