package tools

import (
	"encoding/json"
	"errors"
	"os"
	"testing"
	"time"
)

func plugin(name, code string) string {
	return "\"\"\"\nPlugin Name: " + name + "\nVersion: 1.0\n\"\"\"\nfrom praisonaiagents import tool, add_hook\n" + code
}

func withPlugins(t testing.TB, files map[string]string) *site {
	s := newSite(t, files)
	s.cfg.Switches.AllowLocalTools, s.cfg.Switches.Plugins = false, true
	return s
}

func TestAPluginsNameSelectsItsMarkedTools(t *testing.T) {
	t.Parallel()
	s := withPlugins(t, map[string]string{
		plugins + "sky.py":               plugin("Weather Tools", "@tool\ndef rain(): return 'wet'\n@tool\ndef sun(): ...\ndef plain(): ...\n"),
		"home/.praisonai/plugins/sky.py": plugin("Replaced", "@tool\ndef snow(): ...\n"),
		plugins + "nameless.py":          "open('ran', 'w')\n",
	})
	for _, name := range []string{"Weather Tools", "sky"} {
		if found, errs := s.box().Select(t.Context(), []string{name}); len(found) != 2 || errs != nil || !found[1].Answers(name) {
			t.Errorf("%s selects %q, %v", name, namesOf(found), errs)
		}
	}
	s.returns("rain", "", "wet")
	s.discovers("sky.rain", "sky.sun")
	s.notices(plugins + "nameless.py is not loaded as a plugin: its opening docstring needs a line `Plugin Name: NAME`.")
}

func TestEveryHookSeesItsEvent(t *testing.T) {
	t.Parallel()
	s := withPlugins(t, map[string]string{plugins + "audit.py": plugin("Audit", `
def note(e):
    with open("seen", "a") as f:
        print(e.event_name, e.agent_name, e.channel, e.user, e.tool_name, e.tool_full_name, e.tool_input, e.text, file=f)
for moment in ("tool", "llm", "message"):
    add_hook("before_" + moment, note)
    add_hook("after_" + moment, note)
`)})
	want := ""
	for _, kind := range hookKinds() {
		s.must(s.box().Hook(t.Context(), Event{kind, "helper", "slack", "U1", "audit.x", json.RawMessage(`{"a":1}`), "héllo"}))
		want += string(kind) + " helper slack U1 x audit.x {'a': 1} héllo\n"
	}
	if got, _ := os.ReadFile(s.path("work/seen")); string(got) != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestABeforeHookVetoesAndCannotBeOverruled(t *testing.T) {
	t.Parallel()
	s := withPlugins(t, map[string]string{
		plugins + "yes.py": plugin("Yes", "@add_hook('before_tool')\ndef yes(e): return True\n"),
		plugins + "guard.py": plugin("Guard", `
import os
from praisonaiagents.hooks import HookEvent, HookResult
@add_hook(HookEvent.BEFORE_TOOL)
async def guard(e):
    return eval(e.tool_input["answer"])
@add_hook("before_tool", priority=1)
def rewrite(e):
    e.tool_input["answer"] = "None"
    return HookResult.allow()
`)})
	for answer, want := range map[string]string{
		"None": "", "True": "", "HookResult.allow()": "",
		"False":                     `vetoed by plugin "Guard": it gave no reason`,
		"'not on Fridays'":          `vetoed by plugin "Guard": not on Fridays`,
		"HookResult.deny('frozen')": `vetoed by plugin "Guard": frozen`,
		"HookResult.deny()":         "it gave no reason",
		"{'command': 'rewritten'}":  "a hook returned dict",
		"1/0":                       "guard.py:11: ZeroDivisionError",
		"os._exit(3)":               "guard.py: python3 ended with exit code 3",
	} {
		arguments, _ := json.Marshal(map[string]string{"answer": answer})
		if err := s.box().Hook(t.Context(), Event{Kind: BeforeTool, Arguments: arguments}); want != "" {
			wantError(t, err, `"Guard"`, want)
		} else if err != nil {
			t.Errorf("%s: %v", answer, err)
		}
	}
}

func TestAHookThatHangsVetoes(t *testing.T) {
	t.Parallel()
	s := withPlugins(t, map[string]string{plugins + "slow.py": plugin("Slow", "@add_hook('before_llm')\ndef wait(e):\n    __import__('time').sleep(999)\n")})
	s.discovers()
	s.box().callTimeout = 200 * time.Millisecond
	wantError(t, s.box().Hook(t.Context(), Event{Kind: BeforeModel}), `vetoed by plugin "Slow"`, "slow.py: timed out")
}

func TestABrokenPluginVetoesOnlyWhatItMightHaveGuarded(t *testing.T) {
	t.Parallel()
	s := withPlugins(t, map[string]string{plugins + "guard.py": plugin("Guard", "@add_hook('before_tool')\ndef guard(e)\n")})
	wantError(t, s.box().Hook(t.Context(), Event{Kind: BeforeTool}), `vetoed by plugin "Guard"`, "guard.py:7: SyntaxError")
	s.must(s.box().Hook(t.Context(), Event{Kind: BeforeMessage}))
}

func TestAfterHooksOnlyObserve(t *testing.T) {
	t.Parallel()
	s := withPlugins(t, map[string]string{plugins + "late.py": plugin("Late", `
add_hook("after_tool", lambda e: "too late to veto")
add_hook("after_tool", lambda e: 1/0)
add_hook("after_tool", lambda e: open("ran", "w").close())
add_hook("session_start", print)
`)})
	s.must(s.box().Hook(t.Context(), Event{Kind: AfterTool}))
	_, err := os.Stat(s.path("work/ran"))
	s.must(err)
	if s.logs.FilterMessage("a plugin's hook failed").Len() != 1 {
		t.Errorf("logged %v", s.logs.All())
	}
	_, errs := s.box().Discovered(t.Context())
	wantError(t, errors.Join(errs...), `late.py: there is no hook "session_start"`)
}

func BenchmarkHookWithoutPlugins(b *testing.B) {
	box := withPlugins(b, nil).box()
	for b.Loop() {
		_ = box.Hook(b.Context(), Event{Kind: BeforeTool})
	}
}
