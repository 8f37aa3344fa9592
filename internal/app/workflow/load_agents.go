package workflow

import (
	"cmp"
	"slices"
	"strings"

	"gateway/config"
)

// LoadAgents reads a file of roles and tasks. Topic, if given, takes the place
// of the file's own. The Plan is nil if any finding is an error.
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
	only(root, append(ignore(root, "memory", "verbose", "planning", "manager_llm"), "framework", "process", "name", "description",
		"topic", "input", "roles", "agents", "tasks", "dependencies", lack(root, "steps", "write them as tasks, or as a workflow of type: hybrid"))...)
	if process := root.Get("process"); process.Present() && !strings.EqualFold(process.Text(), "sequential") {
		process.Errorf("only process: sequential is supported; tasks run in the order written")
	}
	if dependencies := root.Get("dependencies"); len(dependencies.Items()) > 0 {
		dependencies.Errorf("dependencies is not supported; order the tasks, and name earlier ones under context")
	}

	c := &crew{plan: newPlan(path, &findings), topic: cmp.Or(topic, either(root, "input", "topic").Text()), tasks: map[string]bool{}}
	roles := slices.Concat(root.Get("roles").Entries(), root.Get("agents").Entries())
	for _, role := range roles {
		c.roles = append(c.roles, role.Key)
	}
	for _, role := range roles {
		c.plan.addAgent(role, readAgent(role, role.Key, c.fill, "tasks"))
		c.readTasks(role.Get("tasks"), role.Key)
	}
	c.readTasks(root.Get("tasks"), "")
	if n := len(c.plan.steps); n > 0 {
		c.plan.steps[n-1].action.(*consultation).intermediate = false
	} else if findings.Err() == nil {
		root.Errorf("there is nothing to do; give a role under roles its tasks, each with a description")
	}
	return loaded(c.plan, findings)
}

// crew is an agent file being read.
type crew struct {
	plan  *Plan
	topic string
	roles []string
	tasks map[string]bool // by key
}

// fill reads a text, with the topic in it.
func (c *crew) fill(v *config.Value) string {
	text := strings.TrimSpace(v.Text())
	switch n := strings.Count(text, "{topic}") + strings.Count(text, "{input}"); {
	case n > 0 && c.topic == "":
		v.Errorf("%s needs a topic; set topic in the file, or give one on the command line", v.Key)
	case n*len(c.topic) > maxExpansion:
		v.Errorf("with the topic filled in, %s is over the limit of 16 MiB", v.Key)
		return text
	}
	return strings.NewReplacer("{topic}", c.topic, "{input}", c.topic).Replace(text)
}

// readTasks takes a mapping by name, or a list.
func (c *crew) readTasks(v *config.Value, role string) {
	if !v.IsList() {
		for _, task := range v.Entries() {
			c.readTask(task, task.Key, role)
		}
		return
	}
	for _, task := range v.Items() {
		c.readTask(task, cmp.Or(task.Get("name").Text(), numbered("task", len(c.plan.steps))), role)
	}
}

func (c *crew) readTask(v *config.Value, name, role string) {
	only(v, append(ignore(v, "async_execution", "output_json", "callback"), "name", "agent", "description", "expected_output", "tools", "context", "output_file", "create_directory",
		lack(v, "condition", "use a workflow of type: hybrid, whose steps take if"), lack(v, "human_input", "use a workflow with an approve step"))...)
	if c.tasks[key(name)] {
		v.Errorf("there is already a task named %q; rename one", name)
	}
	prompt := c.fill(v.Get("description"))
	if prompt == "" {
		v.Errorf("task %q needs a description", name)
	}
	if expected := c.fill(v.Get("expected_output")); expected != "" {
		prompt += "\n\nExpected output: " + expected
	}
	s := &step{name: name, pos: v.Pos, outputFile: literal(c.fill(v.Get("output_file")))}
	s.action = &consultation{agent: c.agentFor(v, name, role), prompt: literal(prompt), context: c.context(v.Get("context")), intermediate: true}
	c.plan.steps, c.tasks[key(name)] = append(c.plan.steps, s), true
}

// agentFor returns the key of a task's agent, which is one of its own if the task adds tools.
func (c *crew) agentFor(task *config.Value, name, role string) string {
	role = cmp.Or(task.Get("agent").Text(), role)
	if role == "" && len(c.roles) == 1 {
		role = c.roles[0]
	}
	if !slices.Contains(c.roles, role) {
		task.Get("agent").Errorf("task %q needs an agent that is under roles; %s", name, config.Suggest(role, c.roles))
	}
	tools := toolNames(task.Get("tools"))
	if len(tools) == 0 {
		return role
	}
	i := slices.IndexFunc(c.plan.Agents, func(a Agent) bool { return a.Key == role })
	if i < 0 {
		task.Get("tools").Errorf("task %q adds tools to a role that is defined after it; move the task under that role", name)
		return role
	}
	own := c.plan.Agents[i]
	own.Key, own.Tools = role+"/"+name, slices.Concat(own.Tools, tools)
	c.plan.addAgent(task, own)
	return own.Key
}

// context returns the tasks whose results the next is given: those named, else the one before it.
func (c *crew) context(v *config.Value) []string {
	steps := c.plan.steps
	if !v.Present() && len(steps) > 0 {
		return []string{steps[len(steps)-1].name}
	}
	names := v.Strings()
	for _, name := range names {
		if !c.tasks[key(name)] {
			v.Errorf("context names %.60q, which is not an earlier task; tasks run in the order written", name)
		}
	}
	return names
}
