package config

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

func TestWatchSeesEveryWayOfSaving(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	at := func(name string) string { return filepath.Join(dir, name) }
	relink := func(target, name string) {
		must(t, os.Symlink(target, at("tmp")))
		must(t, os.Rename(at("tmp"), at(name)))
	}
	files := []string{at("gateway.yaml"), at("later/deep/environment.yaml")}
	write(t, files[0], "first")

	looks, changes := make(chan struct{}), make(chan string, 16)
	ctx, cancel := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	defer wg.Wait()
	defer cancel()
	wg.Go(func() {
		list := func() []string {
			select {
			case looks <- struct{}{}:
			default:
			}
			return files
		}
		changed := func() {
			a, _ := os.ReadFile(files[0])
			b, _ := os.ReadFile(files[1])
			changes <- string(a) + string(b)
		}
		if err := watch(ctx, TakeSnapshot(files), list, changed, time.Hour); err != nil {
			t.Error(err)
		}
	})
	wg.Go(func() { // a busy neighbour must neither cause a reload nor put one off
		for tick := time.Tick(10 * time.Millisecond); ctx.Err() == nil; <-tick {
			_ = os.WriteFile(at("log"), []byte(time.Now().String()), 0o600)
		}
	})
	for range 4 {
		<-looks
	}
	equal(t, len(changes), 0)

	expect := func(want string) {
		t.Helper()
		for deadline := time.After(30 * time.Second); ; {
			select {
			case got := <-changes:
				if got == want {
					return
				}
			case <-deadline:
				t.Fatalf("no change to %q was seen", want)
			}
		}
	}
	write(t, files[0], "in place")
	expect("in place")
	write(t, at("new"), "renamed")
	must(t, os.Rename(at("new"), files[0]))
	expect("renamed")
	write(t, at("v1/gateway.yaml"), "linked")
	relink("v1", "..data")
	relink("..data/gateway.yaml", "gateway.yaml")
	expect("linked")
	write(t, at("v2/gateway.yaml"), "swapped")
	relink("v2", "..data")
	expect("swapped")
	write(t, files[1], "+created")
	expect("swapped+created")
	must(t, os.Remove(files[0]))
	expect("+created")
}
