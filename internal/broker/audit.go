package broker

import (
	"encoding/json"
	"strings"
	"time"

	"go.uber.org/zap"

	"gateway/approval"
	"gateway/internal/store"
)

// Record is the detail of a request's audit entries. Each stands by itself,
// since the request is pruned long before the log is.
type Record struct {
	Requester   string   `json:"requester"`
	Where       string   `json:"where"`
	Agent       string   `json:"agent"`
	Tool        string   `json:"tool"`
	Command     string   `json:"command"`
	Dir         string   `json:"dir,omitempty"`
	Confinement string   `json:"confinement,omitempty"`
	Background  bool     `json:"background,omitempty"`
	Why         string   `json:"why"`
	ApprovedBy  []string `json:"approved_by,omitempty"`
	Task        string   `json:"task,omitempty"`     // the request, perhaps this one, whose approval covers its whole task
	Override    bool     `json:"override,omitempty"` // the operator approved in the place of its approvers
	DeniedBy    string   `json:"denied_by,omitempty"`
	Reason      string   `json:"reason,omitempty"`
	Ending      string   `json:"ending,omitempty"`
	Took        string   `json:"took,omitempty"`
	Hosts       []string `json:"hosts,omitempty"` // on its card
	Reached     []string `json:"reached,omitempty"`
	Refused     []string `json:"refused,omitempty"`
	Servers     []string `json:"servers,omitempty"`
	Rolling     bool     `json:"rolling,omitempty"`
	// Results has one record for each server, once the request has ended.
	Results []approval.ServerResult `json:"results,omitempty"`
	// The chain is kept for good, so it holds no question's text, nor the reason that the model gave.
	QuestionDigest string `json:"question_sha256,omitempty"`
}

// Fetches is the detail of the audit entry for one call of a web tool.
type Fetches struct {
	Requester string   `json:"requester"`
	Where     string   `json:"where"`
	Agent     string   `json:"agent"`
	Tool      string   `json:"tool"`
	Reached   []string `json:"reached,omitempty"` // URLs
	Refused   []string `json:"refused,omitempty"`
}

// subjectWithoutReason is the request's subject without the model's reason, which is among a tool's arguments.
func subjectWithoutReason(r *approval.Request) string {
	if r.Kind != approval.ToolCall || r.Action.Reason == "" {
		return r.Subject()
	}
	var arguments map[string]json.RawMessage
	_ = json.Unmarshal([]byte(r.Action.Arguments), &arguments) // the reason was read from them
	delete(arguments, "reason")
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(arguments) // they were JSON a moment ago
	bare := *r
	bare.Action.Arguments = strings.TrimSpace(text.String())
	return bare.Subject()
}

// record notes what has just happened to r, in the audit chain and in the log.
func (b *Broker) record(tx *store.Tx, r *approval.Request, kind, actor string) error {
	detail := Record{
		Requester: r.Source.From.String(), Where: r.Source.Where(), Agent: r.Source.Agent,
		Tool: r.Action.Tool, Command: subjectWithoutReason(r), Dir: r.Target.Dir, Confinement: r.Target.Confinement,
		Why: r.Why, Reason: r.Reason, Hosts: r.Target.Hosts, QuestionDigest: store.QuestionDigest(r.Source.Question),
		Background: r.Limits.Background, Servers: r.Target.Servers, Rolling: r.Limits.Rolling, Task: r.Under,
	}
	for _, by := range r.Approvals {
		detail.ApprovedBy, detail.Override = append(detail.ApprovedBy, by.String()), by.Override
	}
	if r.Task != nil && !r.Task.Until.IsZero() {
		detail.Task = r.ID
	}
	if r.DeniedBy != nil {
		detail.DeniedBy = r.DeniedBy.String()
	}
	if r.Result != nil {
		detail.Ending, detail.Took = r.Result.Ending, r.Result.Took.Round(time.Millisecond).String()
		detail.Reached, detail.Refused, detail.Results = r.Result.Reached, r.Result.Refused, r.Result.Servers
	}
	fields := []zap.Field{zap.Int64("turn", r.Turn), zap.String("request", r.ID), zap.String("channel", r.Source.Channel),
		zap.String("tool", r.Action.Tool), zap.String("by", actor)}
	if kind == "requested" {
		fields = append(fields, zap.String("backend", string(r.Backend)))
	}
	if detail.Ending != "" {
		fields = append(fields, zap.String("ending", detail.Ending))
	}
	tx.After(func() { b.log.Info("request "+kind, fields...) })
	entry := store.AuditEntry{Kind: kind, Channel: r.Source.Channel, Actor: actor, Request: r.ID, Question: r.Source.Question}
	return tx.Audit(entry, detail)
}
