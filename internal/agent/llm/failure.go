package llm

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"gateway/channels"
)

// failure is why an attempt failed, in terms that all providers share.
type failure struct {
	kind       kind
	status     int
	code       string
	message    string // may hold the key
	retryAfter time.Duration
}

func (f *failure) Error() string { return f.message }

func (f *failure) mentions(phrases ...string) bool {
	said := strings.ToLower(f.code + " " + f.message)
	return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(said, p) })
}

type kind int

const (
	unreachable kind = iota
	unavailable
	unfinished
	rateLimited
	timedOut
	badKey
	noCredit
	notFound
	untrusted
	oversized
	badRequest
	contextFull
)

// passes reports whether the same request may succeed in a moment.
func (k kind) passes() bool {
	return k == unreachable || k == unavailable || k == unfinished || k == rateLimited
}

// blamesModel reports whether other requests are likely to fail too.
func (k kind) blamesModel() bool { return k != badRequest && k != contextFull && k != oversized }

func (k kind) remedy() string {
	switch k {
	case unreachable:
		return "check base_url, and that the server is up and can be reached"
	case rateLimited:
		return "try again later, or raise the account's rate limit"
	case timedOut:
		return "try again, or raise GATEWAY_RUN_SYNC_TIMEOUT"
	case badKey:
		return "check the API key, and that it may use this model"
	case noCredit:
		return "add credit to the account, or raise its spending limit"
	case notFound:
		return "check the model's name and base_url"
	case untrusted:
		return "check base_url, or name the server's authority in SSL_CERT_FILE"
	case oversized:
		return "ask for less at a time"
	case badRequest:
		return "check that the model supports the agent's tools and settings"
	default:
		return "try again later, or add fallback_models"
	}
}

// classify makes a failure of any error from an attempt.
func classify(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	err = channels.WithoutURL(err)
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return &failure{kind: untrusted, message: err.Error()}
	}
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return &failure{kind: notFound, message: "the answer is not JSON"}
	}
	if _, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return &failure{kind: notFound, message: "the answer is not in this API's form"}
	}
	return &failure{kind: unreachable, message: err.Error()}
}

// reported makes a failure of what a server said. The status is zero for an
// error in a stream that began well.
func reported(status int, code, message string) *failure {
	f := &failure{status: status, code: code, message: message}
	switch {
	case status == http.StatusUnauthorized:
		f.kind, f.message = badKey, "the key was refused" // servers quote a part of it
	case status == http.StatusPaymentRequired || f.mentions("insufficient_quota", "credit balance is too low"):
		f.kind = noCredit
	case status == http.StatusTooManyRequests:
		f.kind = rateLimited
	case status == http.StatusRequestEntityTooLarge || f.mentions(
		"context_length_exceeded", "prompt is too long", "input is too long", "maximum context length",
		"context window", "context limit", "context size", "exceeds the context length",
		"maximum number of tokens allowed", "maximum prompt length", "reduce the length of the messages"):
		f.kind = contextFull
	case status == http.StatusForbidden:
		f.kind = badKey
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed || status/100 == 3:
		f.kind = notFound
	case status == 0 || status == http.StatusRequestTimeout || status == http.StatusConflict || status >= 500:
		f.kind = unavailable
	default:
		f.kind = badRequest
	}
	return f
}

// refusal makes a failure of an HTTP error.
func refusal(resp *http.Response, body []byte) *failure {
	code, message := complaint(body)
	if strings.HasPrefix(resp.Header.Get("Content-Type"), "text/html") {
		message = http.StatusText(resp.StatusCode)
	}
	f := reported(resp.StatusCode, code, cmp.Or(message, string(body)))
	f.retryAfter = retryAfter(resp.Header, time.Now())
	return f
}

// complaint reads an error in any of the shapes that servers give it.
func complaint(body []byte) (code, message string) {
	type detail struct {
		Message string          `json:"message"`
		Type    string          `json:"type"`
		Code    json.RawMessage `json:"code"` // a string or a number
	}
	var outer struct {
		detail
		Error json.RawMessage `json:"error"` // a detail or a string
	}
	var inner detail
	var plain string
	// Whatever does not fit stays empty.
	_ = json.Unmarshal(body, &outer)
	_ = json.Unmarshal(outer.Error, &inner)
	_ = json.Unmarshal(outer.Error, &plain)
	return inner.Type + " " + string(inner.Code) + string(outer.Code), cmp.Or(inner.Message, outer.Message, plain)
}

func retryAfter(h http.Header, now time.Time) time.Duration {
	const day = 24 * 60 * 60
	value := h.Get("Retry-After")
	seconds, _ := strconv.ParseFloat(value, 64)
	if ms, err := strconv.ParseFloat(h.Get("Retry-After-Ms"), 64); err == nil {
		seconds = ms / 1000
	} else if at, err := http.ParseTime(value); err == nil {
		seconds = at.Sub(now).Seconds()
	}
	if seconds > 0 {
		return time.Duration(min(seconds, day) * float64(time.Second))
	}
	return 0
}

func errUnfinished() error {
	return &failure{kind: unfinished, message: "the answer broke off before its end"}
}
