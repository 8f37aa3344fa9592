package config

import (
	"path/filepath"
	"slices"
	"strings"

	"gateway/config/secret"
)

// maxExpanded bounds all that variables and files add to one config.
const maxExpanded = 16 << 20

// expand replaces ${VAR}, ${VAR:-default}, {env:VAR} and {file:PATH} in a
// single value. What they give is not scanned again.
func (l *loader) expand(v *Value) {
	if isReference(v) {
		rewriteReference(v)
	}
	// An environment file's scripts run elsewhere, where ${HOME} is not ours.
	if v.shape == scalar && (!v.src.environment || v.key.kind != kindScript) {
		v.text = l.expandText(v, v.written, 0)
	}
	if v.key.kind == kindSecrets || v.key.kind == kindTexts && v.text != v.written {
		l.addVariable(v.Key, v.text, v.Pos)
	}
}

// isReference spots {source: env, id: NAME}, {env: NAME} and their like for files.
func isReference(v *Value) bool {
	return v.shape == mapping && (v.Get("source").Present() && v.Get("id").Present() && len(v.children) == 2 ||
		len(v.children) == 1 && (v.Get("env").Present() || v.Get("file").Present()))
}

func rewriteReference(v *Value) {
	from, id := v.children[0].Key, v.children[0]
	if len(v.children) == 2 {
		from, id = v.Get("source").Enum("env", "file"), v.Get("id")
	}
	v.setText("{" + from + ":" + id.Text() + "}")
}

func (l *loader) expandText(v *Value, text string, depth int) string {
	if depth > 4 || l.expanded > maxExpanded || !strings.Contains(text, "{") {
		return text
	}
	var out strings.Builder
	for text != "" {
		open, body, rest := cutReference(text)
		value, ok := "", false
		switch open {
		case "$${":
			value, ok = "${", true
		case "${", "{env:":
			value, ok = l.expandVariable(v, body, depth)
		case "{file:":
			value, ok = l.expandFile(v, body, depth), true
		case unclosed:
			if v.key.kind != kindText && v.key.kind != kindScript {
				v.Errorf("%s has a reference with no closing }; write $${ for a plain ${", v.name())
			}
		}
		if !ok {
			value = text[:len(text)-len(rest)]
		} else if l.expanded += len(value); l.expanded > maxExpanded {
			l.findings.Errorf(Pos{File: v.Pos.File}, "variables and files add more than %d MiB to the config", maxExpanded>>20)
			return ""
		}
		out.WriteString(value)
		text = rest
	}
	return out.String()
}

const unclosed = "{"

// cutReference takes one reference, or else some plain text, off the front of text.
func cutReference(text string) (open, body, rest string) {
	if rest, ok := strings.CutPrefix(text, "$${"); ok {
		return "$${", "", rest
	}
	for _, open := range []string{"${", "{env:", "{file:"} {
		if !strings.HasPrefix(text, open) {
			continue
		}
		depth := 0
		for i, c := range []byte(text) {
			switch c {
			case '{':
				depth++
			case '}':
				if depth--; depth == 0 {
					return open, text[len(open):i], text[i+1:]
				}
			}
		}
		return unclosed, "", ""
	}
	if i := strings.IndexAny(text[1:], "${"); i >= 0 {
		return "", "", text[1+i:]
	}
	return "", "", ""
}

// expandVariable returns false for a reference that is to stay as written.
func (l *loader) expandVariable(v *Value, body string, depth int) (string, bool) {
	name, fallback, hasFallback := strings.Cut(body, ":-")
	name = strings.TrimSpace(name)
	script := v.key.kind == kindScript && depth == 0
	if !IsVariableName(name) {
		if v.key.kind != kindText && !script {
			v.Errorf("%s has a reference that is not ${NAME} or ${NAME:-default}; write $${ for a plain ${", v.name())
		}
		return "", false
	}
	// A model can be told to pass on what is in its prompt, so an untrusted file may not put a variable there.
	prompt := v.key.kind == kindText || v.key.kind == kindSchemas
	if (v.src.environment || prompt) && !l.trusts(v, "a variable of yours") {
		return "", true
	}
	value, set := l.vars.lookup(name)
	switch {
	case value != "":
		l.addVariable(name, value, v.Pos)
		if v.holdsSecret() && depth == 0 && !slices.Contains(plainVariables, name) {
			l.addSecret(value, "the value of "+name, v.Pos)
		}
		if v.key.kind == kindScript && l.vars[name] == value {
			l.inScripts = append(l.inScripts, secret.New(value))
		}
	case script && !set:
		if !hasFallback {
			v.Warnf("$%s is not set, so it is left for the shell; write $%[1]s or $${%[1]s} if that is meant", name)
		}
		return "", false
	case hasFallback:
		value = l.expandText(v, fallback, depth+1)
	case set:
		v.unset = name
		v.Warnf("$%s is empty", name)
	case v.src.found && exists(filepath.Join(v.src.dir, EnvFileName)):
		v.unset = name
		v.Warnf("$%s is not set, and %s is not read beside a file that was only found; %s", name, EnvFileName, v.src.howToTrust())
	default:
		v.unset = name
		v.Warnf("$%s is not set", name)
	}
	return value, true
}

func (l *loader) expandFile(v *Value, body string, depth int) string {
	if !l.trusts(v, "{file:…}") {
		return ""
	}
	name := strings.TrimSpace(l.expandText(v, body, depth+1))
	if v.unset != "" { // such as $CREDENTIALS_DIRECTORY, when linting outside the service
		return ""
	}
	path := l.absolute(v.src.dir, name)
	if dir := l.vars.get("CREDENTIALS_DIRECTORY"); dir != "" && filepath.IsLocal(name) && exists(filepath.Join(dir, name)) {
		path = filepath.Join(dir, name)
	}
	data, err := l.read(path)
	if err != nil {
		v.Errorf("%s: cannot read %s: %v", v.name(), path, cause(err))
	}
	text := strings.TrimRight(string(data), "\n")
	if v.holdsSecret() || v.key.kind == kindScript && l.isSecretFile(path) {
		l.addSecret(text, "the text of "+path, v.Pos)
	}
	return text
}

// IsVariableName reports whether a shell would take name for a variable's.
func IsVariableName(name string) bool {
	return name != "" && (name[0] < '0' || name[0] > '9') && onlyOf(name, lower+upper+digits+"_")
}

const (
	lower  = "abcdefghijklmnopqrstuvwxyz"
	upper  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits = "0123456789"
)

func onlyOf(text, alphabet string) bool { return strings.Trim(text, alphabet) == "" }
