package config

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"gateway/config/secret"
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

// isSecretFile tells a credential from a piece of script, by its folder or its name.
func (l *loader) isSecretFile(path string) bool {
	dir := filepath.Dir(path)
	return dir == "/run/secrets" || dir == filepath.Clean(l.vars.get("CREDENTIALS_DIRECTORY")) ||
		looksSecret(strings.ReplaceAll(strings.TrimSuffix(filepath.Base(path), ".txt"), ".", "_"))
}

func (v *Value) holdsSecret() bool { return v.key.kind == kindSecret || v.key.kind == kindSecrets }

// looksSecret judges by how a name ends: DB_PASS, PGPASSWORD and TOKEN_2 do, and MONKEY does not.
func looksSecret(name string) bool {
	name = "_" + strings.ReplaceAll(strings.ToUpper(strings.TrimRight(name, digits+"_-")), "-", "_")
	endings := []string{"TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY", "AUTHORIZATION", "_KEY", "_PASS", "_PAT"}
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// addVariable keeps a variable's value secret if its name says so, and otherwise any password in it.
func (l *loader) addVariable(name, value string) {
	if looksSecret(name) {
		l.addSecret(value)
	} else if u, err := url.Parse(value); err == nil && u.Host != "" {
		l.addURL(u)
	}
}

// addURL keeps secret the password in u, and what its query holds of the kind.
func (l *loader) addURL(u *url.URL) {
	password, _ := u.User.Password()
	l.addSecret(password)
	for name, values := range u.Query() {
		if looksSecret(name) {
			l.addSecret(values[0])
		}
	}
}

// listSecrets sets [Config.Secrets] and each [Command.Shown], once all else is read.
func (l *loader) listSecrets(cfg *Config) {
	for _, name := range secretVariables {
		l.addSecret(l.vars.get(name))
	}
	for _, value := range unique(l.secrets) {
		cfg.Secrets = append(cfg.Secrets, secret.New(value))
	}
	masker := sync.OnceValue(func() *secret.Masker { return secret.NewMasker(slices.Concat(cfg.Secrets, l.unshown)...) })
	for _, ch := range append(slices.Clone(cfg.Channels), cfg.Terminal) {
		for i := range ch.Commands {
			ch.Commands[i].Shown = masker().Mask(ch.Commands[i].Run)
		}
	}
}
