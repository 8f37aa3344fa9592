package workflow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gateway/config"
	"gateway/shell"
)

// LoadJob reads a job or hybrid workflow. Arguments set its flags (--name) and
// its vars (name=value). The Plan is nil if any finding is an error.
func LoadJob(path string, arguments []string) (*Plan, config.Findings) {
	var findings config.Findings
	root := readMapping(path, &findings)
	if root == nil {
		return nil, findings
	}
	if !root.Get("type").Present() {
		root.Errorf("a workflow needs type: job or type: hybrid; run a file of roles and tasks with --agent-file")
		return nil, findings
	}
	root.Get("type").Enum("job", "hybrid")
	only(root, "type", "name", "description", "vars", "flags", "agents", "steps", lack(root, "actions", "write each as a step"))

	j := &job{plan: newPlan(path, &findings)}
	j.plan.outputs = j.plan.Dir
	j.readInputs(root, arguments)
	for _, v := range root.Get("agents").Entries() {
		j.plan.Agents, j.agents = append(j.plan.Agents, readAgent(v, v.Key, j.fixed)), append(j.agents, v.Key)
	}
	if j.readSteps(root.Get("steps")); len(j.plan.steps) == 0 && findings.Err() == nil {
		root.Get("steps").Errorf("there is nothing to do; list the steps under steps")
	}
	return loaded(j.plan, findings)
}

// job is a workflow being read. Its plan's values hold all that the next step may name.
type job struct {
	plan   *Plan
	agents []string
}

func numbered(noun string, index int) string { return fmt.Sprint(noun, " ", index+1) }

// readInputs sets the flags and vars. The command line goes first, since one var may be made from another.
func (j *job) readInputs(root *config.Value, arguments []string) {
	vs, given := j.plan.values, values{}
	for _, argument := range arguments {
		reference, value := parseArgument(argument)
		given[reference] = value
	}
	var offered []string
	for _, name := range flagNames(root.Get("flags")) {
		reference := "flags." + key(name)
		vs[reference], offered = cmp.Or(given[reference], no), append(offered, "--"+name)
	}
	for _, v := range root.Get("vars").Entries() {
		reference := "vars." + key(v.Key)
		if offered = append(offered, v.Key+"=VALUE"); v.IsMapping() {
			v = only(v, "default", "description").Get("default")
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
func flagNames(v *config.Value) []string {
	if !v.IsMapping() {
		return v.Strings()
	}
	var names []string
	for _, flag := range v.Entries() {
		if names = append(names, flag.Key); flag.IsMapping() {
			only(flag, "description", lack(flag, "default", "a flag is off unless it is given; use a var"))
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

func (j *job) readSteps(list *config.Value) {
	for _, v := range list.Items() {
		if group := v.Get("parallel"); group.Present() {
			only(v, "name", "parallel")
			j.readSteps(group)
		} else {
			j.readStep(v)
		}
	}
}

func (j *job) readStep(v *config.Value) {
	s := &step{
		name: cmp.Or(v.Get("name").Text(), numbered("step", len(j.plan.steps))), pos: v.Pos,
		timeout: v.Get("timeout").Or("300").Duration(), tolerant: v.Get("continue_on_error").Bool(), outputFile: j.template(v.Get("output_file")),
	}
	if _, taken := j.plan.values[outputOf(s.name)]; taken {
		v.Errorf("there is already a step named %q; rename one", s.name)
	}
	if condition := v.Get("if"); condition.Present() {
		var err error
		if s.condition, err = parseCondition(text(condition), j.plan.values); err != nil && !condition.IsMapping() {
			condition.Errorf("if: %v", err)
		}
	}

	kinds := []string{"shell", "run", "python", "script", "agent", "workflow", "approve",
		lack(v, "action", "write it as a shell or python step"), lack(v, "judge", "use an agent step, and test its output with if")}
	keys := append([]string{"name", "description", "if", "timeout", "continue_on_error", "output_file"}, kinds...)
	switch given := slices.DeleteFunc(slices.Clone(kinds), func(kind string) bool { return kind == "" || !v.Get(kind).Present() }); {
	case len(given) != 1:
		v.Errorf("step %q needs exactly one of %s", s.name, strings.Join(kinds[:7], ", "))
		only(v, append(keys, "cwd", "env", "args")...)
	case given[0] == "action", given[0] == "judge":
	case given[0] == "approve":
		s.action = j.gate(only(v, keys...).Get("approve"), s)
	case given[0] == "agent":
		s.action = j.ownAgent(only(v, keys...).Get("agent"), s)
	case given[0] == "workflow":
		s.action = j.namedAgent(only(v, keys...).Get("workflow"))
	default:
		s.action = j.command(only(v, append(keys, "cwd", "env", "args")...), v.Get(given[0]))
	}
	j.plan.steps = append(j.plan.steps, s)
	j.plan.values.record(s.name, "", false)
}

func (j *job) gate(v *config.Value, s *step) *gate {
	g := &gate{description: literal(s.name), risk: "medium"}
	if v.IsMapping() {
		only(v, "description", "risk_level", "auto_approve")
		g.risk, g.automatic = v.Get("risk_level").Or(g.risk).Enum("low", "medium", "high", "critical"), v.Get("auto_approve").Bool()
		v = v.Get("description")
	}
	if text(v) != "" {
		g.description = j.template(v)
	}
	return g
}

// ownAgent reads a step that defines its agent, or is just a prompt.
func (j *job) ownAgent(v *config.Value, s *step) *consultation {
	a, prompt := Agent{Key: "step/" + s.name}, v
	if v.IsMapping() {
		a, prompt = readAgent(v, a.Key, j.fixed, "prompt", "output_file"), either(v, "prompt", "goal", "instructions")
		if s.outputFile == nil {
			s.outputFile = j.template(v.Get("output_file"))
		}
	} else if slices.Contains(j.agents, v.Text()) {
		v.Errorf("to give agent %s a task, write workflow: {agent: %[1]s, action: …}", v.Text())
	}
	j.plan.Agents = append(j.plan.Agents, a)
	return j.consult(a.Key, prompt)
}

func (j *job) namedAgent(v *config.Value) *consultation {
	name := only(v, "agent", "action").Get("agent")
	if !slices.Contains(j.agents, name.Text()) {
		name.Errorf("the step needs an agent that is under agents; %s", config.Suggest(name.Text(), j.agents))
	}
	return j.consult(name.Text(), v.Get("action"))
}

func (j *job) consult(agent string, prompt *config.Value) *consultation {
	if strings.TrimSpace(text(prompt)) == "" {
		prompt.Errorf("%s is empty; say what the agent is to do", prompt.Key)
	}
	return &consultation{agent: agent, prompt: j.template(prompt)}
}

func (j *job) command(v, body *config.Value) *command {
	c := &command{cwd: j.template(v.Get("cwd"))}
	for _, entry := range v.Get("env").Entries() {
		if !isVariableName(entry.Key) || strings.HasPrefix(entry.Key, valuePrefix) {
			entry.Errorf("a variable's name is letters, digits and underscores, and does not start with %s", valuePrefix)
		}
		c.env = append(c.env, assignment{entry.Key, j.template(entry)})
	}
	source := strings.TrimSpace(text(body))
	switch args := v.Get("args"); {
	case source == "" && !body.IsMapping():
		body.Errorf("%s is empty; write what is to run", body.Key)
	case body.Key == "shell", body.Key == "run":
		s, err := parseScript(j.template(body))
		if err != nil {
			body.Errorf("%s: %v", body.Key, err)
		}
		if c.program = shellProgram(s); args.Present() {
			args.Errorf("args is for python and script steps; write the arguments in the command")
		}
	case strings.HasSuffix(source, ".py") && !strings.ContainsAny(source, "\n#"):
		c.program = pythonFile(j.parse(body, source), j.arguments(args))
	default:
		c.program = pythonCode(j.code(body), j.arguments(args), body.Key == "script")
	}
	return c
}

func (j *job) code(v *config.Value) template {
	if len(text(v)) > maxScript {
		v.Errorf("%s is over the limit of 16 KiB; put it in a file, and name that under python", v.Key)
	}
	t := j.template(v)
	for _, p := range t {
		if p.reference != "" && !strings.HasPrefix(p.reference, "flags.") {
			v.Errorf(`%s would be read as Python; use vars["NAME"], or pass it under env and use env["NAME"]`, p.reference)
		}
	}
	return t
}

// arguments takes a list, or words as a shell would split them. A value never adds a word.
func (j *job) arguments(v *config.Value) []template {
	var args []template
	if v.IsList() {
		for _, item := range v.Items() {
			args = append(args, j.template(item))
		}
		return args
	}
	var tight strings.Builder
	for _, p := range j.template(v) {
		if tight.WriteString(p.text); p.reference != "" {
			tight.WriteString("{{" + p.reference + "}}")
		}
	}
	words, err := shell.Split(tight.String())
	if err != nil {
		v.Errorf("args: %v", err)
	}
	for _, word := range words {
		args = append(args, j.parse(v, word))
	}
	return args
}
