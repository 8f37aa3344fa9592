// Command bench measures the built binary against stand-in platforms and a
// stand-in model, on loopback. It reads /proc, so it runs on Linux only.
//
//	go run ./test/bench                  # the headline figures
//	go run ./test/bench -peer ./picoclaw # the same, beside PicoClaw
//	go run ./test/bench -scale 10 all    # everything, at ten times the usual size
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"gateway/test/rig"
)

var scenarios = map[string]func(*bench){
	"headline":  (*bench).headline,
	"platforms": (*bench).platforms,
	"history":   (*bench).history,
	"console":   (*bench).console,
	"config":    (*bench).config,
	"store":     (*bench).store,
	"output":    (*bench).output,
	"soak":      (*bench).soak,
	"bystander": (*bench).bystander,
	"backlog":   (*bench).backlog,
	"bulk":      (*bench).bulk,
	"long-turn": (*bench).longTurn,
	"servers":   (*bench).servers,
	"task":      (*bench).task,
	"diff":      (*bench).diff,
	"hosts":     (*bench).hosts,
	"named":     (*bench).named,
	"jobs":      (*bench).jobs,
	"alerts":    (*bench).alerts,
	"runbooks":  (*bench).runbooks,
	"budget":    (*bench).budget,
	"thread":    (*bench).thread,
	"stream":    (*bench).stream,
}

// bench is one run. Its methods panic on a failure, which leaves no figure to report.
type bench struct {
	ctx          context.Context
	binary, peer string
	postgres     string
	turns, scale int
	cleanups     []func()
}

func main() {
	b := &bench{}
	flag.StringVar(&b.binary, "binary", "", "the gateway to measure; by default it is built")
	flag.StringVar(&b.peer, "peer", "", "a PicoClaw binary, to measure beside it")
	flag.StringVar(&b.postgres, "postgres", "", "the `URL` of an empty database, to time a move into it")
	flag.IntVar(&b.turns, "turns", 300, "how many turns each timing takes")
	flag.IntVar(&b.scale, "scale", 1, "multiplies the sizes of the scenarios other than headline")
	flag.Parse()
	names := flag.Args()
	switch {
	case len(names) == 0:
		names = []string{"headline"}
	case names[0] == "all":
		names = slices.Sorted(maps.Keys(scenarios))
	}
	for _, name := range names {
		if scenarios[name] == nil {
			fmt.Fprintln(os.Stderr, "the scenarios are all, or any of", slices.Sorted(maps.Keys(scenarios)))
			os.Exit(2)
		}
	}
	if b.binary == "" {
		b.binary = must(rig.Binary())
	}
	dir := must(os.MkdirTemp("", "bench"))
	defer os.RemoveAll(dir)
	b.binary = install(b.binary, filepath.Join(dir, "gateway"))
	if b.peer != "" {
		b.peer = install(b.peer, filepath.Join(dir, "peer"))
	}
	for _, name := range names {
		fmt.Printf("\n%s\n", name)
		b.scoped(func() { scenarios[name](b) })
	}
}

// install copies a binary, so that each is cached alike. How much of one counts as
// resident depends on the size of its pages, and so on how it was last written or read.
func install(from, to string) string {
	file := must(os.OpenFile(to, os.O_WRONLY|os.O_CREATE, 0o755))
	for block := range slices.Chunk(must(os.ReadFile(from)), 32<<10) {
		must(file.Write(block))
	}
	check(errors.Join(file.Sync(), file.Close()))
	return to
}

// scoped runs fn, and then ends all that it has started.
func (b *bench) scoped(fn func()) {
	outer, outerCtx := b.cleanups, b.ctx
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Minute)
	b.ctx, b.cleanups = ctx, nil
	defer func() {
		cancel()
		for _, cleanup := range slices.Backward(b.cleanups) {
			cleanup()
		}
		b.cleanups, b.ctx = outer, outerCtx
	}()
	fn()
}

func (b *bench) atEnd(fn func()) { b.cleanups = append(b.cleanups, fn) }

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func report(label string, figures ...any) {
	fmt.Printf("  %-52s", label)
	for _, figure := range figures {
		if d, ok := figure.(time.Duration); ok && d < time.Second {
			figure = fmt.Sprintf("%.2f ms", d.Seconds()*1000)
		} else if ok {
			figure = fmt.Sprintf("%.2f s", d.Seconds())
		}
		fmt.Printf(" %12v", figure)
	}
	fmt.Println()
}

// timings are the durations of like events.
type timings []time.Duration

func (t timings) percentile(p int) time.Duration {
	return slices.Sorted(slices.Values(t))[len(t)*p/100]
}
func (t timings) median() time.Duration { return t.percentile(50) }

func repeat(n int, measure func(i int) time.Duration) timings {
	t := make(timings, n)
	for i := range t {
		t[i] = measure(i)
	}
	return t
}
