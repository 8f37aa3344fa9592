package config

import (
	"path/filepath"
	"slices"
	"strings"
)

func (l *loader) addSecret(value string) {
	// Ollama's own docs have people write its name where a key is required.
	if value = strings.TrimSpace(value); value != "" && value != string(Ollama) {
		l.secrets = append(l.secrets, value)
	}
}

// secretVariables are masked whether or not the config uses them.
var secretVariables = []string{
	"OPENAI_API_KEY", "ANTHROPIC_API_KEY", "OLLAMA_API_KEY", "GATEWAY_AUTH_TOKEN", "PRAISONAI_AUTH_TOKEN",
	"E2B_API_KEY", "DAYTONA_API_KEY", "FLY_API_TOKEN", "MODAL_TOKEN_ID", "MODAL_TOKEN_SECRET",
}

// plainVariables are no secret, even when handed to an MCP server.
var plainVariables = []string{"HOME", "PATH", "PWD", "USER", "LANG", "TZ", "TMPDIR"}

func looksSecret(name string) bool {
	words := strings.FieldsFunc(strings.ToUpper(name), func(r rune) bool { return r == '_' || r == '-' })
	return len(words) > 0 && slices.Contains([]string{"TOKEN", "SECRET", "PASSWORD", "KEY", "APIKEY", "AUTHORIZATION"}, words[len(words)-1])
}

// isSecretFile tells a credential from a piece of script, by its folder or its name.
func (l *loader) isSecretFile(path string) bool {
	dir := filepath.Dir(path)
	return dir == "/run/secrets" || dir == filepath.Clean(l.vars.get("CREDENTIALS_DIRECTORY")) ||
		looksSecret(strings.ReplaceAll(strings.TrimSuffix(filepath.Base(path), ".txt"), ".", "_"))
}

func (v *Value) holdsSecret() bool { return v.key.kind == kindSecret || v.key.kind == kindSecrets }

// maskCommands sets each [Command.Shown], once all of cfg's secrets are known.
func maskCommands(cfg *Config) {
	var masker Masker
	masker.Add(cfg.Secrets...)
	for _, ch := range append(slices.Clone(cfg.Channels), cfg.Terminal) {
		for i := range ch.Commands {
			ch.Commands[i].Shown = masker.Mask(ch.Commands[i].Run)
		}
	}
}
