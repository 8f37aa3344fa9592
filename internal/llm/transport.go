package llm

import (
	"bufio"
	"cmp"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"
)

const (
	maxErrorBody  = 64 << 10
	maxBody       = 8 << 20
	maxStreamBody = 32 << 20 // each token comes in some 250 bytes of framing
	drainTime     = 50 * time.Millisecond
)

// sharedClient outlives reloads, so that their first turns find warm connections.
var sharedClient = sync.OnceValue(func() *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
			TLSHandshakeTimeout: 10 * time.Second,
			ForceAttemptHTTP2:   true,
			// Without pings, every turn would share a connection that a NAT has forgotten.
			HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
			MaxIdleConns:        1024,
			MaxIdleConnsPerHost: 256,
			IdleConnTimeout:     90 * time.Second,
		},
		// A redirect would carry the key and the conversation elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
})

// transport is the HTTP client of both APIs. It turns an HTTP error into a
// [failure] itself, since go-openai drops Retry-After and reads without a bound.
type transport struct{ streams bool }

func (t transport) Do(req *http.Request) (*http.Response, error) {
	resp, err := sharedClient().Do(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode/100 != 2 {
		defer resp.Body.Close()
		said, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody)) // the status is enough
		return nil, refusal(resp, said)
	}
	b := &body{ReadCloser: resp.Body, left: maxBody}
	resp.Body = b
	if t.streams {
		if resp.Body, err = openStream(b); err != nil {
			_ = b.Close()
			return nil, err
		}
	}
	return resp, nil
}

// unstreamed is the whole answer of a server that was asked for a stream. It
// travels as an error, past the stream readers.
type unstreamed []byte

func (unstreamed) Error() string { return "the answer is not a stream" }

// openStream goes by the first byte, since servers mislabel their streams. The
// stream that it returns never gives io.EOF, so only its last event can end it well.
func openStream(b *body) (io.ReadCloser, error) {
	r := bufio.NewReader(b)
	if first, _ := r.Peek(1); string(first) == "{" {
		whole, err := io.ReadAll(r)
		return nil, cmp.Or(err, error(unstreamed(whole)))
	}
	b.left = maxStreamBody
	return struct {
		io.Reader
		io.Closer
	}{io.MultiReader(r, strings.NewReader("\n\n"), brokenOff{}), b}, nil // the last line may lack its end
}

type brokenOff struct{}

func (brokenOff) Read([]byte) (int, error) { return 0, errUnfinished() }

// body bounds a response, and leaves its connection fit for the next request.
type body struct {
	io.ReadCloser
	left  int
	ended bool
}

func (b *body) Read(p []byte) (int, error) {
	if b.left <= 0 {
		b.ended = true
		return 0, &failure{kind: oversized, message: "the answer is too large"}
	}
	n, err := b.ReadCloser.Read(p[:min(len(p), b.left)])
	b.left -= n
	b.ended = err != nil
	return n, err
}

// Close reads the few bytes that follow the last event: a connection is
// reused only when its response was read to the end.
func (b *body) Close() error {
	if !b.ended {
		giveUp := time.AfterFunc(drainTime, func() { _ = b.ReadCloser.Close() })
		_, _ = io.CopyN(io.Discard, b.ReadCloser, 4<<10)
		giveUp.Stop()
	}
	return b.ReadCloser.Close()
}
