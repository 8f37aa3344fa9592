// Package fetch does the work of web_crawl and searxng_search.
//
// Start at [New]. No request reaches this machine or a private network unless
// the operator has allowed it. Results and errors are written for a model to read.
package fetch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"
)

const (
	maxBody      = 2 << 20 // after decompression
	maxRedirects = 10
	fetchTimeout = 30 * time.Second
)

// Options say what the tools may reach.
type Options struct {
	AllowLocal   bool     // lifts the address guard
	SearXNGHosts []string // further names under which SearXNG may be on loopback
	MaxResult    int      // in bytes
}

// Client serves both tools. It is safe for concurrent use.
type Client struct {
	crawler, searcher *http.Client
	maxResult         int
}

// New returns a Client.
func New(o Options) *Client {
	return newClient(o, network{net.DefaultResolver.LookupNetIP, (&net.Dialer{Timeout: dialTimeout}).DialContext})
}

func newClient(o Options, n network) *Client {
	loopback := slices.Concat([]string{"localhost", "127.0.0.1", "::1"}, o.SearXNGHosts)
	return &Client{
		crawler:   guarded(guard{n, o.AllowLocal, nil}, func(*url.URL) error { return nil }),
		searcher:  guarded(guard{n, o.AllowLocal, loopback}, requireSearch),
		maxResult: o.MaxResult,
	}
}

func guarded(g guard, mayFollow func(*url.URL) error) *http.Client {
	return &http.Client{
		Timeout: fetchTimeout,
		// No proxy, as that would connect where the guard cannot see.
		Transport: trailed{&http.Transport{
			DialContext: g.connect, DisableKeepAlives: true, ForceAttemptHTTP2: true, MaxResponseHeaderBytes: 256 << 10,
		}},
		CheckRedirect: func(r *http.Request, via []*http.Request) error {
			if len(via) > maxRedirects {
				return fmt.Errorf("more than %d redirects", maxRedirects)
			}
			return mayFollow(r.URL)
		},
	}
}

func parseURL(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, errors.New("not a web address; give a full one that starts with http:// or https://")
	}
	return u, nil
}

// document is the start of a response.
type document struct {
	url         *url.URL // after redirects
	contentType string
	body        []byte
	partial     bool
}

type statusError int

func (e statusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", int(e), http.StatusText(int(e)))
}

func get(ctx context.Context, client *http.Client, u *url.URL) (document, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return document{}, err
	}
	request.Header.Set("User-Agent", "Mozilla/5.0 (compatible; gateway)")
	response, err := client.Do(request)
	if err != nil {
		return document{}, errors.Unwrap(err) // the caller knows the URL
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return document{}, statusError(response.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBody+1))
	return document{response.Request.URL, response.Header.Get("Content-Type"), body, len(body) > maxBody}, err
}

// jsonLine encodes a struct of strings, leaving <, > and & readable.
func jsonLine(v any) []byte {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // strings always encode
	return line.Bytes()
}
