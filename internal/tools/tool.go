// Package tools holds what a model can call: built-in tools, the project's
// Python tools and plugins, and MCP servers.
//
// Start at [Open]. A [Tool] says how risky it is and never asks for approval
// itself; package execute passes each call through policy first.
package tools

import (
	"context"
	"encoding/json"

	"gateway/internal/tools/files"
)

// Tool is something that a model can call.
type Tool struct {
	Name        string   // as people write it, such as "greet.greet"
	Aliases     []string // other names that configs may use
	ModelName   string   // valid for every model API, and unique in a [Box]
	Description string
	// Guide joins the instructions of a model that is offered the tool.
	Guide  string
	Schema json.RawMessage
	Source string // "built-in", a file, or "mcp:" and a server's name
	Risk   Risk   // of every call; see [Tool.RiskOf]
	// ShowsFile is set when a call gives away the content of the file in its filepath argument.
	ShowsFile bool
	// ReadsWeb is set when a result holds what anyone may have written.
	ReadsWeb bool
	// ReadOnly is set when a call changes nothing, so may be repeated after a crash.
	ReadOnly bool
	// Preview is set for the tools that change or send workspace files. It says what a call would do, or why it cannot.
	Preview func(arguments json.RawMessage) (files.Change, error)
	// Run is given arguments that have passed the schema. It is nil for
	// commands, which a shell runs.
	Run func(ctx context.Context, arguments json.RawMessage) (string, error)
}

// RiskOf returns the risk of one call. A safe tool is not so when it would show a file of secrets.
func (t Tool) RiskOf(arguments string) Risk {
	if t.Risk != Safe || !t.ShowsFile {
		return t.Risk
	}
	var a files.ReadArgs
	_ = json.Unmarshal([]byte(arguments), &a) // the path is filled in even if another field is amiss
	if files.LooksSecret(a.Path) {
		return High
	}
	return Safe
}

// Risk says whether a tool's calls need approval, and is shown to approvers.
type Risk int

// The levels. All but Safe are dangerous. A tool that declares none is High.
const (
	High Risk = iota
	Safe
	Medium
	Critical
)

// String returns the level as cards, webhooks and the API show it. They show none for Safe.
func (r Risk) String() string {
	return [...]string{Safe: "", Medium: "medium", High: "high", Critical: "critical"}[r]
}
