package workflow

import (
	"cmp"
	"slices"
	"strings"

	"gateway/config"
	"gateway/shell"
)

func (j *job) readSteps(list *config.Value) {
	for _, v := range list.Items() {
		if group := v.Get("parallel"); group.Present() {
			v.Only("name", "parallel")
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

	s.action = j.action(v, s)
	j.plan.steps = append(j.plan.steps, s)
	j.plan.values.record(s.name, "", false)
}

// action reads what a step does. It is nil if that is a mistake.
func (j *job) action(v *config.Value, s *step) action {
	j.lack(v, "write it as a shell or python step", "action")
	j.lack(v, "use an agent step, and test its output with if", "judge")
	j.lack(v, "steps run one after another, so write each out", "route", "loop", "repeat")
	if slices.ContainsFunc([]string{"action", "judge", "route", "loop", "repeat"}, func(key string) bool { return v.Get(key).AsksForSomething() }) {
		return nil
	}
	kinds := []string{"shell", "run", "python", "script", "agent", "workflow", "approve"}
	keys := append([]string{"name", "description", "if", "timeout", "continue_on_error", "output_file"}, kinds...)
	commandKeys := slices.Concat(keys, []string{"cwd", "env", "args"})
	given := slices.DeleteFunc(slices.Clone(kinds), func(kind string) bool { return !v.Get(kind).Present() })
	if len(given) != 1 {
		v.Only(commandKeys...).Errorf("step %q needs exactly one of %s", s.name, strings.Join(kinds, ", "))
		return nil
	}
	switch kind := given[0]; kind {
	case "approve":
		return j.gate(v.Only(keys...).Get(kind), s)
	case "agent":
		return j.ownAgent(v.Only(keys...).Get(kind), s)
	case "workflow":
		return j.namedAgent(v.Only(keys...).Get(kind))
	default:
		return j.command(v.Only(commandKeys...), v.Get(kind))
	}
}

func (j *job) gate(v *config.Value, s *step) *gate {
	g := &gate{description: literal(s.name), risk: "medium"}
	if v.IsMapping() {
		v.Only("description", "risk_level", "auto_approve")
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
		a, prompt = j.readAgent(v, a.Key, j.fixed, "prompt", "output_file"), either(v, "prompt", "goal", "instructions")
		if s.outputFile == nil {
			s.outputFile = j.template(v.Get("output_file"))
		}
	} else if slices.Contains(j.agents, v.Text()) {
		v.Errorf("to give agent %s a task, write workflow: {agent: %[1]s, action: …}", v.Text())
	}
	j.plan.addAgent(v, a)
	return j.consult(a.Key, prompt)
}

func (j *job) namedAgent(v *config.Value) *consultation {
	name := v.Only("agent", "action").Get("agent")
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
		if !config.IsVariableName(entry.Key) || strings.HasPrefix(entry.Key, valuePrefix) {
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
