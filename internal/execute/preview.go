package execute

import (
	"encoding/json"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"gateway/channels"
	"gateway/internal/agent"
	"gateway/internal/tools"
)

// splitReason parts the model's reason from the arguments that say what to do. Only
// our own tools take one; to any other, an argument of that name is its own.
func (a *attempt) splitReason() (reason, rest string) {
	var arguments map[string]json.RawMessage
	ours := a.Tool.Source == tools.BuiltinSource || a.Tool.Source == agent.NamedSource
	if !ours || !strings.Contains(a.Arguments, `"reason"`) || json.Unmarshal([]byte(a.Arguments), &arguments) != nil ||
		json.Unmarshal(arguments["reason"], &reason) != nil {
		return "", a.Arguments
	}
	if !jsontext.Value(a.Arguments).IsValid() { // such as a repeated key, which the check must still see
		return "", a.Arguments
	}
	delete(arguments, "reason")
	text, _ := json.Marshal(arguments) // it was JSON a moment ago
	return channels.Cut(a.Mask.Mask(reason), 500), string(text)
}

// preview puts in a plan what its tool would do to a file.
func (a *attempt) preview(p *plan) {
	if a.Tool.Preview == nil {
		return
	}
	change, err := a.Tool.Preview(json.RawMessage(a.Arguments))
	r := &p.request
	r.Action.Summary, r.Action.Diff = strings.ReplaceAll(a.Mask.Mask(change.Summary), "\n", `\n`), a.Mask.Mask(change.Diff)
	r.Target.Host, r.Target.Dir = p.policy.Machine.Name, p.policy.Config.Gateway.Workspace
	p.before, p.impossible = change.Before, err
	p.call.Routine = a.ByModel && !change.Secret && !a.Tool.ShowsFile
}
