package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	maxResult          = 16 << 10
	defaultCallTimeout = 5 * time.Minute
)

type runFunc = func(context.Context, json.RawMessage) (string, error)

var errClosed = errors.New("the tools have been closed")

// finish gives a tool what all have in common: a name for the model, a time
// limit, and results and errors of bounded size.
func (b *Box) finish(t Tool) Tool {
	t.ModelName = modelName(t.Name)
	run := t.Run
	t.Run = func(ctx context.Context, arguments json.RawMessage) (result string, err error) {
		ctx, cancel := b.limit(ctx, b.callTimeout)
		defer cancel()
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
		result, err = run(ctx, orEmptyObject(arguments))
		if err == nil {
			return clip(result, maxResult), nil
		}
		if cause := context.Cause(ctx); cause != nil && !errors.Is(err, cause) {
			err = fmt.Errorf("%s: %w", t.Name, cause)
		}
		if text := clip(err.Error(), maxResult); text != err.Error() {
			err = errors.New(text)
		}
		return "", err
	}
	return t
}

// limit returns a context that also ends after d, or when the Box is closed.
func (b *Box) limit(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	ctx, abort := context.WithCancelCause(ctx)
	if b.life.Err() != nil {
		abort(errClosed)
	}
	detach := context.AfterFunc(b.life, func() { abort(errClosed) })
	d = min(d, b.callTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, d, timeoutError(d))
	return ctx, func() { detach(); cancel(); abort(nil) }
}

type timeoutError time.Duration

func (e timeoutError) Error() string { return "timed out after " + time.Duration(e).String() }
func (timeoutError) Unwrap() error   { return context.DeadlineExceeded }

// clip returns text that any database and model API takes, cut to about limit bytes.
func clip(text string, limit int) string {
	if len(text) > limit {
		end := limit
		for end > limit-utf8.UTFMax && !utf8.RuneStart(text[end]) {
			end--
		}
		text = fmt.Sprintf("%s\n[cut: only the first %d bytes are shown]", text[:end], end)
	}
	return strings.ReplaceAll(strings.ToValidUTF8(text, "?"), "\x00", "?")
}
