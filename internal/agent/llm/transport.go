package llm

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"gateway/channels"
)

const (
	maxErrorBody  = 64 << 10
	maxBody       = 8 << 20
	maxStreamBody = 32 << 20 // each token comes in some 250 bytes of framing
	drainTime     = 50 * time.Millisecond
)

// sharedClient outlives reloads, so that their first turns find warm connections.
var sharedClient = sync.OnceValue(func() *http.Client {
	transport := channels.NewTransport()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 1024, 256
	// Over HTTP/1 each waiting turn holds both buffers. Events fit in 1 KiB, and large bodies bypass them.
	transport.ReadBufferSize, transport.WriteBufferSize = 1<<10, 1<<10
	return &http.Client{
		Transport: transport,
		// A redirect would carry the key and the conversation elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
})

// A dialect is one API's wire format.
type dialect interface {
	// request returns the body to send.
	request(r Request, a adjustment) any
	readWhole(answer []byte, out *draft) error
	// readStream fails unless the events prove the reply whole.
	readStream(stream io.Reader, out *draft) error
}

// endpoint is where a model is asked, and how.
type endpoint struct {
	dialect
	url    string
	header http.Header
}

func newEndpoint(d dialect, url string) *endpoint {
	return &endpoint{d, url, http.Header{"Content-Type": {"application/json"}}}
}

// attempt asks once, and writes the answer to out.
func (e *endpoint) attempt(ctx context.Context, r Request, a adjustment, out *draft) error {
	answer, err := e.post(ctx, r, a)
	if err != nil {
		return err
	}
	defer answer.Close()
	return e.read(answer, r.OnText != nil, out)
}

// read tells a stream by its first byte, since servers mislabel theirs, and some ignore the wish for one.
func (e *endpoint) read(answer *body, wantStream bool, out *draft) error {
	in := bufio.NewReaderSize(answer, 1) // only to peek; longer reads bypass the buffer
	if first, _ := in.Peek(1); wantStream && string(first) != "{" {
		answer.left = maxStreamBody
		return e.readStream(io.MultiReader(in, strings.NewReader("\n\n")), out) // the last event may lack its end
	}
	whole, err := io.ReadAll(in)
	if err != nil {
		return err
	}
	err = e.readWhole(whole, out)
	if _, garbled := errors.AsType[*json.SyntaxError](err); !garbled {
		return err
	}
	// Only a decoder tells JSON that stops early, or has something after it, from what is none.
	var first json.RawMessage
	switch err := json.NewDecoder(bytes.NewReader(whole)).Decode(&first); {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errUnfinished()
	case err != nil:
		return err
	}
	return e.readWhole(first, out)
}

func (e *endpoint) post(ctx context.Context, r Request, a adjustment) (*body, error) {
	data, err := json.Marshal(e.request(r, a))
	if err != nil {
		return nil, &failure{kind: badRequest, message: err.Error()}
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, nil)
	if err != nil {
		return nil, err
	}
	setBody(req, data, r.Messages)
	req.Header = e.header
	resp, err := sharedClient().Do(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode/100 != 2 {
		defer resp.Body.Close()
		said, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody)) // the status is enough
		return nil, httpFailure(resp, said)
	}
	return &body{ReadCloser: resp.Body, left: maxBody}, nil
}

// body bounds a response, and leaves its connection fit for the next request.
type body struct {
	io.ReadCloser
	left int
	err  error // why it ended, once it has
}

func (b *body) Read(p []byte) (n int, _ error) {
	if b.left <= 0 {
		b.err = &failure{kind: oversized, message: "the answer is too large"}
	} else if b.err == nil {
		n, b.err = b.ReadCloser.Read(p[:min(len(p), b.left)])
		b.left -= n
	}
	return n, b.err
}

// Close reads the few bytes that follow the last event: a connection is
// reused only when its response was read to the end.
func (b *body) Close() error {
	if b.err == nil {
		giveUp := time.AfterFunc(drainTime, func() { _ = b.ReadCloser.Close() })
		_, _ = io.CopyN(io.Discard, b.ReadCloser, 4<<10)
		giveUp.Stop()
	}
	return b.ReadCloser.Close()
}
