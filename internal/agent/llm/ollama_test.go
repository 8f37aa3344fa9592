package llm_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"gateway/config"
	"gateway/internal/agent/llm"
)

func TestWhatOllamaWouldCutIsTooLong(t *testing.T) {
	t.Parallel()
	prose, numbers := strings.Repeat("some words ", 1000), strings.Repeat("1234567890 ", 1000)
	for name, tt := range map[string]struct {
		text           string
		loaded, listed bool
		tooLong        bool
		completions    int32
	}{
		"prose that fits":               {prose, true, true, false, 1},
		"as many bytes of numbers":      {numbers, true, true, true, 0},
		"a model that this call loads":  {numbers, false, true, true, 1},
		"a proxy that has no such list": {numbers, true, false, false, 1},
	} {
		t.Run(name, func(t *testing.T) {
			var completions atomic.Int32
			mux := http.NewServeMux()
			mux.HandleFunc("POST /v1/chat/completions", func(w http.ResponseWriter, _ *http.Request) {
				completions.Add(1)
				fmt.Fprint(w, `{"choices": [{"message": {"content": "hi"}, "finish_reason": "stop"}]}`)
			})
			mux.HandleFunc("GET /api/ps", func(w http.ResponseWriter, r *http.Request) {
				switch {
				case !tt.listed:
					http.NotFound(w, r)
				case tt.loaded || completions.Load() > 0:
					fmt.Fprint(w, `{"models": [{"name": "m1:8b", "context_length": 99999}, {"name": "m1:latest", "context_length": 4096}]}`)
				}
			})
			server := httptest.NewServer(mux)
			defer server.Close()
			m := mode{provider: config.Ollama}
			_, err := newClient(m.model(server.URL)).Complete(t.Context(), m.ask(tt.text))
			refused := errors.Is(err, llm.ErrContextFull) && strings.Contains(err.Error(), "OLLAMA_CONTEXT_LENGTH")
			if refused != tt.tooLong || !refused && err != nil || completions.Load() != tt.completions {
				t.Errorf("got %v after %d completions", err, completions.Load())
			}
		})
	}
}
