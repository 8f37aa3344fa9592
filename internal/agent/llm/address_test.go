package llm

import (
	"testing"

	"gateway/config"
	"gateway/config/secret"
)

func TestResponsesIsTheDefaultOnOpenAIsOwnHostAlone(t *testing.T) {
	for want, m := range map[string]config.Model{
		"https://api.openai.com/v1/responses":              {Provider: config.OpenAI},
		"https://eu.api.openai.com/v1/responses":           {Provider: config.OpenAI, BaseURL: "https://eu.api.openai.com/v1/"},
		"https://api.openai.com/v1/chat/completions":       {Provider: config.OpenAI, API: config.Chat},
		"https://api.openai.com.example/chat/completions":  {Provider: config.OpenAI, BaseURL: "https://api.openai.com.example"},
		"https://example.com/v1/responses":                 {Provider: config.OpenAI, BaseURL: "https://example.com/v1", API: config.Responses},
		"http://localhost:11434/v1/chat/completions":       {Provider: config.Ollama},
		"https://api.anthropic.com/v1/messages":            {Provider: config.Anthropic, API: config.Responses},
		"https://example.com/anthropic/v1/messages?team=a": {Provider: config.Anthropic, BaseURL: "https://example.com/anthropic?team=a"},
	} {
		m.APIKey = secret.New("a-test-key")
		if got, _, err := locate(m); err != nil || got.String() != want {
			t.Errorf("got %v, %v, want %s", got, err, want)
		}
	}
}
