package workflow

import (
	"cmp"
	"slices"
	"strings"

	"gateway/config"
)

// IsJob reports whether a file is for [LoadJob], and so may run commands. Any other is for [LoadAgents].
func IsJob(path string) bool {
	return config.ReadYAML(path, &config.Findings{}).Get("type").Present()
}

// LoadJob reads a job or hybrid workflow. Arguments set its flags (--name) and
// its vars (name=value), and variables are what env.NAME reads. The Plan is nil if any finding is an error.
func LoadJob(path string, arguments []string, variables map[string]string) (*Plan, config.Findings) {
	var findings config.Findings
	root := readMapping(path, &findings)
	if root == nil {
		return nil, findings
	}
	if !root.Get("type").Present() {
		root.Errorf("a workflow with commands needs type: job or type: hybrid")
		return nil, findings
	}
	root.Get("type").Enum("job", "hybrid")
	j := &job{reader: reader{&findings}, plan: newPlan(path, &findings)}
	root.Only(append(j.lack(root, "write each as a step", "actions"), "type", "name", "description", "vars", "flags", "agents", "steps")...)

	j.plan.outputs = j.plan.Dir
	for name, value := range variables {
		j.plan.values["env."+name] = value
	}
	j.readInputs(root, arguments)
	for _, role := range named(root.Get("agents"), "agent") {
		j.plan.addAgent(role.Value, j.readAgent(role.Value, role.name, j.fixed))
		j.agents = append(j.agents, role.name)
	}
	if j.readSteps(root.Get("steps")); len(j.plan.steps) == 0 && findings.Err() == nil {
		root.Get("steps").Errorf("there is nothing to do; list the steps under steps")
	}
	return loaded(j.plan, findings)
}

// job is a workflow being read. Its plan's values hold all that the next step may name.
type job struct {
	reader
	plan   *Plan
	agents []string
}

// readInputs sets the flags and vars. The command line goes first, since one var may be made from another.
func (j *job) readInputs(root *config.Value, arguments []string) {
	vs, given := j.plan.values, values{}
	for _, argument := range arguments {
		reference, value := parseArgument(argument)
		given[reference] = value
	}
	var offered []string
	for _, name := range j.flagNames(root.Get("flags")) {
		reference := "flags." + key(name)
		vs[reference], offered = cmp.Or(given[reference], no), append(offered, "--"+name)
	}
	for _, v := range root.Get("vars").Entries() {
		reference := "vars." + key(v.Key)
		if offered = append(offered, v.Key+"=VALUE"); v.IsMapping() {
			v = v.Only("default", "description").Get("default")
		}
		value, ok := given[reference]
		if ok {
			j.template(v) // its mistakes still count, but not a variable that is unset
		} else {
			value = j.fixed(v)
		}
		vs[reference] = value
	}
	for _, argument := range arguments {
		reference, _ := parseArgument(argument)
		if _, declared := vs[reference]; declared {
			continue
		}
		if name, _, _ := strings.Cut(argument, "="); len(offered) == 0 {
			root.Errorf("the command line gives %.60q, and the workflow has no flags or vars", name)
		} else {
			root.Errorf("the command line gives %.60q, which is not under flags or vars; %s", name, config.Suggest(name, offered))
		}
	}
}

// parseArgument reads --flag or var=value.
func parseArgument(argument string) (reference, value string) {
	if name, value, assigns := strings.Cut(argument, "="); assigns {
		return "vars." + key(name), value
	}
	return "flags." + key(strings.TrimPrefix(argument, "--")), yes
}

// flagNames takes a list, or a mapping by name.
func (j *job) flagNames(v *config.Value) []string {
	if !v.IsMapping() {
		return v.Strings()
	}
	var names []string
	for _, flag := range v.Entries() {
		if names = append(names, flag.Key); flag.IsMapping() {
			flag.Only(append(j.lack(flag, "a flag is off unless it is given; use a var", "default"), "description")...)
		}
	}
	return names
}

// text reads a single value, and knows the slip of leaving a template unquoted.
func text(v *config.Value) string {
	if v.IsMapping() {
		v.Errorf("%s must be text; quote a value that starts with {{", v.Key)
		return ""
	}
	return v.Text()
}

// template is nil for a value that is absent.
func (j *job) template(v *config.Value) template {
	if !v.Present() {
		return nil
	}
	return j.parse(v, text(v))
}

func (j *job) parse(v *config.Value, text string) template {
	t, err := parseTemplate(text, j.plan.values)
	if err != nil {
		v.Errorf("%s: %v", v.Key, err)
	}
	return t
}

// fixed reads a text that is filled in before any step runs.
func (j *job) fixed(v *config.Value) string {
	t := j.template(v)
	if slices.ContainsFunc(t, func(p piece) bool { return strings.HasPrefix(p.reference, "steps.") }) {
		v.Errorf("%s is fixed before any step runs; name a step's output in the prompt", v.Key)
	}
	filled, err := t.expand(j.plan.values)
	if err != nil {
		v.Errorf("%s: %v", v.Key, err)
	}
	return filled
}
