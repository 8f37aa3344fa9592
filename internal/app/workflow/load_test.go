package workflow

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"gateway/config"
)

// FuzzFile holds that a file gives either a plan that can be run, or an error that has a place.
func FuzzFile(f *testing.F) {
	f.Add(`type: hybrid
flags: {ship: {description: x}}
vars: {a: {default: "1"}, b: "{{ vars.a }}"}
agents: {critic: {role: C, llm: {model: m, temperature: 1}, tools: [shell]}}
steps:
- {name: n, run: "echo {{ vars.b }}", env: {A: b}, cwd: c, timeout: 1m, output_file: o, continue_on_error: yes}
- parallel: [{workflow: {agent: critic, action: "{{ steps.n.output }}"}}, {agent: {prompt: p}}, {agent: q}]
- {approve: {description: d, risk_level: low}, if: flags.ship}
- {python: a.py, args: "'a b' {{ vars.a }}"}
- {script: "result = {{ flags.ship }}", args: [a]}
`)
	f.Add(`topic: t
roles:
  a: &a {role: "{topic}", max_iter: 2, tasks: {one: {description: d, expected_output: e, tools: [x]}}}
  b: {<<: *a, tasks: [{name: two, description: d, context: [one], output_file: o}]}
tasks: [{agent: b, description: d}]
`)
	f.Add("{type: job, agents: {step/a: {role: r}}, steps: [{name: a, agent: p}]}")
	f.Add("{roles: {a: {tasks: [{description: d}]}}, agents: {a: {role: r}}}")
	f.Add(`{input: i, variables: {v: [1]}, workflow: {llm: m}, agents: [{name: a}], dependencies: [{task: s, depends_on: t}, a],
steps: [{name: s, agent: a, action: "{{t_output}} {v}", tools: [x]}, {name: t, output_variable: o, skip_on_failure: yes}]}`)
	f.Add("{agents: [{role: r}], task: '{{topic}}', topic: t}")
	f.Add("---\nmode: plan\nllm: {model: m}\n---\nText")
	path := filepath.Join(f.TempDir(), "file.md")
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		check := func(plan *Plan, findings config.Findings) {
			if (plan == nil) == (findings.Err() == nil) || slices.ContainsFunc(findings, func(f config.Finding) bool { return f.Pos.File != path }) {
				t.Fatalf("plan %v with findings %v", plan, findings)
			}
			if plan != nil {
				wantRunnable(t, plan)
			}
		}
		check(LoadJob(path, nil, nil))
		check(LoadAgents(path, ""))
		if agent, findings := LoadAgent(path, "a"); (agent == nil) == (findings.Err() == nil) {
			t.Fatalf("agent %v with findings %v", agent, findings)
		}
	})
}

func wantRunnable(t *testing.T, plan *Plan) {
	t.Helper()
	agents := map[string]int{}
	for _, a := range plan.Agents {
		agents[a.Key]++
	}
	if len(plan.steps) == 0 {
		t.Error("it has no steps")
	}
	for _, s := range plan.steps {
		switch a := s.action.(type) {
		case nil:
			t.Errorf("step %q does nothing", s.name)
		case *consultation:
			if agents[a.agent] != 1 {
				t.Errorf("step %q has %d agents named %q", s.name, agents[a.agent], a.agent)
			}
		case *command:
			_, _, _ = a.prepare(&run{Plan: plan, workspace: plan.Dir, values: plan.values}) // it may lack a variable, but not panic
		}
	}
}
