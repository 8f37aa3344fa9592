package modal

import (
	"cmp"
	"context"
	_ "embed" // for the driver's source
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"gateway/config"
	"gateway/config/secret"
	"gateway/shell"
	"gateway/shell/box"
	"gateway/shell/internal/rest"
	"gateway/shell/local"
)

//go:embed driver.py
var driverSource string

// request mirrors Request in driver.py.
type request struct {
	ID      int               `json:"id"`
	Op      string            `json:"op"`
	Name    string            `json:"name"`
	Argv    []string          `json:"argv,omitempty"`
	Input   string            `json:"input,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Image   string            `json:"image,omitempty"`
	CPU     float64           `json:"cpu,omitempty"`
	Memory  int               `json:"memory,omitempty"`
	GPU     string            `json:"gpu,omitempty"`
	Network string            `json:"network,omitempty"`
	Domains []string          `json:"domains,omitempty"`
	Ranges  []string          `json:"ranges,omitempty"`
	Tags    map[string]string `json:"tags,omitempty"`
}

type reply struct {
	ID             int
	Stdout, Stderr []byte
	Done           bool
	Error          string
	Status         int
}

// driver is a running driver.py.
type driver struct {
	runner  *local.Runner
	process *local.Process
	said    *shell.Screen
	masker  secret.Masker
	over    chan struct{} // closed when its output ends

	sending sync.Mutex
	mu      sync.Mutex
	calls   map[int]*call
	lastID  int
}

type call struct {
	process box.Process
	done    chan reply
}

// startDriver needs MODAL_TOKEN_ID and MODAL_TOKEN_SECRET, or the client's settings file.
func startDriver(ctx context.Context, s box.Spec) (*driver, error) {
	vars, dir := s.Variables, filepath.Join(s.Dir, "modal")
	settings := cmp.Or(vars["MODAL_CONFIG_PATH"], filepath.Join(vars["HOME"], ".modal.toml"))
	if _, err := os.Stat(settings); err != nil && (vars["MODAL_TOKEN_ID"] == "" || vars["MODAL_TOKEN_SECRET"] == "") {
		return nil, errors.New("there is no Modal token; " +
			"set MODAL_TOKEN_ID and MODAL_TOKEN_SECRET, or run `modal token new` as the gateway's user")
	}
	userBase := filepath.Join(vars["HOME"], ".local")
	env := []string{"MODAL_CONFIG_PATH=" + settings, "PYTHONUSERBASE=" + userBase}
	for name, value := range vars {
		if strings.HasPrefix(name, "MODAL_") {
			env = append(env, name+"="+value)
		}
	}
	hello := &call{done: make(chan reply, 1)}
	d := &driver{over: make(chan struct{}), calls: map[int]*call{0: hello}}
	d.masker.Add(secret.New(vars["MODAL_TOKEN_SECRET"]))
	d.said = shell.NewScreen(&d.masker)
	d.runner = local.New(local.Options{
		Workspace: filepath.Join(dir, "work"),
		Home:      dir,
		Variables: vars,
		Sandbox: config.Sandbox{
			// The child runs only the vendor's client, so it may do without where the kernel cannot confine.
			Off:     local.Unsupported() != nil,
			Network: config.NetworkOpen,
			Env:     []string{"PYTHONPATH", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy", "SSL_CERT_FILE"},

			LooseAttributes: true, // the guard cannot run on every host that can confine
		},
	})
	var err error
	d.process, err = d.runner.Start(context.WithoutCancel(ctx), local.Program{
		Argv:   []string{"python3", "-c", driverSource},
		Env:    env,
		Read:   slices.Concat([]string{settings, filepath.Join(userBase, "lib")}, filepath.SplitList(vars["PYTHONPATH"])),
		Stderr: d.said,
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting python3, which Modal's client needs: %w", err), d.runner.Close())
	}
	go d.read()
	if err := d.await(ctx, hello); err != nil {
		d.stop()
		return nil, err
	}
	return d, nil
}

func (d *driver) read() {
	defer close(d.over)
	for replies := json.NewDecoder(d.process.Stdout); ; {
		var r reply
		if replies.Decode(&r) != nil {
			d.process.Kill()
			return
		}
		d.deliver(r)
	}
}

// deliver writes under the lock, so that nothing is written once a call has returned.
func (d *driver) deliver(r reply) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch c := d.calls[r.ID]; {
	case c == nil:
	case r.Done:
		delete(d.calls, r.ID)
		c.done <- r
	case r.Stdout != nil:
		_, _ = c.process.Stdout.Write(r.Stdout) // output that nobody takes does not end a command
	case r.Stderr != nil:
		_, _ = c.process.Stderr.Write(r.Stderr)
	}
}

// call sends req, again after a rate limit, and copies any output to the streams of p.
func (d *driver) call(ctx context.Context, req request, p box.Process) error {
	return rest.Retry(ctx, false, func() error {
		c := &call{p, make(chan reply, 1)}
		d.mu.Lock()
		d.lastID++
		req.ID = d.lastID
		d.calls[req.ID] = c
		d.mu.Unlock()
		defer func() {
			d.mu.Lock()
			defer d.mu.Unlock()
			delete(d.calls, req.ID)
		}()

		d.sending.Lock()
		err := json.NewEncoder(d.process.Stdin).Encode(req)
		d.sending.Unlock()
		if err != nil {
			return fmt.Errorf("cannot reach Modal's client: %w", err)
		}
		return d.await(ctx, c)
	})
}

func (d *driver) await(ctx context.Context, c *call) error {
	select {
	case <-ctx.Done():
		return fmt.Errorf("waiting for Modal: %w", ctx.Err())
	case <-d.over:
		return fmt.Errorf("the Modal client ended: %s", d.said.LastLines(3))
	case r := <-c.done:
		if r.Error == "" {
			return nil
		}
		message := fmt.Sprintf("Modal answered: %.500s", d.masker.Mask(r.Error))
		if r.Status == http.StatusUnauthorized {
			message += "; check MODAL_TOKEN_ID and MODAL_TOKEN_SECRET"
		}
		return &rest.StatusError{Status: r.Status, Message: message}
	}
}

func (d *driver) ended() bool {
	select {
	case <-d.over:
		return true
	default:
		return false
	}
}

func (d *driver) stop() {
	d.process.Kill()
	<-d.over
	d.runner.Close()
}
