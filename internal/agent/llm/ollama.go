package llm

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"gateway/config"
)

// Over chat completions, Ollama drops the oldest messages of a request that outgrows the model's context, and
// reports nothing (server/prompt.go in ollama/ollama). So we ask how large that is, and do the refusing.

const (
	ollamaPort = "11434"
	// leastContext is the smallest that Ollama gives by default. A shorter request needs no check.
	leastContext = 2048
	imageTokens  = 768 // as Ollama counts
	psTimeout    = 3 * time.Second
)

// loadedModelsURL returns where an Ollama server lists the models in memory, or "" for any other server.
func loadedModelsURL(c config.Model, completions url.URL) string {
	root, ok := strings.CutSuffix(completions.Path, "/v1/chat/completions")
	if !ok || c.Provider != config.Ollama && completions.Port() != ollamaPort {
		return ""
	}
	completions.Path, completions.RawPath = root+"/api/ps", ""
	return completions.String()
}

// checkFit fails if Ollama would cut r. It can tell only while the model is in memory.
func (m *model) checkFit(ctx context.Context, r Request) error {
	if m.loadedURL == "" {
		return nil
	}
	tokens := estimateTokens(r)
	if tokens <= leastContext {
		return nil
	}
	if size := m.contextSize(ctx); size > 0 && tokens > size {
		return &failure{kind: contextFull, message: fmt.Sprintf(
			"it has about %d tokens, and Ollama takes %d; start Ollama with a higher OLLAMA_CONTEXT_LENGTH", tokens, size)}
	}
	return nil
}

// contextSize returns how many tokens Ollama has loaded the model with, or zero if it does not say.
func (m *model) contextSize(ctx context.Context) int {
	ctx, cancel := context.WithTimeout(ctx, psTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, m.loadedURL, nil)
	if err != nil {
		return 0
	}
	req.Header = m.endpoint.header
	resp, err := sharedClient().Do(req)
	if err != nil {
		return 0
	}
	defer resp.Body.Close()
	var loaded struct {
		Models []struct {
			Name string
			Size int `json:"context_length"`
		}
	}
	_ = json.NewDecoder(io.LimitReader(resp.Body, maxErrorBody)).Decode(&loaded) // a proxy may not pass this route on
	for _, l := range loaded.Models {
		if strings.EqualFold(l.Name, m.settings.Name) || strings.EqualFold(l.Name, m.settings.Name+":latest") {
			return l.Size
		}
	}
	return 0
}

// estimateTokens weighs digits and punctuation above letters, since a command's output is full of them.
func estimateTokens(r Request) int {
	quarters := 0
	count := func(text string) {
		for _, c := range text {
			switch {
			case c >= '0' && c <= '9', c >= 0x2e80: // many tokenisers take digits, and CJK, one by one
				quarters += 4
			case c == ' ', c >= 'a' && c <= 'z', c >= 'A' && c <= 'Z':
				quarters++
			default:
				quarters += 2
			}
		}
	}
	count(r.System)
	for _, t := range r.Tools {
		count(t.Name + t.Description + string(t.Schema))
	}
	for _, m := range r.Messages {
		count(m.Text)
		for _, call := range m.Calls {
			count(call.Name + call.Arguments)
		}
		quarters += 4 * (4 + imageTokens*len(m.Images)) // a template marks each message with about 4 tokens
	}
	return quarters / 4
}
