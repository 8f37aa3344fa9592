package llm

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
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
	f.Fuzz(func(t *testing.T, answer string) {
		for _, d := range []dialect{openAI{}, anthropic{}} {
			read := func(r io.Reader) (Reply, error) {
				var shown string
				out := draft{onText: func(s string) { shown = s }}
				err := newEndpoint(d, "").read(&body{ReadCloser: io.NopCloser(r), left: maxBody}, true, &out)
				if shown != out.text.String() {
					t.Errorf("%T showed %q of %q", d, shown, out.text.String())
				}
				return out.reply(), err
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
