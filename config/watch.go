package config

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	stillFor  = 100 * time.Millisecond
	pollEvery = 5 * time.Second
)

// Watch calls changed each time the contents of files differ from known,
// and have been still for a moment, until ctx ends. It sees a write in
// place, a rename and a swap of links, and files that come or go. It asks for
// files anew at each look, since a reload may name others.
func Watch(ctx context.Context, known Snapshot, files func() []string, changed func()) error {
	return watch(ctx, known, files, changed, pollEvery)
}

func watch(ctx context.Context, known Snapshot, files func() []string, changed func(), every time.Duration) error {
	// The poll covers what the kernel does not report: network file systems, and
	// a user who has run out of watches.
	var events <-chan fsnotify.Event
	var faults <-chan error
	notifier, err := fsnotify.NewWatcher()
	if err == nil {
		defer notifier.Close()
		events, faults = notifier.Events, notifier.Errors
	}
	look := func() Snapshot {
		paths := files()
		if notifier != nil {
			follow(notifier, paths)
		}
		return TakeSnapshot(paths)
	}
	poll := time.NewTicker(every)
	defer poll.Stop()

	// Stillness is judged by contents, not by events, so that a busy log in the
	// same folder cannot put a reload off.
	last, soon := known, time.After(stillFor)
	for {
		open := true
		select {
		case <-ctx.Done():
			return nil
		case _, open = <-events:
		case _, open = <-faults: // an overflow: events were lost
		case <-poll.C:
		case <-soon:
			now := look()
			still := maps.Equal(now, last)
			last = now
			if still && now.differs(known) {
				changed()
				known = now
				last = look()
				known.learn(last)
			} else if still {
				known, soon = now, nil
				continue
			}
			soon = nil
		}
		if !open {
			return errors.New("watching the config: the notifier closed")
		}
		if soon == nil {
			soon = time.After(stillFor)
		}
	}
}

// follow watches the folders of paths and of their links' targets, since a watch
// on a file dies when the file is replaced.
func follow(notifier *fsnotify.Watcher, paths []string) {
	wanted := map[string]bool{}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			wanted[path] = true
		}
		for _, dir := range []string{filepath.Dir(path), filepath.Dir(Resolve(path))} {
			for !exists(dir) && dir != filepath.Dir(dir) {
				dir = filepath.Dir(dir)
			}
			wanted[Resolve(dir)] = true
		}
	}
	for _, dir := range notifier.WatchList() {
		if !wanted[dir] {
			_ = notifier.Remove(dir) // fails only if the folder has gone
		}
	}
	for dir := range wanted {
		_ = notifier.Add(dir) // a folder that cannot be watched is still polled
	}
}

// A Snapshot holds a hash of each file's contents, or of a folder's names.
type Snapshot map[string][sha256.Size]byte

// TakeSnapshot reads paths as they are now.
func TakeSnapshot(paths []string) Snapshot {
	s := make(Snapshot, len(paths))
	for _, path := range paths {
		data, err := ReadFile(path)
		if err != nil {
			entries, _ := os.ReadDir(path)
			data = fmt.Append(nil, "\x00", cause(err), entries)
		}
		s[path] = sha256.Sum256(data)
	}
	return s
}

// differs compares the files that both snapshots have.
func (s Snapshot) differs(old Snapshot) bool {
	for path, sum := range s {
		if was, ok := old[path]; ok && was != sum {
			return true
		}
	}
	return false
}

// learn adds the files that s has not seen.
func (s Snapshot) learn(newer Snapshot) {
	for path, sum := range newer {
		if _, ok := s[path]; !ok {
			s[path] = sum
		}
	}
}
