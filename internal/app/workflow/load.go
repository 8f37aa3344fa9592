package workflow

import (
	"fmt"
	"path/filepath"
	"slices"

	"gateway/config"
)

func newPlan(path string, findings *config.Findings) *Plan {
	dir, err := realPath(filepath.Dir(path))
	if err != nil {
		findings.Errorf(config.Pos{File: path}, "cannot tell the file's folder: %v", err)
	}
	return &Plan{Dir: dir, values: values{}}
}

// addAgent refuses a key that is taken, as a step could then get the wrong agent.
func (p *Plan) addAgent(v *config.Value, a Agent) {
	if slices.ContainsFunc(p.Agents, func(known Agent) bool { return known.Key == a.Key }) {
		v.Errorf("there is already an agent named %q; rename one", a.Key)
	}
	p.Agents = append(p.Agents, a)
}

// loaded returns p, unless a finding is an error.
func loaded(p *Plan, findings config.Findings) (*Plan, config.Findings) {
	if findings = findings.Sorted(); findings.Err() != nil {
		return nil, findings
	}
	return p, findings
}

// readMapping reads a file that must hold a mapping, and returns nil if it does not.
func readMapping(path string, findings *config.Findings) *config.Value {
	root := config.ReadYAML(path, findings)
	if root.IsMapping() {
		return root
	}
	if findings.Err() == nil {
		findings.Errorf(config.Pos{File: path, Line: 1, Col: 1}, "the file must hold keys with values, such as roles: or steps:")
	}
	return nil
}

// either returns the first of the keys that v gives a value.
func either(v *config.Value, keys ...string) *config.Value {
	for _, key := range keys {
		if entry := v.Get(key); entry.Given() {
			return entry
		}
	}
	return v.Get(keys[0])
}

// present returns those of keys that v has. Passed to Only, they are let through and never suggested.
func present(v *config.Value, keys ...string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !v.Get(key).Present() })
}

// reader reports PraisonAI's keys that have no counterpart. One that is blank or false asks for nothing, and passes.
type reader struct{ findings *config.Findings }

// ignore warns of keys that change nothing here, and returns those that are [present].
func (r reader) ignore(v *config.Value, keys ...string) []string {
	for _, key := range keys {
		if entry := v.Get(key); entry.AsksForSomething() {
			r.findings.Warnf(entry.KeyPos(), "%s has no counterpart here, and is ignored", key)
		}
	}
	return present(v, keys...)
}

// lack refuses keys that it would be wrong to ignore, and returns those that are [present].
func (r reader) lack(v *config.Value, remedy string, keys ...string) []string {
	for _, key := range keys {
		if entry := v.Get(key); entry.AsksForSomething() {
			r.findings.Errorf(entry.KeyPos(), "%s is not supported; %s", key, remedy)
		}
	}
	return present(v, keys...)
}

func numbered(noun string, index int) string { return fmt.Sprint(noun, " ", index+1) }
