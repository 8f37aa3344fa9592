package config

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// EnvFileName is the file beside a config that holds its variables.
const EnvFileName = "gateway.env"

// dotEnvFile, in ~/.praisonai, is where PraisonAI's wizards keep tokens and keys.
const dotEnvFile = ".env"

// readVariables reads the gateway.env beside each trusted source or, if there is none, PraisonAI's file.
func (l *loader) readVariables(sources []*source) {
	ours := false
	for _, src := range slices.Backward(sources) {
		if src.path != "" && !src.found {
			ours = l.readEnvFile(src.dir) || ours
		}
	}
	if ours {
		return
	}
	if path := l.firstOf(inEach(l.homes, dotEnvFile)...); path != "" {
		// The file is another program's, which may take lines and modes that we would not.
		var faults Findings
		l.dotEnv = path
		l.addVariables(path, true, &faults)
		for _, fault := range faults {
			l.findings.Warnf(fault.Pos, "%s", fault.Message)
		}
	}
}

// isForAnotherKey reports, with a warning, that an endpoint comes from PraisonAI's .env while the API key does not.
// Using it would send our key to a server that was set up for another one.
func (l *loader) isForAnotherKey(variable string, p Provider, key string) bool {
	theirs := l.vars[p.KeyVariable()]
	other := l.dotEnv != "" && os.Getenv(variable) == "" && theirs != "" && key != "" && key != theirs
	if other {
		l.findings.Warnf(Pos{File: l.dotEnv}, "%s is not used, since the key in use is not this file's %s; "+
			"to send that key there, set base_url", variable, p.KeyVariable())
	}
	return other
}

// readEnvFile reads the gateway.env in dir, and reports whether there is one.
// A copy that systemd hands over stands in for one that only root can read.
func (l *loader) readEnvFile(dir string) bool {
	path := filepath.Join(dir, EnvFileName)
	credentials := os.Getenv("CREDENTIALS_DIRECTORY")
	handed := credentials != "" && exists(filepath.Join(credentials, EnvFileName))
	if handed {
		l.private = append(l.private, path)
		path = filepath.Join(credentials, EnvFileName)
	}
	present := l.present(path)
	if present {
		l.addVariables(path, !handed, l.findings)
	}
	return present
}

// addVariables adds those of a file's variables that are still unset.
func (l *loader) addVariables(path string, checkMode bool, findings *Findings) {
	data, err := l.read(path)
	if err != nil {
		findings.Errorf(Pos{File: path}, "cannot read the file: %v", cause(err))
	}
	if info, err := os.Stat(path); err == nil && checkMode && info.Mode().Perm()&0o077 != 0 {
		findings.Errorf(Pos{File: path}, "the file holds secrets and is open to other users; run: chmod 600 %s", path)
	}
	values, lines := parseEnvFile(path, string(data), findings)
	for name, value := range values {
		if _, ok := l.vars[name]; !ok {
			l.vars[name] = value
		}
		l.addVariable(name, value, Pos{path, lines[name], 1})
	}
}

func parseEnvFile(path, text string, findings *Findings) (values map[string]string, lines map[string]int) {
	values, lines = map[string]string{}, map[string]int{}
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		name, written, assigns := strings.Cut(strings.TrimPrefix(line, "export "), "=")
		name = strings.TrimSpace(name)
		value, ok := unquote(written)
		if !assigns || !ok || !IsVariableName(name) || strings.Contains(value, "\x00") {
			findings.Errorf(Pos{path, i + 1, 1}, "expected NAME=value, with any quotes closed on the same line; "+
				"put a value that has a backslash in single quotes")
			continue
		}
		if startsWithCurlyQuote(strings.TrimSpace(written)) {
			findings.Warnf(Pos{path, i + 1, 1}, "the curly quote is a part of the value of %s; type a straight one", name)
		}
		values[name], lines[name] = value, i+1
	}
	return values, lines
}

// unquote takes the quotes, and any comment, off a value. Nothing is expanded.
func unquote(written string) (value string, ok bool) {
	var rest string
	switch text := strings.TrimSpace(written); {
	case strings.HasPrefix(text, `"`):
		quoted, err := strconv.QuotedPrefix(text)
		if err != nil {
			return "", false
		}
		value, err = strconv.Unquote(quoted)
		rest, ok = text[len(quoted):], err == nil
	case strings.HasPrefix(text, "'"):
		value, rest, ok = strings.Cut(text[1:], "'")
	default:
		value, _, _ = strings.Cut(written, " #")
		value, _, _ = strings.Cut(value, "\t#")
		return strings.TrimSpace(value), true
	}
	rest = strings.TrimSpace(rest)
	return value, ok && (rest == "" || rest[0] == '#')
}
