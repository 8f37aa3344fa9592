package backend

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"gateway/shell"
)

func TestLeaseHolderExitsALeaseAfterTheLastRenewal(t *testing.T) {
	name, dir := "test-"+rand.Text(), t.TempDir()
	// This sleep counts minutes, and renews in the tenth.
	sleep := "#!/bin/sh\necho >>minutes\n[ $(wc -l <minutes) -ne 10 ] || /bin/sh -c \"$RENEW\" \"$FILE\"\n"
	if err := os.WriteFile(filepath.Join(dir, "sleep"), []byte(sleep), 0o700); err != nil {
		t.Fatal(err)
	}
	holder, renewal := LeaseHolder(name), LeaseRenewal(name)
	cmd := exec.CommandContext(t.Context(), holder[0], holder[1:]...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + dir + ":/usr/bin:/bin", "RENEW=" + renewal[2], "FILE=" + renewal[3]}
	err := cmd.Run()
	if minutes, _ := os.ReadFile(filepath.Join(dir, "minutes")); err != nil || len(minutes) != 25 {
		t.Errorf("exited after %d minutes: %v", len(minutes), err)
	}
}

// answers is a transport that gives these statuses in turn, each with a Retry-After of 4 s.
type answers []int

func (a *answers) RoundTrip(*http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	w.Header().Set("Retry-After", "4")
	w.Header().Set("Location", "http://elsewhere.example.com")
	w.WriteHeader((*a)[0])
	*a = (*a)[1:]
	return w.Result(), nil
}

func TestWhichRequestsAreRepeated(t *testing.T) {
	for _, tt := range []struct {
		method  string
		answers answers
		status  int
		atLeast time.Duration
	}{
		{http.MethodPost, answers{429, 429, 200}, 0, 8 * time.Second},
		{http.MethodPost, answers{503}, 503, 0},
		{http.MethodGet, answers{503, 200}, 0, 0},
		{http.MethodGet, answers{503, 503, 503}, 503, 0},
		{http.MethodGet, answers{401}, 401, 0},
		{http.MethodPost, answers{307}, 307, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			began, api := time.Now(), API{URL: "http://example.com", Transport: &tt.answers}
			err := api.Do(t.Context(), tt.method, "/", nil, nil)
			if Status(err) != tt.status || len(tt.answers) > 0 || time.Since(began) < tt.atLeast {
				t.Errorf("%+v: %v after %s", tt, err, time.Since(began))
			}
		})
	}
}

func TestCommandThatCannotBeEndedCondemnsItsBox(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		deaf := func(ctx context.Context, _ Process) error {
			<-ctx.Done()
			return Lost(ctx.Err())
		}
		_, err := Run(t.Context(), deaf, shell.Command{Timeout: time.Minute})
		if !errors.Is(err, ErrStuck) || !errors.Is(err, shell.ErrOutcomeUnknown) {
			t.Errorf("got %v", err)
		}
	})
}

func TestOnlyTheEndsOfHugeOutputAreFetched(t *testing.T) {
	calls := 0
	here := func(ctx context.Context, argv []string) (string, error) {
		calls++
		out, err := exec.CommandContext(ctx, argv[0], argv[1:]...).Output()
		return string(out), err
	}
	out := shell.NewCapture()
	script := `head -c 100000000 /dev/zero; echo the end`
	err := Polled(here)(t.Context(), Process{Argv: []string{"/bin/sh", "-c", script}, Stdout: out, Stderr: out})
	if err != nil || !strings.HasSuffix(out.Summary(1000), "the end\n") || out.Total() > 50<<20 {
		t.Errorf("%v after %d calls and %d bytes", err, calls, out.Total())
	}
}
