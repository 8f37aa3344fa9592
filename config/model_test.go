package config

import (
	"fmt"
	"testing"
)

func TestAFallbackInheritsTheSettingsThatSuitIt(t *testing.T) {
	isolate(t)
	cfg := loadText(t, `
agent: {api: Responses, reasoning_effort: none, max_tokens: "900", base_url: "https://example.com/openai?api-version=1"}
agents:
  a:
    fallback_models:
      - same-place
      - {model: elsewhere, base_url: "https://example.org", reasoning_effort: high}
      - {model: anthropic/c, max_tokens: 50}
  b: {model: ollama/qwen3}
`)
	var got []string
	for _, a := range cfg.Agents {
		for _, m := range a.Models {
			got = append(got, fmt.Sprintf("%s %s %s %d", m.Name, m.API, m.ReasoningEffort, m.MaxTokens))
		}
	}
	equal(t, got, []string{
		DefaultModel + " responses none 900", "same-place responses none 900", "elsewhere  high 900", "c  none 50", "qwen3  none 900",
	})
}
