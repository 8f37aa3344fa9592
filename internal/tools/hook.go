package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"
)

const (
	hookTimeout = 10 * time.Second
	maxReason   = 1 << 10
)

// Hook shows e to the plugins. For a moment before something, an error is a
// veto, and a hook that fails vetoes too. For one after, it is always nil.
func (b *Box) Hook(ctx context.Context, e Event) error {
	if !b.cfg.Switches.Plugins {
		return nil
	}
	for _, s := range b.sources() {
		if s.plugin == nil {
			continue
		}
		objection, err := b.consult(ctx, s, e)
		switch name := s.groups[0]; {
		case err == nil && objection == "":
		case strings.HasPrefix(string(e.Kind), "after_"):
			b.log.Warn("a plugin's hook failed", zap.String("plugin", name), zap.String("hook", string(e.Kind)), zap.Error(err))
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			b.log.Warn("a plugin's hook failed, which vetoes", zap.String("plugin", name), zap.String("hook", string(e.Kind)), zap.Error(err))
			return fmt.Errorf("vetoed by plugin %q, whose %s hook failed: %s", name, e.Kind, clip(err.Error(), maxReason))
		default:
			return fmt.Errorf("vetoed by plugin %q: %s", name, clip(objection, maxReason))
		}
	}
	return nil
}

func (b *Box) consult(ctx context.Context, s *source, e Event) (objection string, err error) {
	got, err := b.load(ctx, s)
	if err != nil && (ctx.Err() != nil || errors.Is(err, errClosed) || s.plugin.mayHook(e.Kind)) {
		return "", err
	}
	if !slices.Contains(got.hooks, e.Kind) {
		return "", nil
	}
	e.Arguments = orEmptyObject(e.Arguments)
	event, err := json.Marshal(struct {
		Event
		Tool     string `json:"tool"`
		FullName string `json:"tool_full_name"`
	}{e, b.shortName(e.Tool), e.Tool})
	if err != nil {
		return "", err
	}
	ctx, cancel := b.limit(ctx, hookTimeout)
	defer cancel()
	return got.hook(ctx, event)
}

// shortName takes the module or server off a tool's name, so that a hook that
// guards `delete_file` guards every tool of that name.
func (b *Box) shortName(name string) string {
	for _, s := range b.sources() {
		if short, ok := strings.CutPrefix(name, s.prefix+"."); ok {
			return short
		}
	}
	return name
}

// mayHook reports whether a plugin that cannot be loaded could have a hook of
// this kind. A broken guard must not wave everything through.
func (s *script) mayHook(kind HookKind) bool {
	source, err := s.text()
	text := strings.ToLower(string(source))
	mentions := func(kind HookKind) bool { return strings.Contains(text, string(kind)) }
	return err != nil || mentions(kind) || strings.Contains(text, "add_hook") && !slices.ContainsFunc(hookKinds(), mentions)
}
