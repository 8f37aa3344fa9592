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
	capped
	badCall
	badRequest
	contextFull
)

// passes reports whether the same request may succeed in a moment.
func (k kind) passes() bool {
	return k == unreachable || k == unavailable || k == unfinished || k == rateLimited
}

// blamesModel reports whether other requests are likely to fail too.
func (k kind) blamesModel() bool {
	return !slices.Contains([]kind{oversized, capped, badCall, badRequest, contextFull}, k)
}

func (f *failure) remedy() string {
	if f.kind == badRequest || f.kind == notFound {
		for _, r := range remedies {
			if f.mentions(r.phrases...) {
				return r.remedy
			}
		}
	}
	return f.kind.remedy()
}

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
		return "check the model's name and base_url, and replace a retired model in the agent's `model` or `fallback_models`"
	case untrusted:
		return "check base_url, or name the server's authority in SSL_CERT_FILE"
	case oversized:
		return "ask for less at a time"
	case capped:
		return "raise `max_tokens`, or lower `reasoning_effort`"
	case badCall:
		return "ask again in other words, or set `model` to one that is better at calling tools"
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

// said is an error as a server put it.
type said struct {
	status        int // where the body has one of its own
	code, message string
}

// failure judges what was said under an HTTP status, which is zero for an error in an answer that began well.
func (s said) failure(status int) *failure {
	f := &failure{status: cmp.Or(status, s.status), code: s.code, message: s.message}
	if f.kind = f.judge(); f.status == http.StatusUnauthorized {
		f.kind, f.message = badKey, "the key was refused" // servers quote a part of it
	}
	return f
}

func (f *failure) judge() kind {
	for _, cause := range causes {
		if f.mentions(cause.phrases...) {
			return cause.kind
		}
	}
	switch status := f.status; {
	case status == http.StatusPaymentRequired:
		return noCredit
	case status == http.StatusTooManyRequests:
		return rateLimited
	case status == http.StatusRequestEntityTooLarge || f.mentions(overflows...):
		return contextFull
	case status == http.StatusForbidden:
		return badKey
	case status == http.StatusNotFound || status == http.StatusGone || status == http.StatusMethodNotAllowed || status/100 == 3:
		return notFound
	case status == 0 || status == http.StatusRequestTimeout || status == http.StatusConflict || status >= 500:
		return unavailable
	}
	return badRequest
}

// httpFailure makes a failure of an HTTP error.
func httpFailure(resp *http.Response, body []byte) *failure {
	s := complaint(body)
	if strings.HasPrefix(resp.Header.Get("Content-Type"), "text/html") {
		s.message = http.StatusText(resp.StatusCode)
	}
	s.message = cmp.Or(s.message, string(body))
	f := s.failure(resp.StatusCode)
	f.retryAfter = retryAfter(resp.Header, time.Now())
	return f
}

// complaint reads an error in any of the shapes that servers give it.
func complaint(body []byte) said { return unwrap(body, 6) }

// unwrap follows an error through the lists, objects and strings around it. Whatever does not fit stays empty.
func unwrap(body []byte, depth int) (s said) {
	var text string
	var list []json.RawMessage
	switch {
	case depth == 0 || len(body) == 0:
		return s
	case json.Unmarshal(body, &text) == nil: // a router may quote its provider's whole answer
		s = unwrap([]byte(text), depth-1)
		s.message = cmp.Or(s.message, text)
		return s
	case json.Unmarshal(body, &list) == nil && len(list) > 0 && list[0][0] == '{': // Gemini
		return unwrap(list[0], depth-1)
	}
	var e struct {
		Message, Type string
		Code          json.RawMessage // a string or a number
		StatusCode    int             `json:"status_code"`
		Error         json.RawMessage
		Metadata      struct{ Raw json.RawMessage } // OpenRouter
	}
	_ = json.Unmarshal(body, &e)
	code := strings.Trim(string(e.Code), `"`)
	s = said{cmp.Or(e.StatusCode, statuses[code], statuses[e.Type]), e.Type + " " + code, e.Message}
	if n, _ := strconv.Atoi(code); n >= 400 && n < 600 {
		s.status = n
	}
	if inner := unwrap(e.Error, depth-1); inner.message != "" {
		// Some servers have the status's name as the error, and the cause beside it.
		s = said{cmp.Or(inner.status, s.status), s.code + " " + inner.code, both(inner.message, s.message)}
	}
	raw := unwrap(e.Metadata.Raw, depth-1)
	s.code, s.message = s.code+" "+raw.code, both(s.message, raw.message)
	return s
}

func both(a, b string) string {
	if a == "" || b == "" || a == b {
		return cmp.Or(a, b)
	}
	return a + ": " + b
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

func errNoRoom() error {
	return &failure{kind: contextFull, message: "no room was left for the answer"}
}
