// Package boxsim is what the stand-ins for sandbox vendors share: a loopback
// server, faults on demand, and sandboxes.
//
// Start at [New]. A sandbox isolates nothing. Its programs run on this host, as
// children of the test, and end when it is removed.
package boxsim

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Key is the one credential that the stand-ins accept.
const Key = "stand-in-key-0123456789"

// Vendor is a stand-in's state. Its package adds the routes.
type Vendor struct {
	*httptest.Server
	Mux *http.ServeMux
	// Variables point a back end at the stand-in. KeyName is the one that holds [Key].
	Variables map[string]string
	KeyName   string

	mu     sync.Mutex
	boxes  map[string]*Box
	faults Faults
	calls  int
}

// Faults are ways to misbehave. Each count goes down as it is used.
type Faults struct {
	Ending     int  // the status with which the next renewal finds its sandbox ending
	Throttle   int  // requests to answer with 429
	Down       bool // answer 503 to everything
	SlowStart  int  // looks at a new sandbox that find it still starting
	NeverStart bool
	LoseAnswer string // run the program whose input holds this, then hang up
}

// Box is a sandbox.
type Box struct {
	ID, Name string
	Request  json.RawMessage // what created it

	litter []string // what the back end put in /tmp, which here is the host's
}

// New starts a server that lasts as long as the test.
func New(t testing.TB) *Vendor {
	if runtime.GOOS != "linux" {
		t.Skip("the stand-ins' sandboxes need Linux")
	}
	v := &Vendor{Mux: http.NewServeMux(), boxes: map[string]*Box{}}
	v.Server = httptest.NewServer(http.HandlerFunc(v.serve))
	t.Cleanup(func() {
		v.Expire()
		v.Close()
	})
	return v
}

// Use points the back end at the stand-in, for the rest of the test.
func (v *Vendor) Use(t testing.TB) {
	for name, value := range v.Variables {
		t.Setenv(name, value)
	}
	t.Setenv(v.KeyName, Key)
}

func (v *Vendor) serve(w http.ResponseWriter, r *http.Request) {
	v.mu.Lock()
	v.calls++
	down, throttled := v.faults.Down, take(&v.faults.Throttle)
	v.mu.Unlock()
	switch {
	case down:
		Fail(w, http.StatusServiceUnavailable, "service unavailable")
	case throttled:
		w.Header().Set("Retry-After", "1")
		Fail(w, http.StatusTooManyRequests, "rate limit exceeded")
	default:
		v.Mux.ServeHTTP(w, r)
	}
}

func take(count *int) bool {
	left := *count > 0
	*count = max(0, *count-1)
	return left
}

// Guarded returns a way to add routes that want a header to have a value.
func (v *Vendor) Guarded(header, want string) func(pattern string, h http.HandlerFunc) {
	return func(pattern string, h http.HandlerFunc) {
		v.Mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if got := r.Header.Get(header); got != want {
				Fail(w, http.StatusUnauthorized, "invalid credentials "+got)
				return
			}
			h(w, r)
		})
	}
}

// Misbehave replaces the faults.
func (v *Vendor) Misbehave(f Faults) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.faults = f
}

// Calls returns the number of requests so far.
func (v *Vendor) Calls() int {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.calls
}

// State returns which of the three states a look at a sandbox finds.
func (v *Vendor) State(starting, started, failed string) string {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch {
	case take(&v.faults.SlowStart):
		return starting
	case v.faults.NeverStart:
		return failed
	}
	return started
}

// Ending takes the fault of that name, and returns it or zero.
func (v *Vendor) Ending() (status int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	status, v.faults.Ending = v.faults.Ending, 0
	return status
}

// Await holds up a call that answers only when its sandbox has started, and reports whether it did.
func (v *Vendor) Await() bool {
	for {
		if state := v.State("starting", "started", "failed"); state != "starting" {
			return state == "started"
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// Add makes a sandbox.
func (v *Vendor) Add(name string, request json.RawMessage) Box {
	v.mu.Lock()
	defer v.mu.Unlock()
	b := &Box{ID: strings.ToLower(rand.Text()), Name: name, Request: request}
	v.boxes[b.ID] = b
	return *b
}

// Boxes returns the sandboxes that exist.
func (v *Vendor) Boxes() []Box {
	v.mu.Lock()
	defer v.mu.Unlock()
	var all []Box
	for b := range maps.Values(v.boxes) {
		all = append(all, *b)
	}
	return all
}

// With serves requests for the sandbox whose id or name is in the path as {box}.
func (v *Vendor) With(h func(http.ResponseWriter, *http.Request, Box)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		all, want := v.Boxes(), r.PathValue("box")
		if i := slices.IndexFunc(all, func(b Box) bool { return b.ID == want || b.Name == want }); i >= 0 {
			h(w, r, all[i])
		} else {
			Fail(w, http.StatusNotFound, "sandbox not found")
		}
	}
}

// Remove ends a sandbox and the programs that it started.
func (v *Vendor) Remove(b Box) {
	v.mu.Lock()
	if current := v.boxes[b.ID]; current != nil {
		b = *current
	}
	delete(v.boxes, b.ID)
	v.mu.Unlock()
	files, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, file := range files {
		if env, _ := os.ReadFile(file); bytes.Contains(env, []byte(b.mark())) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may just have ended
		}
	}
	for _, path := range b.litter {
		_ = os.RemoveAll(path) // best effort
	}
}

// Expire removes every sandbox, as the end of its lifetime would.
func (v *Vendor) Expire() {
	for _, b := range v.Boxes() {
		v.Remove(b)
	}
}

var litter = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`/tmp/\.gateway-[\w-]+(\.lease)?`) })

func (b Box) mark() string { return "STAND_IN_SANDBOX=" + b.ID }

// Exec runs a program in b and returns its exit code.
func (v *Vendor) Exec(b Box, argv []string, env map[string]string, input string, stdout, stderr io.Writer) int {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = "/", strings.NewReader(input), stdout, stderr
	cmd.Env = []string{"PATH=/usr/bin:/bin", b.mark()}
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	line := strings.Join(append(argv, input), " ")
	v.mu.Lock()
	lose := v.faults.LoseAnswer != "" && strings.Contains(input, v.faults.LoseAnswer)
	if current := v.boxes[b.ID]; current != nil {
		current.litter = append(current.litter, litter().FindAllString(line, -1)...)
	}
	v.mu.Unlock()
	if lose {
		cmd.Stdout, cmd.Stderr = nil, nil
	}
	_ = cmd.Run() // the exit code tells
	if lose {
		panic(http.ErrAbortHandler)
	}
	return cmd.ProcessState.ExitCode()
}

// Need skips a test that lacks something, or fails it where CI is set.
func Need(t testing.TB, what string, err error) {
	t.Helper()
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("this test needs %s: %v", what, err)
	} else if err != nil {
		t.Skipf("this test needs %s: %v", what, err)
	}
}

// NeedProgram is [Need] for a program on the PATH, whose place it returns.
func NeedProgram(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	Need(t, name, err)
	return path
}
