package files

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// Where projects keep their keys. The patterns are in lower case.
const (
	secretFolders = `.ssh .aws .kube .docker .gnupg secrets .secrets`
	secretFiles   = `.env .env.* .env_* .env-* *.env .envrc .dev.vars .netrc .npmrc .pypirc .pgpass .my.cnf .git-credentials .htpasswd
		credentials credentials.json credentials.y*ml credentials.toml .secrets secrets.json secrets.y*ml secrets.toml
		kubeconfig *.kubeconfig *.tfvars *.tfstate *.tfstate.backup
		id_rsa id_dsa id_ecdsa id_ed25519 *.pem *.key *.p12 *.pfx`
	sampleFiles = `*.example *.sample *.template *.dist`
)

// LooksSecret reports whether path, by its name alone, is that of a file of keys or passwords.
func LooksSecret(path string) bool {
	parts := strings.Split(strings.ToLower(filepath.Clean(path)), "/")
	folders, name := parts[:len(parts)-1], parts[len(parts)-1]
	return matches(secretFiles, name) && !matches(sampleFiles, name) ||
		slices.ContainsFunc(folders, func(folder string) bool { return matches(secretFolders, folder) }) ||
		name == "config" && slices.Contains(folders, ".git") // a remote's URL may hold a token
}

// NamesSecret reports whether a word of a script or a program, taken as a path, [LooksSecret].
func NamesSecret(script string) bool {
	apart := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("\"'`<>|&;()=,:", r) }
	return slices.ContainsFunc(strings.FieldsFunc(script, apart), LooksSecret)
}

func matches(patterns, name string) bool {
	return slices.ContainsFunc(strings.Fields(patterns), func(pattern string) bool {
		matched, _ := filepath.Match(pattern, name) // the patterns are valid
		return matched
	})
}
