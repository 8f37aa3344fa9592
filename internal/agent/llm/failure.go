package llm

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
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

// isTemporary reports whether the same request may succeed in a moment.
func (k kind) isTemporary() bool {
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

func (f *failure) guessKind() kind {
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

func errUnfinished() error {
	return &failure{kind: unfinished, message: "the answer broke off before its end"}
}

func errNoRoom() error {
	return &failure{kind: contextFull, message: "no room was left for the answer"}
}
