package llm

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"

	"gateway/channels"
)

// serverError is an error as a server put it.
type serverError struct {
	status        int // where the body has one of its own
	code, message string
}

// failure judges the error under an HTTP status, which is zero for an error in an answer that began well.
func (s serverError) failure(status int) *failure {
	f := &failure{status: cmp.Or(status, s.status), code: s.code, message: s.message}
	if f.kind = f.guessKind(); f.status == http.StatusUnauthorized {
		f.kind, f.message = badKey, "the key was refused" // servers quote a part of it
	}
	return f
}

// httpFailure makes a failure of an HTTP error.
func httpFailure(resp *http.Response, body []byte) *failure {
	s := readError(body)
	if strings.HasPrefix(resp.Header.Get("Content-Type"), "text/html") {
		s.message = http.StatusText(resp.StatusCode)
	}
	s.message = cmp.Or(s.message, string(body))
	f := s.failure(resp.StatusCode)
	f.retryAfter = retryAfter(resp.Header)
	return f
}

// readError reads an error in any of the shapes that servers give it.
func readError(body []byte) serverError { return unwrap(body, 6) }

// unwrap follows an error through the lists, objects and strings around it. Whatever does not fit stays empty.
func unwrap(body []byte, depth int) (s serverError) {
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
	s = serverError{cmp.Or(e.StatusCode, statuses[code], statuses[e.Type]), e.Type + " " + code, e.Message}
	if n, _ := strconv.Atoi(code); n >= 400 && n < 600 {
		s.status = n
	}
	if inner := unwrap(e.Error, depth-1); inner.message != "" {
		// Some servers have the status's name as the error, and the cause beside it.
		s = serverError{cmp.Or(inner.status, s.status), s.code + " " + inner.code, both(inner.message, s.message)}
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

// retryAfter prefers OpenAI's own header, which is more exact.
func retryAfter(h http.Header) time.Duration {
	if ms, err := strconv.ParseFloat(h.Get("Retry-After-Ms"), 64); err == nil {
		return channels.PauseOf(ms / 1000)
	}
	return channels.PauseIn(h)
}
