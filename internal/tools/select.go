package tools

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gateway/config"
)

// Select returns the named tools, each once, and an error for each name that
// it cannot serve. A name is a tool's own, an alias, or that of an MCP server
// or a plugin, for all its tools. Only what the names need is started.
func (b *Box) Select(ctx context.Context, names []string) ([]Tool, []error) {
	var chosen []Tool
	var errs []error
	for _, name := range names {
		found, problems := b.resolve(ctx, name)
		errs = append(errs, problems...)
		for _, t := range found {
			i := slices.IndexFunc(chosen, func(c Tool) bool { return c.Name == t.Name })
			if i < 0 {
				chosen = append(chosen, t)
			} else if chosen[i].Source != t.Source {
				errs = append(errs, fmt.Errorf("tool %q of %s is left out, as %s has one of that name; rename one",
					t.Name, t.Source, chosen[i].Source))
			}
		}
	}
	return chosen, errs
}

func (b *Box) resolve(ctx context.Context, name string) ([]Tool, []error) {
	if t := named(b.builtins(), name); t != nil {
		return t, nil
	}
	for _, s := range b.sources() {
		if slices.Contains(s.groups, name) && !s.declares(name) {
			result := b.loadAll(ctx, []*source{s})[0]
			return result.tools, result.problems
		}
	}
	known := slices.Clone(b.builtins())
	var problems []error
	likely, others := b.candidates(name)
	for _, s := range slices.Concat(likely, others) {
		got, err := b.load(ctx, s)
		if err != nil && slices.Contains(likely, s) {
			// Going on could put a different tool behind the name.
			return nil, []error{fmt.Errorf("tool %q is unavailable: %w", name, err)}
		}
		if t := named(got.tools, name); t != nil {
			return t, nil
		}
		known = append(known, got.tools...)
		problems = append(append(problems, err), got.problems...)
	}
	return nil, []error{errors.Join(append([]error{b.unknown(name, known)}, problems...)...)}
}

func named(tools []Tool, name string) []Tool {
	if i := slices.IndexFunc(tools, func(t Tool) bool { return t.Answers(name) }); i >= 0 {
		return []Tool{tools[i]}
	}
	return nil
}

// candidates returns the sources to search for name: those that look as if they
// have it, then those that might.
func (b *Box) candidates(name string) (likely, others []*source) {
	prefixed := func(s *source) bool { return strings.HasPrefix(name, s.prefix+".") }
	qualified := slices.ContainsFunc(b.sources(), prefixed)
	var unlikely []*source
	for _, s := range b.sources() {
		switch {
		case qualified && !prefixed(s):
		case s.declares(strings.TrimPrefix(name, s.prefix+".")), qualified && s.remote:
			likely = append(likely, s)
		case s.remote:
			others = append(others, s)
		default: // a file can still compute a tool's name
			unlikely = append(unlikely, s)
		}
	}
	return likely, append(others, unlikely...)
}

func (b *Box) unknown(name string, known []Tool) error {
	if lack := Lacking(name); lack != nil {
		return lack
	}
	var names []string
	for _, t := range known {
		names = append(append(names, t.Name), t.Aliases...)
	}
	for _, s := range b.sources() {
		names = append(names, s.groups...)
	}
	problem := fmt.Sprintf("unknown tool %q; %s", name, config.Suggest(name, names))
	return UnknownError{text: strings.Join(append([]string{problem}, b.Notices()...), "\n")}
}
