package workflow

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gateway/config"
)

// AgentFiles returns, by name, the files under agents/ in cfg's folders that each define one agent.
func AgentFiles(cfg *config.Config) map[string]string {
	files := map[string]string{}
	for _, folder := range cfg.Folders() {
		entries, _ := os.ReadDir(filepath.Join(folder, "agents")) // most have none
		for _, entry := range entries {
			path, ext := filepath.Join(folder, "agents", entry.Name()), filepath.Ext(entry.Name())
			name := strings.TrimSuffix(entry.Name(), ext)
			// The text goes to the model, so a checkout's link may not lead out of the checkout.
			contained := slices.Contains(cfg.Homes, folder) || config.Within(config.Resolve(filepath.Dir(folder)), config.Resolve(path))
			if files[name] == "" && contained && slices.Contains([]string{".md", ".yaml", ".yml"}, ext) {
				files[name] = path
			}
		}
	}
	return files
}

// LoadAgent reads one of [AgentFiles]: a role's keys, or Markdown instructions with those keys as its front matter.
// The Agent is nil if any finding is an error.
func LoadAgent(path, name string) (*Agent, config.Findings) {
	var findings config.Findings
	keys, err := config.ReadFile(path)
	if err != nil {
		findings.Errorf(config.Pos{File: path}, "%v", err)
	} else if len(bytes.TrimSpace(keys)) == 0 { // as while it is being saved, when a mode would be lost
		findings.Errorf(config.Pos{File: path, Line: 1, Col: 1}, "the file is empty; write the agent's instructions in it")
	}
	var body []byte
	if filepath.Ext(path) == ".md" {
		var closed bool
		if keys, body, closed = config.CutFrontMatter(keys); !closed {
			findings.Errorf(config.Pos{File: path, Line: 1, Col: 1}, "the front matter is never closed; end it with a line of ---")
		} else if len(keys) == 0 && hasStrayFrontMatter(body) {
			findings.Errorf(config.Pos{File: path, Line: 1, Col: 1}, "the front matter would be read as instructions; "+
				"put it at the very top, between two lines of just ---")
		}
	}
	v := config.ParseYAML(path, keys, &findings)
	a := reader{&findings}.readAgent(v, name, func(v *config.Value) string { return strings.TrimSpace(text(v)) }, "mode")
	a.Instructions = strings.TrimSpace(a.Instructions + "\n\n" + strings.TrimSpace(string(body)))
	if mode := v.Get("mode"); mode.Given() {
		a.ReadOnly = slices.Contains([]string{"read-only", "plan", "review"}, mode.Enum("build", "full", "read-only", "plan", "review"))
	}
	if findings = findings.Sorted(); findings.Err() != nil {
		return nil, findings
	}
	return &a, findings
}

// hasStrayFrontMatter reports whether an agent's keys follow a line of dashes near the top of its text. That happens
// under a title, in a code fence, or when a paste has changed the dashes. Ignoring them would lose `mode: read-only`.
func hasStrayFrontMatter(text []byte) bool {
	return regexp.MustCompile(`\A(.*\n){0,3}[\pZ\t]*(---|[–—]-*)[\pZ\t]*\n(.+\n)*[\pZ\t]*(mode|model|role|tools):`).Match(text)
}
