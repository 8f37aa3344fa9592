package config

import (
	"cmp"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"gateway/config/secret"
)

// addSecret keeps value secret. Its name and place are for a warning.
func (l *loader) addSecret(value, name string, pos Pos) {
	// Ollama's own docs have people write its name where a key is required.
	if value = strings.TrimSpace(value); value == "" || value == string(Ollama) {
		return
	}
	// A value is met again wherever it is used, but is changed where it is first defined.
	if (!l.secrets[value] || filepath.Base(pos.File) == EnvFileName) && looksOrdinary(value) {
		l.ordinary.Warnf(pos, "%s looks like an ordinary word, number or path, and commands that hold it are refused; "+
			"use a long random value, or rename a variable that holds no secret", name)
	}
	l.secrets[value] = true
}

// looksOrdinary reports whether a value that is masked is likely to occur in commands by chance:
// a word with a few digits after it, a short number, or a path.
func looksOrdinary(value string) bool {
	word := strings.TrimRight(value, digits+"!")
	switch {
	case len(value) < secret.MinLength:
		return false
	case word == "":
		return len(value) <= 8
	case value[0] == '/' || strings.HasPrefix(value, "~/"):
		return onlyOf(value, lower+digits+"/~._-")
	}
	oneCase := onlyOf(word, upper) || onlyOf(word[:1], lower+upper) && onlyOf(word[1:], lower)
	return oneCase && len(word) <= 14 && len(value)-len(word) <= 5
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

// SecretVariables returns the values of all variables with a secret's name, for whoever can read any variable.
func (c *Config) SecretVariables() (values []secret.Value) {
	for name, value := range c.Environ() {
		if looksSecret(name) {
			values = append(values, secret.New(value))
		}
	}
	return values
}

// looksSecret judges by how a name ends: DB_PASS, PGPASSWORD and TOKEN_2 do, and MONKEY does not.
func looksSecret(name string) bool {
	name = "_" + strings.ReplaceAll(strings.ToUpper(strings.TrimRight(name, digits+"_-")), "-", "_")
	endings := []string{"TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY", "AUTHORIZATION", "_KEY", "_PASS", "_PAT"}
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// addVariable keeps a variable's value secret if its name says so, and otherwise any password in it.
func (l *loader) addVariable(name, value string, pos Pos) {
	if looksSecret(name) {
		l.addSecret(value, "the value of "+name, pos)
	} else if u, err := url.Parse(value); err == nil && u.Host != "" {
		l.addURL(u, name, pos)
	}
}

// addURL keeps secret the password in u, and what its query holds of the kind.
func (l *loader) addURL(u *url.URL, name string, pos Pos) {
	password, _ := u.User.Password()
	l.addSecret(password, "the credential in "+name, pos)
	for parameter, values := range u.Query() {
		if looksSecret(parameter) {
			l.addSecret(values[0], "the credential in "+name, pos)
		}
	}
}

// secretValues returns the secrets that have been met so far, sorted.
func (l *loader) secretValues() (values []secret.Value) {
	for _, value := range slices.Sorted(maps.Keys(l.secrets)) {
		values = append(values, secret.New(value))
	}
	return values
}

// listSecrets sets [Config.Secrets] and each [Command.Shown], once all else is read.
func (l *loader) listSecrets(cfg *Config) {
	for _, name := range secretVariables {
		l.addSecret(l.vars.get(name), "the value of "+name, Pos{File: "$" + name})
	}
	cfg.Secrets, cfg.inScripts = l.secretValues(), l.inScripts
	masker := sync.OnceValue(func() *secret.Masker { return secret.NewMasker(slices.Concat(cfg.Secrets, l.inScripts)...) })
	for _, ch := range append(slices.Clone(cfg.Channels), cfg.Terminal) {
		for i := range ch.Commands {
			ch.Commands[i].Shown = cmp.Or(masker().Mask(ch.Commands[i].Run), "# the command of this name in each server's own file")
		}
	}
}
