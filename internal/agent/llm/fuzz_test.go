package llm

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"unicode"
	"unicode/utf8"
)

func FuzzAnswer(f *testing.F) {
	f.Add(`data: {"choices":[{"delta":{"content":"é","tool_calls":[{"index":0,"id":"x","function":{"name":"a","arguments":"{"}}]}}]}

: thinking

data: {"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":"}"}}]},"finish_reason":"length"}],"usage":{"prompt_tokens":1}}

data: [DONE]`)
	f.Add(strings.ReplaceAll(`event: content_block_start
data: {"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"x","name":"a"}}

data: {"index":1,"delta":{"type":"input_json_delta","partial_json":"{}"}}

data: {"delta":{"type":"text_delta","text":"ok"}}

data: {"type":"message_delta","delta":{"stop_reason":"refusal"}}

data: {"type":"message_stop"}
`, "\n", "\r\n"))
	f.Add(`{"choices":[{"message":{"content":"ok","tool_calls":[{"id":"x"},{"id":"x"}]}}],"content":[{"type":"tool_use","input":{}}],"stop_reason":"max_tokens"}`)
	f.Add(`data: {"type":"error","error":{"type":"overloaded_error","message":"later","code":5}}`)
	f.Add(`data: {"type":"response.output_text.delta","delta":"<think>a</think> b"}

data: {"type":"response.completed","response":{"status":"completed","output":[{"type":"reasoning","encrypted_content":"x"},{"type":"function_call","arguments":{}}]}}`)
	f.Add(`{"choices":[{"message":{"content":[{"text":"<tool_call>{\"name\":\"a\"}</tool_call>"}],"reasoning_details":[{"type":"reasoning.text","text":"a"}]}}]}`)
	f.Fuzz(func(t *testing.T, answer string) {
		for _, d := range []dialect{chat{}, responses{}, anthropic{}} {
			read := func(r io.Reader) (Reply, error) {
				var shown string
				out := draft{onText: func(s string) { shown = s }, tools: []ToolSpec{{Name: "a"}}}
				err := newEndpoint(d, "").read(&body{ReadCloser: io.NopCloser(r), left: maxBody}, true, &out)
				if strings.TrimSpace(shown) != strings.TrimSpace(out.text.shown()) {
					t.Errorf("%T showed %q of %q", d, shown, out.text.shown())
				}
				reply, unusable := out.reply("m")
				d.request(Request{Messages: normalise(
					[]Message{{Role: Assistant, Text: reply.Text, Calls: reply.Calls, Reasoning: reply.Reasoning}},
					func(string) bool { return true },
				)}, cacheOnBlock)
				return reply, cmp.Or(err, unusable)
			}
			reply, err := read(strings.NewReader(answer))
			slow, slowErr := read(iotest.OneByteReader(strings.NewReader(answer)))
			if (err == nil) != (slowErr == nil) || reply.Text != slow.Text || len(reply.Calls) != len(slow.Calls) {
				t.Errorf("%T read %+v, %v at once, and %+v, %v byte by byte", d, reply, err, slow, slowErr)
			}
			ids := map[string]bool{"": true}
			for _, c := range reply.Calls {
				if ids[c.ID] || c.Truncated != reply.Truncated {
					t.Errorf("%T gave %+v", d, reply)
				}
				ids[c.ID] = true
			}
		}
	})
}

func FuzzSchemaAndArguments(f *testing.F) {
	f.Add(`{"properties":{"$a":{"type":["integer","null"],"exclusiveMinimum":0},"b":{"$ref":"#/$defs/b"}},"required":["$a",{}],
		"$defs":{"b":{"anyOf":[{"type":"array","items":{"$ref":"#"}},{"$ref":"#/$defs/b"}]}}}`, `{"_a":"3","b":"[{\"_a\":null}]"}`)
	f.Fuzz(func(t *testing.T, original, arguments string) {
		s := newSchema([]byte(original))
		if !isObject(string(s.plain())) {
			t.Errorf("the plain form is %s", s.plain())
		}
		if repaired := s.repair(arguments); repaired != arguments && !json.Valid([]byte(repaired)) {
			t.Errorf("repaired to %s", repaired)
		}
	})
}

func FuzzServerError(f *testing.F) {
	f.Add(400, `[{"error":{"code":400,"message":"tools[0].function_declarations[1]: invalid schema"}}]`)
	f.Add(502, `{"error":{"message":"a","metadata":{"raw":"{\"error\":{\"type\":\"rate_limit_error\",\"message\":\"b\\n\"}}"}}}`)
	f.Fuzz(func(t *testing.T, status int, answer string) {
		failed := httpFailure(&http.Response{StatusCode: status}, []byte(answer))
		if tool := failed.refusedTool([]ToolSpec{{Name: "a"}}); tool != "" && tool != "a" {
			t.Errorf("it blames the tool %q", tool)
		}
		text := new(model).explain(failed).Error()
		if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) || len(text) > 2000 {
			t.Errorf("the error is %q", text)
		}
	})
}
