package modelsim

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"unicode/utf8"
)

// object is JSON on its way out.
type object map[string]any

func encode(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err) // only this package's own values get here
	}
	return data
}

func send(w http.ResponseWriter, status int, v any) {
	data := encode(v)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(data)))
	w.WriteHeader(status)
	_, _ = w.Write(data)
}

func sendError(w http.ResponseWriter, d dialect, e Error) {
	if e.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.FormatFloat(e.RetryAfter.Seconds(), 'f', -1, 64))
	}
	e.Message = cmp.Or(e.Message, http.StatusText(e.Status))
	send(w, e.Status, d.failure(e))
}

// pass waits at a gate. It ends the handler if the client leaves first.
func pass(ctx context.Context, gate <-chan struct{}) {
	if gate == nil {
		return
	}
	select {
	case <-gate:
	case <-ctx.Done():
		panic(http.ErrAbortHandler)
	}
}

// events writes server-sent events. It flushes only before it waits or ends.
type events struct {
	ctx context.Context
	w   http.ResponseWriter
}

func (e *events) send(name string, data []byte) {
	if name != "" {
		_, _ = fmt.Fprintf(e.w, "event: %s\n", name)
	}
	_, _ = fmt.Fprintf(e.w, "data: %s\n\n", data)
}

// event sends data under a name that is also its type.
func (e *events) event(name string, data object) {
	data["type"] = name
	e.send(name, encode(data))
}

func (e *events) flush() { _ = http.NewResponseController(e.w).Flush() }

func (e *events) pass(gate <-chan struct{}) {
	if gate != nil {
		e.flush()
		pass(e.ctx, gate)
	}
}

// fail ends a stream as b says, under an event of the given name.
func (e *events) fail(b Break, d dialect, name string) {
	if b == ErrorEvent {
		e.send(name, encode(d.failure(Error{Status: 529, Message: "Overloaded"})))
	}
	e.flush()
	if b == DropConnection {
		panic(http.ErrAbortHandler)
	}
}

// halves splits arguments, so that a client has to join them.
func halves(s string) [2]string {
	mid := len(s) / 2
	for mid > 0 && !utf8.RuneStart(s[mid]) {
		mid--
	}
	return [2]string{s[:mid], s[mid:]}
}

// content is a message's content, which is a string or a list of T.
type content[T any] struct {
	text  *string
	parts []T
}

func (c *content[T]) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &c.text)
	}
	return json.Unmarshal(data, &c.parts)
}

// finish picks the reason that a reply ended from an API's three words.
func finish(reply Reply, done, called, cut string) string {
	switch {
	case reply.Finish != "":
		return reply.Finish
	case reply.Truncated:
		return cut
	case len(reply.Calls) > 0:
		return called
	}
	return done
}
