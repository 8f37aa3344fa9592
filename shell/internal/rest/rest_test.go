package rest

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"
)

// answers is a transport that gives these statuses in turn, each with a Retry-After of 4 s.
type answers []int

func (a *answers) RoundTrip(*http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	w.Header().Set("Retry-After", "4")
	w.Header().Set("Location", "http://elsewhere.example.com")
	w.WriteHeader((*a)[0])
	*a = (*a)[1:]
	return w.Result(), nil
}

func TestWhichRequestsAreRepeated(t *testing.T) {
	for _, tt := range []struct {
		method  string
		answers answers
		status  int
		atLeast time.Duration
	}{
		{http.MethodPost, answers{429, 429, 200}, 0, 8 * time.Second},
		{http.MethodPost, answers{503}, 503, 0},
		{http.MethodGet, answers{503, 200}, 0, 0},
		{http.MethodGet, answers{503, 503, 503}, 503, 0},
		{http.MethodGet, answers{401}, 401, 0},
		{http.MethodPost, answers{307}, 307, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			began, api := time.Now(), API{URL: "http://example.com", Transport: &tt.answers}
			err := api.Do(t.Context(), tt.method, "/", nil, nil)
			if Status(err) != tt.status || len(tt.answers) > 0 || time.Since(began) < tt.atLeast {
				t.Errorf("%+v: %v after %s", tt, err, time.Since(began))
			}
		})
	}
}
