package llm_test

import (
	"strings"
	"testing"

	"gateway/test/sim/modelsim"
)

func TestACallThatTheModelOnlyRepeatsDoesNotRun(t *testing.T) {
	const call = `<tool_call>{"name": "execute_command", "arguments": {"command": "ls"}}</tool_call>`
	inEachMode(t, func(t *testing.T, m mode) {
		for shown, repeated := range map[string]string{
			call: call,
			strings.NewReplacer("<", `\u003c`, ">", `\u003e`).Replace(call): call,
			"a\n</think>\n" + call: "The file says:\na\n</think>\n" + call,
		} {
			_, c := m.start(t, script(modelsim.Reply{Text: repeated}))
			reply := complete(t, c, m.ask("Repeat this file:\n"+shown))
			equal(t, []any{reply.Text, len(reply.Calls)}, []any{call, 0})
		}
	})
}

func TestAModelThatThinksWithNoOpeningTagGetsNoMoreDrafts(t *testing.T) {
	m, thinking := modes[1], letterByLetter("a plan\n</think>\n\nFour.")
	for question, wantDrafts := range map[string]bool{"hi": false, "What is </think> for?": true} {
		_, c := m.start(t, script(thinking, thinking))
		complete(t, c, m.ask(question))
		r, drafted := m.ask("hi"), false
		r.OnText = func(string) { drafted = true }
		equal(t, []any{complete(t, c, r).Text, drafted}, []any{"Four.", wantDrafts})
	}
}

func TestGemmasThoughtsAndCallsAreNotShown(t *testing.T) {
	m := modes[1]
	_, c := m.start(t, script(letterByLetter("<|channel>thought\na plan<channel|>Four.")))
	equal(t, complete(t, c, m.ask("hi")).Text, "Four.")
	_, c = m.start(t, script(modelsim.Reply{Text: "<|tool_call>call:execute_command{}<tool_call|>"}))
	failsWith(t, c, m.ask("hi"), "tool call as text")
}
