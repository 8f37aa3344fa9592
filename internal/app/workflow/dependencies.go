package workflow

import (
	"maps"
	"slices"

	"gateway/config"
)

// inOrder returns tasks as they are written, except that each comes after those that it depends on.
func inOrder(tasks []*task, dependencies *config.Value) []*task {
	g := newGraph(tasks)
	g.read(dependencies)
	for _, t := range tasks {
		t.needs = append(t.needs, g.find(either(t.Value, "dependencies", "depends_on"))...)
	}

	var ordered []*task
	entered, placed := map[*task]bool{}, map[*task]bool{}
	var place func(*task)
	place = func(t *task) {
		switch {
		case placed[t]:
		case entered[t]:
			t.Errorf("%q depends on itself, directly or through others; break the circle", t.name)
		default:
			entered[t] = true
			for _, needed := range t.needs {
				place(needed)
			}
			placed[t], ordered = true, append(ordered, t)
		}
	}
	for _, t := range tasks {
		place(t)
	}
	return ordered
}

// graph has each task by its name. An agent's name stands for its last task.
type graph map[string]*task

func newGraph(tasks []*task) graph {
	g := graph{}
	for _, t := range tasks {
		g[key(t.role)], g[key(t.Get("agent").Text())] = t, t
	}
	for _, t := range tasks {
		g[key(t.name)] = t
	}
	delete(g, "")
	return g
}

// read takes `TASK: NEEDS` pairs, in a mapping or a list, `{task: TASK, depends_on: NEEDS}`,
// and bare names, each of which needs the one before.
func (g graph) read(v *config.Value) {
	items := []*config.Value{v}
	if v.IsList() {
		items = v.Items()
	}
	var before []*task
	for _, item := range items {
		switch {
		case !item.IsMapping():
			for _, t := range g.find(item) {
				t.needs, before = append(t.needs, before...), []*task{t}
			}
		case item.Get("depends_on").Present():
			g.need(g.get(item.Only("task", "depends_on"), item.Get("task").Text()), item.Get("depends_on"))
		default:
			for _, pair := range item.Entries() {
				g.need(g.get(pair, pair.Key), pair)
			}
		}
	}
}

func (g graph) need(t *task, needs *config.Value) {
	if found := g.find(needs); t != nil {
		t.needs = append(t.needs, found...)
	}
}

// find returns the tasks that v names.
func (g graph) find(v *config.Value) (found []*task) {
	for _, name := range v.Strings() {
		if t := g.get(v, name); t != nil {
			found = append(found, t)
		}
	}
	return found
}

// get returns the task of that name, or complains at v.
func (g graph) get(v *config.Value, name string) *task {
	t := g[key(name)]
	if t == nil {
		hint := "check its spelling"
		if len(g) <= maxSuggested {
			hint = config.Suggest(name, slices.Sorted(maps.Keys(g)))
		}
		v.Errorf("the dependency %.60q is no task, and no agent that has one; %s", name, hint)
	}
	return t
}

// maxSuggested keeps a huge file's mistakes from each costing a search of all its names.
const maxSuggested = 100
