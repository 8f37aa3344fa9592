package workflow

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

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

// either returns the first of the keys that v has.
func either(v *config.Value, keys ...string) *config.Value {
	for _, key := range keys {
		if entry := v.Get(key); entry.Present() {
			return entry
		}
	}
	return v.Get(keys[0])
}

// only refuses the entries of v that are not among keys, which may come from ignore and lack.
func only(v *config.Value, keys ...string) *config.Value {
	return v.Only(slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return key == "" })...)
}

// ignore warns of those of keys that v has, which change nothing here, and
// returns them. The others are never suggested.
func ignore(v *config.Value, keys ...string) (present []string) {
	for _, key := range keys {
		if entry := v.Get(key); entry.Present() {
			entry.Warnf("%s has no counterpart here, and is ignored", key)
			present = append(present, key)
		}
	}
	return present
}

// lack refuses a key that it would be wrong to ignore, and returns it if v has it.
func lack(v *config.Value, key, remedy string) string {
	entry := v.Get(key)
	if !entry.Present() {
		return ""
	}
	entry.Errorf("%s is not supported; %s", key, remedy)
	return key
}

func numbered(noun string, index int) string { return fmt.Sprint(noun, " ", index+1) }

// readAgent reads a role, which may have the given further keys.
func readAgent(v *config.Value, key string, text func(*config.Value) string, further ...string) Agent {
	const inConfig = "set it under agent in the config"
	only(v, slices.Concat(further, ignore(v, "memory", "verbose", "allow_delegation", "reflection", "self_reflect", "knowledge", "cache",
		"max_rpm", "max_execution_time", "function_calling_llm", "planning", "stream", "markdown"),
		[]string{"name", "role", "goal", "backstory", "instructions", "llm", "model", "temperature", "tools", "max_iter", "max_steps",
			lack(v, "base_url", inConfig), lack(v, "api_key", inConfig), lack(v, "approval", "use permissions in the config, or --dangerously-skip-approval")})...)
	a := Agent{Key: key, Tools: toolNames(v.Get("tools"))}
	var lines []string
	for _, part := range [][2]string{{"role", "Your role: "}, {"goal", "Your goal: "}, {"backstory"}, {"instructions"}} {
		if words := text(v.Get(part[0])); words != "" {
			lines = append(lines, part[1]+words)
		}
	}
	a.Instructions = strings.Join(lines, "\n\n")

	model, temperature := either(v, "model", "llm"), v.Get("temperature")
	if model.IsMapping() {
		only(model, "model", "temperature", lack(model, "base_url", inConfig), lack(model, "api_key", inConfig))
		if !temperature.Present() {
			temperature = model.Get("temperature")
		}
		model = model.Get("model")
	}
	a.Model = strings.TrimSpace(model.Text())
	if temperature.Present() {
		a.Temperature = new(temperature.Float(0, 2))
	}
	if limit := either(v, "max_steps", "max_iter"); limit.Present() {
		a.MaxSteps = limit.Int(1, 10_000)
	}
	return a
}

// toolNames drops the empty entry that generated files have for "none".
func toolNames(v *config.Value) []string {
	return slices.DeleteFunc(v.Strings(), func(name string) bool { return strings.TrimSpace(name) == "" })
}
