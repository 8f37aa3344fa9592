package channels

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"time"

	"gateway/config"
)

// The time allowed for one request, with its body.
const (
	CallTimeout     = 30 * time.Second
	TransferTimeout = 5 * time.Minute // uploads, downloads and long polls
)

// NewHTTPClient returns a client that gives up on a request after timeout.
func NewHTTPClient(timeout time.Duration) *http.Client {
	return &http.Client{Timeout: timeout, Transport: NewTransport()}
}

// NewTransport returns a transport that uses the operator's proxy, and keeps
// enough connections open for a burst of parallel sends.
func NewTransport() *http.Transport {
	return &http.Transport{
		Proxy:               config.Proxy,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     90 * time.Second,
		ForceAttemptHTTP2:   true,
		// Without pings, every new request would join a connection that has silently died.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 20 * time.Second, PingTimeout: 10 * time.Second},
	}
}

// WithoutURL returns the cause of an HTTP client's error. The error itself
// quotes the address, which may hold a token.
func WithoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

// StatusError classifies err by the HTTP status and Retry-After header that
// came with it: the client's own mistakes are final. The header may be nil.
func StatusError(err error, status int, header http.Header) *Error {
	return &Error{
		Err:          err,
		Final:        status/100 == 4 && status != http.StatusRequestTimeout && status != http.StatusTooManyRequests,
		Unauthorized: status == http.StatusUnauthorized,
		RetryAfter:   PauseIn(header),
	}
}

// Fetch opens the body at address, for a [Downloader]. Its errors leave the address out.
func Fetch(ctx context.Context, client *http.Client, address string, header http.Header) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, WithoutURL(err)
	}
	maps.Copy(req.Header, header)
	resp, err := client.Do(req)
	if err != nil {
		return nil, WithoutURL(err)
	}
	if resp.StatusCode != http.StatusOK {
		_ = resp.Body.Close()
		return nil, StatusError(fmt.Errorf("HTTP %d", resp.StatusCode), resp.StatusCode, resp.Header)
	}
	return resp.Body, nil
}

// ProxyError describes an answer that did not come from the platform's API.
// It says nothing about the next attempt, unless the request was too large.
func ProxyError(status int, header http.Header) *Error {
	failure := StatusError(fmt.Errorf("HTTP %d, and not from the platform's API", status), status, header)
	failure.Final = status == http.StatusRequestEntityTooLarge
	return failure
}
