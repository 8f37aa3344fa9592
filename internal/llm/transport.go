package llm

import (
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

// transport is the HTTP client of both libraries. It turns an HTTP error into
// a [failure] itself, since they drop Retry-After or read without a bound.
type transport struct{}

func (transport) Do(req *http.Request) (*http.Response, error) {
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
	if strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
		b.left = maxStreamBody
	}
	resp.Body = b
	return resp, nil
}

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
	n, err := b.ReadCloser.Read(p)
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
