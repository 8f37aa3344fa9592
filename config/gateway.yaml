
agent: {api: Responses, reasoning_effort: none, max_tokens: "900", base_url: "https://example.com/openai?api-version=1"}
agents:
  a:
    fallback_models:
      - same-place
      - {model: elsewhere, base_url: "https://example.org", reasoning_effort: high}
      - {model: anthropic/c, max_tokens: 50}
  b: {model: ollama/qwen3}
