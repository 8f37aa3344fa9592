package python

import (
	"bufio"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"gateway/internal/tools/tail"
	"gateway/shell/local"
)

const (
	maxReply   = 4 << 20
	maxPrinted = 64 << 20 // in one call
)

var (
	//go:embed child/boot.py
	bootSource string
	//go:embed child/praisonaiagents.py
	sdkSource string
	//go:embed child/gateway_schema.py
	schemaSource string
	//go:embed child/gateway_host.py
	hostSource string
)

var (
	errFlood   = fmt.Errorf("stopped after it printed more than %d MiB; return results instead of printing them", maxPrinted>>20)
	errGarbled = errors.New("stopped, as its answer was too large or not for this call")
)

const (
	opLoad = "load"
	opCall = "call"
	opHook = "hook"
)

type request struct {
	ID     int             `json:"id"`
	Op     string          `json:"op"`
	Path   string          `json:"path"`
	Folder string          `json:"folder"`
	Plugin bool            `json:"plugin"`
	Source []byte          `json:"source,omitempty"`
	Tool   string          `json:"tool,omitempty"`
	Input  json.RawMessage `json:"input,omitempty"`
}

type reply struct {
	Contents
	ID    int    `json:"id"`
	Text  string `json:"text"`
	Error string `json:"error"`
	Line  int    `json:"line"`
}

// child is one python3.
type child struct {
	life    context.Context
	end     context.CancelCauseFunc
	process *local.Process
	replies *bufio.Scanner
	printed *tail.Writer
	log     *zap.Logger

	lastID int
	loaded map[string]*File // by path

	busy bool // guarded by the Host
	idle *time.Timer
}

// start returns a child that is ready for requests. The caller holds h.starting.
func (h *Host) start(ctx context.Context) (*child, error) {
	c := &child{loaded: map[string]*File{}, log: h.options.Log}
	c.life, c.end = context.WithCancelCause(h.life)
	c.printed = &tail.Writer{Limit: maxPrinted, Overflow: func() { c.end(errFlood) }}
	var err error
	c.process, err = h.options.Runner.Start(c.life, local.Program{
		// Commands can write to the workspace, so no code may come from there. -I
		// keeps it off the import path, and the child enters it only once running,
		// since version managers choose the interpreter by the folder's files.
		Argv: []string{"python3", "-I", "-B", "-u", "-X", "utf8", "-c", bootSource, h.options.Workspace},
		Dir:  "/", Read: h.options.Read, Stderr: c.printed,
	})
	if err != nil {
		c.end(err)
		return nil, fmt.Errorf("cannot start python3, which Python tools and plugins need: %w", err)
	}
	c.replies = bufio.NewScanner(c.process.Stdout)
	c.replies.Buffer(nil, maxReply)
	c.idle = time.AfterFunc(spareLife, func() { h.retire(c) })
	context.AfterFunc(c.life, func() { // a call need not wait for the process to go
		c.process.Stdin.Close()
		c.process.Stdout.Close()
	})
	h.running.Go(func() {
		err := c.process.Wait()
		if err == nil {
			err = errors.New("python3 ended")
		}
		c.end(c.printed.Explain(err))
		c.idle.Stop()
	})
	modules := [][2]string{{"praisonaiagents", sdkSource}, {"gateway_schema", schemaSource}, {"gateway_host", hostSource}}
	_, err = c.exchange(ctx, modules)
	return c, err
}

// serve answers req, first loading f if this child has not.
func (c *child) serve(ctx context.Context, f *File, req request) (reply, error) {
	defer func() {
		if text := c.printed.Take(); text != "" {
			c.log.Debug("Python printed", zap.String("file", f.Path), zap.String("text", text))
		}
	}()
	if req.Op == opLoad || c.loaded[f.Path] != f {
		r, err := c.ask(ctx, f, request{Op: opLoad, Source: f.Source})
		if err != nil || r.Error != "" {
			return r, err
		}
		if c.loaded[f.Path] = f; req.Op == opLoad {
			return r, nil
		}
	}
	return c.ask(ctx, f, req)
}

func (c *child) ask(ctx context.Context, f *File, req request) (reply, error) {
	c.lastID++
	req.ID, req.Path, req.Folder, req.Plugin = c.lastID, f.Path, f.Folder, f.Plugin
	return c.exchange(ctx, req)
}

// exchange sends a line and reads one. A child that fails to answer is ended.
func (c *child) exchange(ctx context.Context, message any) (reply, error) {
	line, err := json.Marshal(message)
	if err != nil {
		return reply{}, err
	}
	stop := context.AfterFunc(ctx, func() { c.end(context.Cause(ctx)) })
	defer func() {
		if !stop() {
			<-c.life.Done() // or the next call could be given a child that is about to end
		}
	}()
	if _, err := c.process.Stdin.Write(append(line, '\n')); err == nil && c.replies.Scan() {
		var r reply
		if json.Unmarshal(c.replies.Bytes(), &r) == nil && r.ID == c.lastID {
			return r, nil
		}
		c.end(errGarbled)
	} else if errors.Is(c.replies.Err(), bufio.ErrTooLong) {
		c.end(errGarbled)
	}
	<-c.life.Done()
	return reply{}, context.Cause(c.life)
}
