package llm_test

import (
	"encoding/json"
	"strings"
	"testing"

	"gateway/internal/agent/llm"
	"gateway/test/sim/modelsim"
)

func letterByLetter(text string) (reply modelsim.Reply) {
	for _, r := range text {
		reply.Chunks = append(reply.Chunks, modelsim.Chunk{Text: string(r)})
	}
	return reply
}

func TestThoughtsInTheTextAreNeverShown(t *testing.T) {
	inEachMode(t, func(t *testing.T, m mode) {
		for text, want := range map[string]string{
			"<think>plan</think>\n\nFour.":                     "Four.",
			"\n<think>\n</think> <thought>plan</thought>1 < 2": "1 < 2",
			"<think>never closed":                              "",
			"Models write <think>plan</think> first.":          "Models write <think>plan</think> first.",
			"<thin ice>":                    "<thin ice>",
			"<":                             "<",
			"The file:\n```\n</think>\n```": "The file:\n```\n</think>\n```",
			`Like so: <tool_call>{"name":"a"}</tool_call>`:       `Like so: <tool_call>{"name":"a"}</tool_call>`,
			`{"name":"not a tool","arguments":{"command":"ls"}}`: `{"name":"not a tool","arguments":{"command":"ls"}}`,
		} {
			_, c := m.start(t, script(letterByLetter(text)))
			r := m.ask("hi")
			if m.stream {
				r.OnText = func(shown string) {
					if !strings.HasPrefix(want, shown) {
						t.Errorf("showed %q of %q", shown, text)
					}
				}
			}
			reply := complete(t, c, r)
			equal(t, []any{reply.Text, len(reply.Calls)}, []any{want, 0})
		}
		_, c := m.start(t, script(modelsim.Reply{Text: "a plan\n</think>\n\nFour."}))
		equal(t, complete(t, c, m.ask("hi")).Text, "Four.")
	})
}

func TestACallWrittenAsTextIsMadeOrExplained(t *testing.T) {
	const call = `<tool_call>
{"name": "execute_command", "arguments": {"command": "echo '</tool_call>'"}}
</tool_call>`
	m := modes[1]
	r := m.ask("hi")
	r.OnText = func(shown string) { t.Errorf("showed %q", shown) }
	_, c := m.start(t, script(letterByLetter("<think>hm</think>"+call+"\n"+call)))
	reply := complete(t, c, r)
	equal(t, []any{reply.Text, len(reply.Calls), reply.Calls[1].Arguments}, []any{"", 2, `{"command": "echo '</tool_call>'"}`})
	complete(t, c, answered(r, reply))

	for _, text := range []string{
		call + " That is how it is done.", `<tool_call>{"name": "execute_command", "arguments": {"command": "rm -r build"}}`,
		"<tool_call><function=execute_command></function></tool_call>", `[TOOL_CALLS]execute_command{"command":"ls"}`,
		`{"name": "execute_command", "parameters": {"command": "ls"}}`,
	} {
		sim, c := m.start(t, script(modelsim.Reply{Text: text}))
		failsWith(t, c, m.ask("hi"), "tool call as text", "better at calling tools")
		equal(t, sim.Count(), 2)
	}
}

func TestAReplyThatIsAllReasoningNamesTheLimit(t *testing.T) {
	inEachMode(t, func(t *testing.T, m mode) {
		_, c := m.start(t, script(modelsim.Reply{Truncated: true}))
		failsWith(t, c, m.ask("hi"), "output limit", "`max_tokens`")
	})
}

func TestArgumentsMayComeAsAnObject(t *testing.T) {
	const calls = `{"tool_calls":[{"index":0,"function":{"name":"a","arguments":{"n":1}}},{"index":0,"function":{"name":"a","arguments":{"n":2}}}]}`
	for m, body := range map[mode]string{
		modes[0]: `{"choices":[{"message":` + calls + `}]}`,
		modes[1]: `data: {"choices":[{"delta":` + calls + `,"finish_reason":"stop"}]}`,
	} {
		got := complete(t, canned(t, m, 200, "application/json", body), m.ask("hi")).Calls
		equal(t, []string{got[0].Arguments, got[1].Arguments}, []string{`{"n":1}`, `{"n":2}`})
	}
}

func TestLooselyTypedArgumentsAreRepairedAndOthersLeftAlone(t *testing.T) {
	const schema = `{"type":"object","required":["command"],"$defs":{"page":{"type":"object","properties":{"$top":{"type":"integer"}}}},
		"properties":{"command":{"type":"string"},"timeout":{"type":"integer"},"force":{"type":"boolean"},"any":{},
		"hosts":{"type":"array","items":{"type":"string"}},"id":{"anyOf":[{"type":"integer"},{"type":"string"}]},
		"page":{"anyOf":[{"$ref":"#/$defs/page"},{"type":"null"}]},"$filter":{"type":"string"},"_filter":{"type":"string"}}}`
	m := modes[0]
	for written, want := range map[string]string{
		`{"timeout": "30", "command": "echo \u00e9 <a> && b"}`: `{"timeout":30,"command":"echo \u00e9 <a> && b"}`,
		`{"force":"True","command":1.10,"timeout":null}`:       `{"force":true,"command":"1.10"}`,
		`{"hosts":"[\"a\", 1]"}`:                               `{"hosts":["a","1"]}`,
		`{"hosts":"a.example.com"}`:                            `{"hosts":["a.example.com"]}`,
		`"{\"timeout\":\"5\"}"`:                                `{"timeout":5}`,
		`{"page":{"_top":"3"},"_filter_0":"a","_filter":"b"}`:  `{"page":{"$top":3},"$filter":"a","_filter":"b"}`,

		`{"command": "30", "id": "7", "any": "true", "page": null, "other": "1", "_top": 1}`: "",
		`{"command": null, "timeout": "30s", "force": "yes", "hosts": "[a"}`:                 "",
		`{"command": ["rm", "a b"]}`:                        "",
		`{"command": "a", "timeout": "1", "command": "b"}`:  "",
		`{"timeout": "1, \"command\": \"touch smuggled\""}`: "",
	} {
		_, c := m.start(t, script(modelsim.Reply{Calls: []modelsim.Call{{Name: "tool", Arguments: written}}}))
		r := m.ask("go")
		r.Tools = []llm.ToolSpec{{Name: "tool", Schema: json.RawMessage(schema)}}
		if want == "" {
			want = written
		}
		equal(t, complete(t, c, r).Calls[0].Arguments, want)
	}
}
