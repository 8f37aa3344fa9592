// Package rest calls the JSON APIs of Docker and the cloud vendors.
//
// Start at [API]. A request is repeated only where that can do no harm.
package rest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"gateway/config/secret"

	"github.com/cenkalti/backoff/v5"
)

const (
	attemptTimeout = 90 * time.Second
	retryBudget    = 2 * time.Minute
	maxFailures    = 3
	maxAnswer      = 8 << 20
)

// API is a service that speaks JSON over HTTP.
type API struct {
	Name      string // as errors call it
	URL       string
	Header    http.Header
	Key       secret.Value // kept out of errors
	KeyName   string       // the variable that holds Key
	Transport http.RoundTripper
}

// StatusError is an answer that is not a success.
type StatusError struct {
	Status  int
	Message string
	wait    time.Duration
}

func (e *StatusError) Error() string { return e.Message }

// Status returns the HTTP status behind err, or zero.
func Status(err error) int {
	if e, ok := errors.AsType[*StatusError](err); ok {
		return e.Status
	}
	return 0
}

// IgnoreNotFound returns err, unless it is a 404.
func IgnoreNotFound(err error) error {
	if Status(err) == http.StatusNotFound {
		return nil
	}
	return err
}

// Refused reports whether err shows that a request had no effect.
func Refused(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Op == "dial"
	}
	status := Status(err)
	return status >= 400 && status < 500 && status != http.StatusRequestTimeout
}

// Do sends in and decodes the answer into out; either may be nil. It waits out
// rate limits, and repeats a GET or DELETE that fails in passing.
func (a *API) Do(ctx context.Context, method, path string, in, out any) error {
	return a.do(ctx, method == http.MethodGet || method == http.MethodDelete, method, path, in, out)
}

// Poke is a POST that does no harm when repeated, and whose answer says nothing.
func (a *API) Poke(ctx context.Context, path string, in any) error {
	return a.do(ctx, true, http.MethodPost, path, in, nil)
}

// Delete removes what is at path, if anything. It waits out a conflict, which
// means that the thing is still being made, or is being removed already.
func (a *API) Delete(ctx context.Context, path string) error {
	return Await(ctx, a.Name+" to allow the removal", func() (bool, error) {
		err := a.Do(ctx, http.MethodDelete, path, nil, nil)
		if Status(err) == http.StatusConflict {
			return false, nil
		}
		return true, IgnoreNotFound(err)
	})
}

func (a *API) do(ctx context.Context, repeatable bool, method, path string, in, out any) error {
	var body []byte
	if in != nil {
		var err error
		if body, err = json.Marshal(in); err != nil {
			return err
		}
	}
	return Retry(ctx, repeatable, func() error {
		ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
		defer cancel()
		answer, err := a.Send(ctx, method, path, "application/json", bytes.NewReader(body))
		if err != nil {
			return err
		}
		defer answer.Close()
		data, err := io.ReadAll(io.LimitReader(answer, maxAnswer))
		if err == nil && out != nil {
			err = json.Unmarshal(data, out)
		}
		if err != nil {
			return fmt.Errorf("cannot read the answer of %s: %w", a.Name, err)
		}
		return nil
	})
}

// Stream posts body and returns the answer as it comes, for as long as ctx lasts.
func (a *API) Stream(ctx context.Context, path, contentType string, body []byte) (answer io.ReadCloser, err error) {
	err = Retry(ctx, false, func() error {
		answer, err = a.Send(ctx, http.MethodPost, path, contentType, bytes.NewReader(body))
		return err
	})
	return answer, err
}

// Retry calls attempt again after a rate limit and, if it is repeatable, after a failure that may pass.
func Retry(ctx context.Context, repeatable bool, attempt func() error) error {
	var last error
	failures := 0
	_, _ = backoff.Retry(ctx, func() (none struct{}, _ error) { // the caller gets the attempt's own error
		last = attempt()
		if e, ok := errors.AsType[*StatusError](last); ok && e.Status == http.StatusTooManyRequests {
			if e.wait > 0 {
				return none, &backoff.RetryAfterError{Duration: e.wait}
			}
		} else if failures++; !repeatable || Refused(last) || failures == maxFailures {
			return none, nil
		}
		return none, last
	}, pauses(200*time.Millisecond, time.Minute), backoff.WithMaxElapsedTime(retryBudget))
	return last
}

var errNotYet = errors.New("not yet")

// Await asks, less and less often, until something is done or has failed.
func Await(ctx context.Context, what string, done func() (bool, error)) error {
	failure, err := backoff.Retry(ctx, func() (failure, again error) {
		if ok, err := done(); ok || err != nil {
			return err, nil
		}
		return nil, errNotYet
	}, pauses(100*time.Millisecond, 2*time.Second), backoff.WithMaxElapsedTime(0))
	if err != nil {
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
	return failure
}

func pauses(first, longest time.Duration) backoff.RetryOption {
	b := backoff.NewExponentialBackOff()
	b.InitialInterval, b.MaxInterval = first, longest
	return backoff.WithBackOff(b)
}

// Send makes one request, and returns the body of a successful answer.
func (a *API) Send(ctx context.Context, method, path, contentType string, body io.Reader) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(a.URL, "/")+path, body)
	if err != nil {
		return nil, fmt.Errorf("the address of %s is not valid: %w", a.Name, err)
	}
	maps.Copy(req.Header, a.Header)
	req.Header.Set("Content-Type", contentType)
	client := http.Client{
		Transport: a.Transport,
		// A redirect would carry the key to another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	resp, err := client.Do(req)
	if err != nil {
		if u, ok := errors.AsType[*url.Error](err); ok {
			err = u.Err
		}
		return nil, fmt.Errorf("cannot reach %s: %w", a.Name, err)
	}
	if resp.StatusCode < http.StatusMultipleChoices {
		return resp.Body, nil
	}
	defer resp.Body.Close()
	return nil, a.statusError(resp)
}

func (a *API) statusError(resp *http.Response) error {
	data, _ := io.ReadAll(io.LimitReader(resp.Body, 4<<10)) // the status stands without it
	var said struct{ Message, Error string }
	if json.Unmarshal(data, &said) != nil {
		said.Message = string(bytes.TrimSpace(data))
	}
	var masker secret.Masker
	masker.Add(a.Key)
	text := masker.Mask(cmp.Or(said.Message, said.Error, http.StatusText(resp.StatusCode)))
	e := &StatusError{Status: resp.StatusCode, Message: fmt.Sprintf("%s answered %d: %.500s", a.Name, resp.StatusCode, text)}
	if a.KeyName != "" && (e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden) {
		e.Message += "; check " + a.KeyName
	}
	if seconds, err := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 31); err == nil {
		e.wait = time.Duration(seconds) * time.Second
	}
	return e
}
