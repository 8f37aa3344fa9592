package cloud

import (
	"context"
	"crypto/rand"
	_ "embed" // for the scripts that run in a box
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"gateway/shell"
	"gateway/shell/box"
	"gateway/shell/internal/rest"
)

// Call runs a program that ends within [CallSeconds], and returns its output.
type Call func(ctx context.Context, argv []string, input string) (string, error)

// CallSeconds is the time limit to give a vendor for a [Call].
const CallSeconds = 30

//go:embed job.sh
var jobScript string

const (
	pieceSize = 1 << 20
	// Past fetchInFull only the newest piece is fetched: nobody keeps the middle of such output.
	fetchInFull  = 10 << 20
	maxPollFails = 8
)

// Polled builds a [box.Spawn] from calls that are short and do not stream.
func Polled(call Call) box.Spawn {
	return func(ctx context.Context, p box.Process) error {
		j := job{call: call, dir: "/tmp/.gateway-job-" + rand.Text(), p: p}
		done, err := j.poll(ctx, shell.QuoteOnOneLine(p.Env...)+"\n"+p.Input, append([]string{"start"}, p.Argv...)...)
		if rest.Refused(err) {
			return err
		}
		// The start is never repeated. If its answer was lost, polling shows what became of it.
		for !done {
			fails := 0
			if err := rest.Await(ctx, "the command's output", func() (bool, error) {
				done, err = j.poll(ctx, "")
				if fails++; fails == maxPollFails || rest.Refused(err) {
					return true, err
				}
				return err == nil, nil
			}); err != nil {
				return box.Lost(err)
			}
		}
		_, _ = call(ctx, []string{"rm", "-rf", j.dir}, "") // at worst it goes with the box
		return nil
	}
}

type job struct {
	call   Call
	dir    string
	p      box.Process
	offset int
}

// poll passes on the next piece of output, and reports whether it was the last.
func (j *job) poll(ctx context.Context, input string, start ...string) (done bool, err error) {
	argv := []string{"/bin/sh", "-c", jobScript, "job", j.dir, strconv.Itoa(j.offset), strconv.Itoa(pieceSize)}
	answer, err := j.call(ctx, append(argv, start...), input)
	if err != nil {
		return false, err
	}
	lines := append(strings.Split(answer, "\n"), "", "")
	var state string
	var length int
	_, stateErr := fmt.Sscan(lines[0], &state, &length)
	piece, pieceErr := base64.StdEncoding.DecodeString(lines[1])
	stderr, stderrErr := base64.StdEncoding.DecodeString(lines[2])
	if errors.Join(stateErr, pieceErr, stderrErr) != nil {
		return false, fmt.Errorf("unexpected answer %.200q", answer)
	}
	if state == "missing" {
		return false, errors.New("the box has no record of the command")
	}
	_, _ = j.p.Stdout.Write(piece) // output that nobody takes does not end a command
	j.offset += len(piece)
	if skip := length - pieceSize - j.offset; j.offset >= fetchInFull && skip > 0 {
		fmt.Fprintf(j.p.Stdout, "\n[%d bytes not fetched]\n", skip)
		j.offset += skip
	}
	if done = state == "done" && j.offset >= length; done {
		_, _ = j.p.Stderr.Write(stderr)
	}
	return done, nil
}
