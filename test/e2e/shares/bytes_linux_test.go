package shares_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"gateway/test/rig"
	"gateway/test/sim"
	"gateway/test/sim/modelsim"
	"gateway/test/sim/telegramsim"
	"gateway/test/wait"
)

// peakMiB is the most memory that the daemon has had.
func peakMiB(r *rig.Rig) int { return procNumber(r, "status", "VmHWM:") >> 10 }

func wantLowPeak(r *rig.Rig) {
	r.T.Helper()
	const limit = 80
	if peak := peakMiB(r); peak > limit && !raced() {
		r.T.Errorf("the daemon took %d MiB, over %d", peak, limit)
	}
}

func TestFilesThatFailHoldUpNoTextTakeNoMemoryAndOutlastACrash(t *testing.T) {
	chat := telegramsim.New()
	r := start(t, chat, rig.Config{Channel: open})
	chat.DivertUploads(func(context.Context, int64) int { return http.StatusGatewayTimeout })
	const outputs = 8
	for i := range outputs {
		r.Tell(10+i, "/run seq 1500000")
	}
	wait.Until(t, "each result has arrived", func() bool { return countPosts(r, "goes to the chat as") == outputs })
	r.AwaitCard(r.Tell(10, "/run --unconfined echo behind a file"), "behind a file")
	wantLowPeak(r)

	r.Daemon.Kill()
	var whole atomic.Int64
	chat.DivertUploads(func(_ context.Context, size int64) int {
		if size > 10<<20 {
			whole.Add(1)
		}
		return http.StatusOK
	})
	startBounded(r)
	wait.Until(t, "the files are sent, and their room is freed", func() bool {
		left, err := os.ReadDir(filepath.Join(r.State, "files"))
		return err == nil && len(left) == 0 && whole.Load() >= outputs
	})
	wantLowPeak(r)
}

func TestImagesReachTheModelWholeWithoutBeingHeldInMemory(t *testing.T) {
	r := start(t, telegramsim.New(), rig.Config{Channel: open})
	image := make([]byte, 5<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(image)
	copy(image, "\x89PNG\r\n\x1a\n")
	const people = 6
	var arrived atomic.Int64
	together := make(chan struct{})
	r.Model.Handle(func(ctx context.Context, q modelsim.Request) modelsim.Reply {
		if arrived.Add(1) == people {
			close(together)
		}
		select {
		case <-together:
		case <-ctx.Done():
		}
		whole := slices.ContainsFunc(q.Last().Images, func(got modelsim.Image) bool { return bytes.Equal(got.Data, image) })
		return modelsim.Reply{Text: fmt.Sprint("whole: ", whole)}
	})
	for i := range people {
		r.Say(sim.Message{From: r.Chat.User(10 + i), Text: "look", File: &sim.File{Name: "a.png", MIME: "image/png", Data: image}})
	}
	wait.Until(t, "all are answered", func() bool { return countPosts(r, "whole:") == people })
	if n := countPosts(r, "whole: true"); n != people {
		t.Errorf("%d of %d images arrived whole", n, people)
	}
	wantLowPeak(r)
}

func TestALongTurnWritesNoMoreForEachCallThanAShortOne(t *testing.T) {
	r := start(t, telegramsim.New(), rig.Config{Channel: open, Top: "agent: {max_steps: 100}"})
	written := func(user, calls int) int {
		var made, toModel atomic.Int64
		r.Model.Handle(func(_ context.Context, q modelsim.Request) modelsim.Reply {
			if toModel.Add(int64(len(q.Body))); made.Add(1) > int64(calls) {
				return modelsim.Reply{Text: "all done"}
			}
			return modelsim.Run("echo " + strings.Repeat("x", 100) + "; seq 1500")
		})
		before := procNumber(r, "io", "wchar:")
		r.Await(r.Tell(user, "go"), "all done")
		return procNumber(r, "io", "wchar:") - before - int(toModel.Load()) // a model is sent the whole transcript each time
	}
	if short, long := written(10, 15), written(11, 60); long > 5*short {
		t.Errorf("15 calls wrote %d bytes, and 60 wrote %d", short, long)
	}
}
