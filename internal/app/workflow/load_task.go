package workflow

import (
	"cmp"
	"slices"
	"strings"

	"gateway/config"
)

// task is a task or a step of an agent file, before it is read.
type task struct {
	entry
	role   string  // the agent that it is written under, if any
	isStep bool    // it is under steps, where the prompt may be left out
	needs  []*task // by dependencies
}

// list adds the entries of v to tasks.
func (c *crew) list(tasks []*task, v *config.Value, noun, role string) []*task {
	for _, e := range named(v, "") {
		e.name = cmp.Or(e.name, numbered(noun, len(tasks)))
		tasks = append(tasks, &task{entry: e, role: role, isStep: noun == "step"})
	}
	return tasks
}

// branching are the keys by which PraisonAI's steps branch, repeat or nest.
var branching = []string{"route", "routes", "parallel", "loop", "repeat", "if", "include", "steps"}

func (c *crew) readTask(t *task) {
	v, question := t.Value, &consultation{intermediate: true}
	s := &step{name: t.name, pos: v.Pos, action: question}
	if c.checkTask(t) {
		question.agent, question.prompt = c.agentFor(t), c.prompt(t)
		question.context = c.context(t, question.prompt)
		s.outputFile = literal(c.fixed(v.Get("output_file")))
		s.tolerant = v.Get("skip_on_failure").Given() && v.Get("skip_on_failure").Bool()
	}
	if c.done[key(t.name)] {
		v.Errorf("there is already a task named %q; rename one", t.name)
	}
	c.plan.steps, c.done[key(t.name)] = append(c.plan.steps, s), true
	for _, name := range []string{"previous_output", key(t.name) + "_output", v.Get("output_variable").Text()} {
		c.variables[name] = piece{reference: outputOf(t.name)}
	}
}

// checkTask checks the keys of t, and reports whether it is one prompt for one agent.
func (c *crew) checkTask(t *task) bool {
	v := t.Value
	const inOrder = "steps run one after another, so write each out with its agent and action"
	if kind := v.Get("type"); kind.Given() && kind.Text() != "task" {
		kind.Errorf("a step of type %.30s is not supported; %s", kind.Text(), inOrder)
		return false
	}
	refused := slices.Concat(c.lack(v, inOrder, branching...), c.lack(v, "a file with commands needs type: job or type: hybrid", "run", "shell", "python", "script"))
	if slices.ContainsFunc(refused, func(key string) bool { return v.Get(key).AsksForSomething() }) {
		return false
	}
	v.Only(slices.Concat(refused,
		c.ignore(v, "async_execution", "output_json", "output_pydantic", "callback", "config", "max_retries", "retry_delay"),
		c.lack(v, "use a workflow of type: hybrid, whose steps take if", "condition"),
		c.lack(v, "use a workflow with an approve step", "human_input", "guardrail", "guardrails"),
		[]string{
			"name", "type", "agent", "action", "task", "description", "expected_output", "tools", "context", "dependencies", "depends_on",
			"output_file", "output_variable", "create_directory", "skip_on_failure",
		})...)
	return true
}

func (c *crew) prompt(t *task) template {
	var prompt template
	switch words := either(t.Value, "action", "task", "description"); {
	case words.IsMapping() || strings.TrimSpace(words.Text()) != "":
		prompt = c.template(words)
	case t.isStep && len(c.plan.steps) > 0:
		prompt = template{c.variables["previous_output"]}
	case t.isStep && c.variables["input"].text != "":
		prompt = template{c.variables["input"]}
	case t.isStep:
		t.Errorf("step %q needs an action, or an input on the command line", t.name)
	default:
		t.Errorf("task %q needs a description", t.name)
	}
	if expected := t.Get("expected_output"); strings.TrimSpace(text(expected)) != "" {
		prompt = slices.Concat(prompt, literal("\n\nExpected output: "), c.template(expected))
	}
	return prompt
}

// agentFor returns the key of a task's agent, which is one of its own if the task adds tools.
func (c *crew) agentFor(t *task) string {
	name := cmp.Or(t.Get("agent").Text(), t.role)
	if name == "" && len(c.keys) == 1 {
		name = c.keys[0]
	}
	role, tools := c.roles[name], readTools(t.Get("tools"))
	if role == "" {
		t.Get("agent").Errorf("%q needs an agent that is under agents or roles; %s", t.name, config.Suggest(name, c.keys))
	}
	if role == "" || len(tools) == 0 {
		return role
	}
	own := c.plan.Agents[slices.IndexFunc(c.plan.Agents, func(a Agent) bool { return a.Key == role })]
	own.Key, own.Tools = role+"/"+t.name, slices.Concat(own.Tools, tools)
	c.plan.addAgent(t.Value, own)
	return own.Key
}

// context returns the tasks whose results t is given: those that it names or depends on, else
// the one before it. A result that its prompt quotes is not given a second time.
func (c *crew) context(t *task, prompt template) []string {
	v := t.Get("context")
	names := v.Strings()
	for _, name := range names {
		if !c.done[key(name)] {
			v.Errorf("context names %.60q, which is not an earlier task; move it up, or name it under dependencies", name)
		}
	}
	for _, needed := range t.needs {
		names = append(names, needed.name)
	}
	if !v.Given() && len(names) == 0 {
		names = c.previous()
	}
	given := map[string]bool{}
	for _, p := range prompt {
		given[p.reference] = true
	}
	return slices.DeleteFunc(names, func(name string) (repeated bool) {
		repeated, given[outputOf(name)] = given[outputOf(name)], true
		return repeated
	})
}

// previous returns the name of the last step so far, if there is one.
func (c *crew) previous() []string {
	if n := len(c.plan.steps); n > 0 {
		return []string{c.plan.steps[n-1].name}
	}
	return nil
}
