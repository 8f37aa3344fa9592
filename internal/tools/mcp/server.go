// Package mcp calls the tools of MCP servers, over stdio or streamable HTTP.
//
// Start at [New]. A [Server] connects on first use and again after the
// connection is lost. It never repeats a call that may have been carried out.
package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"gateway/config"
	"gateway/config/secret"
	"gateway/shell/local"
)

const maxTools = 1000

// Options describe a server and, for one that is a command, where it runs.
type Options struct {
	config.MCPServer
	Runner *local.Runner
	Read   []string
}

// Server is one MCP server. It is safe for concurrent use.
type Server struct {
	options Options
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup
	inUse   sync.RWMutex // shared by all who may add to running

	lock    chan struct{} // held by whoever reads or replaces current
	current *connection
}

// Tool describes one of a server's tools.
type Tool struct {
	Name, Description string
	Schema            json.RawMessage
}

// New returns a Server. It starts nothing until it is used.
func New(o Options) *Server {
	s := &Server{options: o, lock: make(chan struct{}, 1)}
	s.life, s.end = context.WithCancel(context.Background())
	return s
}

// Close ends the connection, and waits for calls to return and the server's process to go.
func (s *Server) Close() {
	s.end()
	s.inUse.Lock()
	defer s.inUse.Unlock()
	s.running.Wait()
}

// Tools lists what the server offers.
func (s *Server) Tools(ctx context.Context) ([]Tool, error) {
	return use(ctx, s, func(session *sdk.ClientSession) ([]Tool, error) {
		var tools []Tool
		for t, err := range session.Tools(ctx, nil) {
			if err != nil {
				return nil, err
			}
			schema, err := json.Marshal(t.InputSchema)
			if err != nil || t.InputSchema == nil {
				schema = []byte(`{"type":"object"}`)
			}
			if tools = append(tools, Tool{t.Name, t.Description, schema}); len(tools) > maxTools {
				return nil, fmt.Errorf("it offers more than %d tools", maxTools)
			}
		}
		return tools, nil
	})
}

// Call runs a tool and returns its result as text.
func (s *Server) Call(ctx context.Context, tool string, arguments json.RawMessage) (string, error) {
	result, err := use(ctx, s, func(session *sdk.ClientSession) (*sdk.CallToolResult, error) {
		return session.CallTool(ctx, &sdk.CallToolParams{Name: tool, Arguments: arguments})
	})
	if err != nil {
		return "", err
	}
	if result.IsError {
		return "", s.describe(fmt.Errorf("%s failed: %s", tool, text(result)))
	}
	return text(result), nil
}

func use[T any](ctx context.Context, s *Server, do func(*sdk.ClientSession) (T, error)) (result T, err error) {
	s.inUse.RLock()
	defer s.inUse.RUnlock()
	for range 2 {
		var c *connection
		if c, err = s.connection(ctx); err != nil {
			break
		}
		if result, err = await(ctx, c, do); err == nil {
			return result, nil
		}
		if !errors.Is(err, errUnread) {
			break
		}
	}
	return result, s.describe(err)
}

// describe names the server, and keeps its secrets and the rest of its URL out of err.
func (s *Server) describe(err error) error {
	var secrets secret.Masker
	secrets.Add(slices.AppendSeq(slices.Collect(maps.Values(s.options.Env)), maps.Values(s.options.Headers))...)
	message := err.Error()
	if u, bad := url.Parse(s.options.URL); bad == nil && u.Host != "" {
		message = strings.ReplaceAll(message, u.RequestURI()+`"`, `"`)
	}
	if message = secrets.Mask(message); message != err.Error() {
		err = errors.New(message)
	}
	return fmt.Errorf("MCP server %s: %w", s.options.Name, err)
}

func text(result *sdk.CallToolResult) string {
	var parts []string
	for _, content := range result.Content {
		part := "[content that is not text was left out]"
		switch c := content.(type) {
		case *sdk.TextContent:
			part = c.Text
		case *sdk.ResourceLink:
			part = c.URI
		case *sdk.EmbeddedResource:
			if c.Resource != nil && c.Resource.Blob == nil {
				part = c.Resource.Text
			}
		}
		parts = append(parts, part)
	}
	if data := result.StructuredContent; data != nil && !repeats(parts, data) {
		structured, _ := json.Marshal(data) // it came from JSON
		parts = append(parts, string(structured))
	}
	return strings.Join(parts, "\n")
}

// repeats reports whether one of parts already holds data. Many servers send it both ways, and Python's
// wraps a plain value as {"result": value}.
func repeats(parts []string, data any) bool {
	if object, ok := data.(map[string]any); ok && len(object) == 1 && object["result"] != nil && repeats(parts, object["result"]) {
		return true
	}
	return slices.ContainsFunc(parts, func(part string) bool {
		var value any
		return data == part || json.Unmarshal([]byte(part), &value) == nil && reflect.DeepEqual(value, data)
	})
}
