package tools

import "encoding/json"

// HookKind names a moment at which plugins are called.
type HookKind string

// The moments, as plugins spell them.
const (
	BeforeTool    HookKind = "before_tool"
	AfterTool     HookKind = "after_tool"
	BeforeModel   HookKind = "before_llm"
	AfterModel    HookKind = "after_llm"
	BeforeMessage HookKind = "before_message"
	AfterMessage  HookKind = "after_message"
)

func hookKinds() []HookKind {
	return []HookKind{BeforeTool, AfterTool, BeforeModel, AfterModel, BeforeMessage, AfterMessage}
}

// Event is what a hook is shown.
type Event struct {
	Kind      HookKind        `json:"kind"`
	Agent     string          `json:"agent"`
	Channel   string          `json:"channel"`
	User      string          `json:"user"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	Text      string          `json:"text"` // the message, the reply or the tool's result
}
