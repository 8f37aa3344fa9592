package tools

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.uber.org/zap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"gateway/internal/tools/python"
)

const maxScript = 1 << 20

// script is a Python file that its gate has let through.
type script struct {
	path     string
	folder   string // where it may import from
	plugin   bool
	explicit bool // named by --tools
}

var (
	declaration = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)^(?:async\s+)?def\s+(\w+)|\btool\(\s*(?:[^()]*?\bname\s*=\s*)?["']([^"'\n]+)["']`)
	})
	pluginHeader = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?im)^[ \t]*(?:r?(?:"""|'''))?[ \t]*Plugin Name:[ \t]*([^\r\n]*?)[ \t]*(?:"""|''')?[ \t]*\r?$`)
	})
)

func (s *script) module() string { return strings.TrimSuffix(filepath.Base(s.path), ".py") }

func (s *script) text() ([]byte, error) {
	info, err := os.Stat(s.path)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", s.path, errors.Unwrap(err))
	case !info.Mode().IsRegular() || info.Size() > maxScript:
		return nil, fmt.Errorf("%s: a tool file must be an ordinary file of at most %d MiB", s.path, maxScript>>20)
	}
	text, err := os.ReadFile(s.path)
	if err != nil {
		return nil, err
	}
	text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text) // PowerShell writes UTF-16
	return text, err
}

func (s *script) pluginName() string {
	text, _ := s.text()
	if match := pluginHeader().FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}

// declared returns the names that the file seems to give its tools, without running it.
func (s *script) declared() []string {
	text, _ := s.text() // loading it will report the error
	var names []string
	for _, match := range declaration().FindAllSubmatch(text, -1) {
		names = append(names, string(bytes.Join(match[1:], nil)))
	}
	return names
}

func (b *Box) pythonSources() []*source {
	found := b.found()
	if len(found.scripts) == 0 {
		return nil
	}
	runner := b.runner("python")
	host := python.New(python.Options{Runner: runner, Workspace: b.cfg.Gateway.Workspace, Read: found.readable, Log: b.log})
	b.onClose(func() { host.Close(); runner.Close() })
	var sources []*source
	for _, file := range found.scripts {
		declared := sync.OnceValue(file.declared)
		s := &source{
			prefix: file.module(), explicit: file.explicit, lock: make(chan struct{}, 1),
			declares: func(name string) bool { return slices.Contains(declared(), name) },
			fetch:    func(ctx context.Context) (offer, error) { return file.load(ctx, host, b.log) },
		}
		if file.plugin {
			s.plugin, s.groups = file, slices.Compact([]string{cmp.Or(file.pluginName(), file.module()), file.module()})
		}
		sources = append(sources, s)
	}
	return sources
}

func (s *script) load(ctx context.Context, host *python.Host, log *zap.Logger) (offer, error) {
	text, err := s.text()
	if err != nil {
		return offer{}, err
	}
	file := &python.File{Path: s.path, Source: text, Folder: s.folder, Plugin: s.plugin}
	contents, err := host.Load(ctx, file)
	if err != nil {
		if s.plugin { // no agent need name it, so nobody else may report this
			log.Warn("a plugin cannot be loaded", zap.Error(err))
		}
		return offer{}, err
	}
	got := offer{hook: func(ctx context.Context, event json.RawMessage) (string, error) { return host.Hook(ctx, file, event) }}
	for _, function := range contents.Tools {
		t := Tool{
			Name: s.module() + "." + function.Name, Aliases: []string{function.Name},
			Description: clip(function.Description, maxDescription), Schema: function.Schema,
			Source: s.path, Risk: functionRisk(function),
			Run: func(ctx context.Context, arguments json.RawMessage) (string, error) {
				return host.Call(ctx, file, function.Name, arguments)
			},
		}
		if !slices.ContainsFunc(contents.Tools, func(other python.Tool) bool { return other.Name == function.Function }) {
			t.Aliases = append(t.Aliases, s.module()+"."+function.Function)
		}
		got.tools = append(got.tools, t)
	}
	for _, problem := range contents.Problems {
		got.problems = append(got.problems, fmt.Errorf("%s: %s", s.path, problem))
	}
	for _, name := range contents.Hooks {
		if slices.Contains(hookKinds(), HookKind(name)) {
			got.hooks = append(got.hooks, HookKind(name))
			continue
		}
		problem := fmt.Errorf("%s: there is no hook %q, so it will never run; the hooks are %q", s.path, name, hookKinds())
		log.Warn("a hook is left out", zap.Error(problem))
		got.problems = append(got.problems, problem)
	}
	switch {
	case !s.plugin && len(got.hooks) > 0:
		got.problems = append(got.problems, fmt.Errorf("%s: its hooks will never run; move them to a file under plugins/", s.path))
	case s.explicit && len(got.tools) == 0:
		got.problems = append(got.problems, errors.New("No tools loaded from "+s.path+": the module has no public functions"))
	}
	return got, nil
}

// functionRisk is the risk that a Python tool declares. It does so by its name, as in PraisonAI;
// any other name says that the operator, who wrote it and opened its gate, wants it run unasked.
func functionRisk(f python.Tool) Risk {
	for _, name := range []string{f.Name, f.Function} {
		switch name {
		case "execute_command", "kill_process", "execute_code", "acp_execute_command":
			return Critical
		case "write_file", "edit_file", "apply_patch", "delete_file", "move_file", "copy_file",
			"acp_create_file", "acp_edit_file", "acp_delete_file", "execute_query":
			return High
		case "evaluate", "crawl", "scrape_page":
			return Medium
		}
	}
	return Safe
}
