package broker

import (
	"testing"

	"gateway/approval"
)

func TestTheModelsReasonIsNotAmongTheArgumentsOnRecord(t *testing.T) {
	const arguments = `{"url":"https://example.com/?a&b","reason":"private"}`
	for reason, want := range map[string]string{
		"private": `tool {"url":"https://example.com/?a&b"}`,
		"":        "tool " + arguments, // the argument is the tool's own
	} {
		r := approval.Request{Kind: approval.ToolCall, Action: approval.Action{Tool: "tool", Arguments: arguments, Reason: reason}}
		if got := subjectWithoutReason(&r); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
