package workflow

import (
	"cmp"
	"slices"
	"strings"

	"gateway/config"
)

// LoadAgents reads a file of agents with their tasks or steps. Topic, if given, takes the
// place of the file's own. The Plan is nil if any finding is an error.
func LoadAgents(path, topic string) (*Plan, config.Findings) {
	var findings config.Findings
	root := readMapping(path, &findings)
	if root == nil {
		return nil, findings
	}
	if kind := root.Get("type"); kind.Present() {
		kind.Errorf("a file with a type is a workflow; run it with --workflow")
		return nil, findings
	}
	c := &crew{reader: reader{&findings}, plan: newPlan(path, &findings), roles: map[string]string{}, done: map[string]bool{}}
	settings := c.readTop(root)
	c.readVariables(root, settings.Get("variables"), topic)

	model := either(root, "llm", "model")
	for _, block := range []*config.Value{settings, c.settings(root.Get("config"))} {
		if !model.Given() {
			model = either(block, "default_llm", "llm")
		}
	}
	var tasks []*task
	for _, role := range slices.Concat(named(root.Get("roles"), "agent"), named(root.Get("agents"), "agent")) {
		c.addRole(role, model)
		tasks = c.list(tasks, role.Get("tasks"), "task", role.name)
	}
	tasks = c.list(tasks, root.Get("tasks"), "task", "")
	tasks = c.list(tasks, root.Get("steps"), "step", "")
	tasks = c.list(tasks, settings.Get("steps"), "step", "")
	for _, t := range inOrder(tasks, root.Get("dependencies")) {
		c.readTask(t)
	}
	if len(tasks) == 0 {
		c.askEachAgent(root.Get("task"), topic)
	} else {
		c.ignore(root, "task")
	}

	if n := len(c.plan.steps); n > 0 {
		c.plan.steps[n-1].action.(*consultation).intermediate = false
	} else if findings.Err() == nil {
		root.Errorf("there is nothing to do; list the agents under agents or roles, and give them tasks or steps")
	}
	return loaded(c.plan, findings)
}

// crew is an agent file being read.
type crew struct {
	reader
	plan      *Plan
	variables map[string]piece  // what {NAME} and {{NAME}} stand for
	roles     map[string]string // each agent's key, by that key and by its name
	keys      []string          // of the agents, as they are written
	done      map[string]bool   // the tasks that have been read, by key
}

// readTop checks the keys of the file, and returns its workflow block.
func (c *crew) readTop(root *config.Value) *config.Value {
	const compute = "pass --compute BACKEND, or write an environment file"
	if process := root.Get("process"); process.Given() && !slices.Contains([]string{"sequential", "workflow"}, strings.ToLower(process.Text())) {
		process.Errorf("process: %.30s is not supported; tasks run one after another, as under process: sequential", process.Text())
	}
	if schedule := root.Get("schedule"); schedule.Given() {
		c.findings.Warnf(schedule.KeyPos(), "schedule is ignored, and the file runs once; to repeat a prompt, use schedules in the config")
	}
	root.Only(slices.Concat(
		c.ignore(root, "memory", "verbose", "planning", "manager_llm", "callbacks", "history", "context", "approve", "deploy", "tools", "toolsets", "models", "providers"),
		c.lack(root, compute, "run_on", "tools_run_on"), c.lack(root, useRules, "guardrails"),
		[]string{
			"framework", "process", "name", "description", "topic", "input", "variables", "llm", "model", "workflow", "config",
			"roles", "agents", "tasks", "task", "steps", "dependencies", "schedule",
		},
		present(root, "$schema", "metadata", "version", "author", "license", "tags"), // these only describe the file
	)...)
	return c.settings(root.Get("workflow"), "name", "description", "variables", "steps")
}

// settings checks a block of defaults, of which only the model and the given keys have an effect.
func (c *crew) settings(v *config.Value, keys ...string) *config.Value {
	if v.Given() && !v.IsMapping() {
		c.findings.Errorf(v.KeyPos(), "a %s in another file is not supported; write it out in this one", v.Key)
		return config.ParseYAML("", nil, c.findings)
	}
	return v.Only(slices.Concat(keys, []string{"default_llm", "llm"}, c.ignore(v,
		"verbose", "output", "planning", "planning_llm", "reasoning", "memory", "memory_config", "timeout", "max_parallel", "error_handling", "acp", "lsp"))...)
}

// An entry is an agent or a task, which a file may write under its name or in a list.
type entry struct {
	*config.Value
	name string
}

// named returns the entries of a mapping or a list. One with no name is numbered.
func named(v *config.Value, noun string) (entries []entry) {
	if !v.IsList() {
		for _, child := range v.Entries() {
			entries = append(entries, entry{child, child.Key})
		}
		return entries
	}
	for i, item := range v.Items() {
		name := item.Get("name").Text()
		if name == "" && noun != "" {
			name = numbered(noun, i)
		}
		entries = append(entries, entry{item, name})
	}
	return entries
}

func (c *crew) addRole(role entry, defaultModel *config.Value) {
	a := c.readAgent(role.Value, role.name, c.fixed, append(c.ignore(role.Value, "context", "output_file"), "tasks")...)
	if a.Model == "" {
		a.Model, _ = c.readModel(defaultModel)
	}
	c.plan.addAgent(role.Value, a)
	if label := role.Get("name").Text(); label != "" && c.roles[label] == "" {
		c.roles[label] = role.name
	}
	c.roles[role.name], c.keys = role.name, append(c.keys, role.name)
}

// askEachAgent makes the steps of a file that has none. The first agent gets the prompt, or else the
// file's task or topic, and each of the others also gets the answer before its own.
func (c *crew) askEachAgent(own *config.Value, prompt string) {
	ask := literal(cmp.Or(prompt, c.variables["input"].text, "Do what your role and instructions call for."))
	if prompt == "" && own.Given() {
		ask = c.template(own)
	}
	for _, a := range c.plan.Agents {
		question := &consultation{agent: a.Key, prompt: ask, context: c.previous(), intermediate: true}
		c.plan.steps = append(c.plan.steps, &step{name: a.Key, pos: a.Pos, action: question})
	}
}
