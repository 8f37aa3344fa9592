// Package python runs tool files and plugins in a confined python3.
//
// Start at [New]. One child is started on first use, kept, and replaced if it
// ends. It serves one call at a time, so that ending it costs no other call;
// calls that overlap get spare children, which retire when idle. Package tools
// decides which files may be loaded.
package python

import (
	"context"
	"encoding/json"
	"fmt"
)

// File is Python code. Every child runs the Source given here, whatever has
// become of the file since.
type File struct {
	Path   string
	Source []byte
	Folder string // where it may import from; empty for nowhere
	Plugin bool   // only functions marked @tool are tools
}

// Contents is what a [File] turned out to define.
type Contents struct {
	Tools    []Tool   `json:"tools"`
	Hooks    []string `json:"hooks"`    // the events that it has hooks for
	Problems []string `json:"problems"` // each cost one tool
}

// Tool describes a function.
type Tool struct {
	Name        string          `json:"name"`
	Function    string          `json:"function"` // its name in the file
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema"`
}

// Load executes f and returns what it defines. Like those of Call and Hook,
// its errors begin with the file's path.
func (h *Host) Load(ctx context.Context, f *File) (Contents, error) {
	r, err := h.do(ctx, f, request{Op: opLoad})
	return r.Contents, err
}

// Call runs one of f's tools and returns its result as text.
func (h *Host) Call(ctx context.Context, f *File, tool string, arguments json.RawMessage) (string, error) {
	r, err := h.do(ctx, f, request{Op: opCall, Tool: tool, Input: arguments})
	return r.Text, err
}

// Hook shows f's hooks an event, and returns the first objection, if any.
func (h *Host) Hook(ctx context.Context, f *File, event json.RawMessage) (objection string, err error) {
	r, err := h.do(ctx, f, request{Op: opHook, Input: event})
	return r.Text, err
}

func (h *Host) do(ctx context.Context, f *File, req request) (reply, error) {
	c, err := h.take(ctx)
	if err != nil {
		return reply{}, fmt.Errorf("%s: %w", f.Path, err)
	}
	defer h.give(c)
	r, err := c.serve(ctx, f, req)
	switch {
	case err != nil:
		return reply{}, fmt.Errorf("%s: %w", f.Path, err)
	case r.Error != "" && r.Line > 0:
		return reply{}, fmt.Errorf("%s:%d: %s", f.Path, r.Line, r.Error)
	case r.Error != "":
		return reply{}, fmt.Errorf("%s: %s", f.Path, r.Error)
	}
	return r, nil
}
