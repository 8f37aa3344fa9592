package config

import "testing"

func TestAnAddressInPraisonAIsVariablesGetsOnlyItsOwnKey(t *testing.T) {
	const theirs = "https://models.example.com/v1"
	for name, tt := range map[string]struct{ config, variable, want string }{
		"its own key":          {config: "{}", want: theirs},
		"the same key":         {config: "{}", variable: "their-key-1234", want: theirs},
		"a key of the process": {config: "{}", variable: "our-key-123456"},
		"a key of the config":  {config: "agent: {api_key: our-key-123456}"},
	} {
		t.Run(name, func(t *testing.T) {
			isolate(t)
			write(t, inHome(".praisonai/.env"), "OPENAI_API_KEY=their-key-1234\nOPENAI_BASE_URL="+theirs+"\n")
			write(t, "gateway.yaml", tt.config)
			if tt.variable != "" {
				t.Setenv("OPENAI_API_KEY", tt.variable)
			}
			equal(t, mustLoad(t, Options{}).Agents[0].Models[0].BaseURL, tt.want)
		})
	}
}
