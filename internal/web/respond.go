package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"go.uber.org/zap"

	"gateway/approval"
	"gateway/internal/store"
)

// Error is an answer other than success.
type Error struct {
	Status     int    `json:"-"`
	Message    string `json:"error"`
	RetryAfter int    `json:"retry_after_seconds,omitempty"`
}

func (e *Error) Error() string { return e.Message }

func failure(status int, format string, args ...any) *Error {
	return &Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

// handler either writes an answer, or returns an error before it has written any.
type handler func(http.ResponseWriter, *http.Request) error

// respond gives h that long to answer, and reports its error as JSON.
func (s *Server) respond(limit time.Duration, h handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), limit)
		defer cancel()
		extend(w, limit+requestTimeout)
		if err := h(w, r.WithContext(ctx)); err != nil {
			writeError(w, s.explain(r, err))
		}
	}
}

func (s *Server) json(answer func(*http.Request) (any, error)) http.HandlerFunc {
	return s.respond(requestTimeout, asJSON(answer))
}

func asJSON(answer func(*http.Request) (any, error)) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		v, err := answer(r)
		if err != nil {
			return err
		}
		return writeJSON(w, http.StatusOK, v)
	}
}

// explain gives an error its status, and logs those that are our own fault.
func (s *Server) explain(r *http.Request, err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	_, refused := errors.AsType[approval.Refusal](err)
	status := http.StatusInternalServerError
	switch {
	case errors.Is(err, approval.ErrNoRequest), errors.Is(err, approval.ErrSettled), errors.Is(err, store.ErrNotFound):
		status = http.StatusNotFound
	case refused:
		status = http.StatusConflict
	case errors.Is(err, store.ErrUnavailable), errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		status = http.StatusServiceUnavailable
	default:
		s.Log.Error("a control request failed", zap.String("route", r.Pattern), zap.Error(err))
	}
	return &Error{Status: status, Message: s.Mask.Mask(err.Error())}
}

func writeJSON(w http.ResponseWriter, status int, v any) error {
	body, err := json.Marshal(v)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n')) // a caller that has left needs no answer
	return nil
}

func writeError(w http.ResponseWriter, e *Error) {
	if e.RetryAfter > 0 {
		w.Header().Set("Retry-After", fmt.Sprint(e.RetryAfter))
	}
	_ = writeJSON(w, e.Status, e) // an Error always encodes
}

// decode reads the one JSON object of a request. A misspelt key or a quoted
// boolean is refused, since to guess could approve what was not meant.
func decode[T any](r *http.Request) (v T, err error) {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(&v); err == nil {
		if _, err = decoder.Token(); errors.Is(err, io.EOF) {
			return v, nil
		} else if err == nil {
			err = errors.New("there is more after the first")
		}
	}
	if errors.Is(err, io.EOF) {
		err = errors.New("it is empty")
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return v, errTooLarge
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return v, failure(http.StatusBadRequest, "%s must be a JSON %s, not a %s", wrong.Field, wrong.Type.Kind(), wrong.Value)
	}
	return v, failure(http.StatusBadRequest, "the body must be one JSON object: %.200s", strings.TrimPrefix(err.Error(), "json: "))
}

var errTooLarge = failure(http.StatusRequestEntityTooLarge, "the body is over 4 MiB")

// extend moves the deadline for writing an answer.
func extend(w http.ResponseWriter, d time.Duration) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(d)) // if the connection has gone, the write says so
}
