package approval

import (
	"time"

	"go.uber.org/zap"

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
	Why         string   `json:"why"`
	ApprovedBy  []string `json:"approved_by,omitempty"`
	DeniedBy    string   `json:"denied_by,omitempty"`
	Reason      string   `json:"reason,omitempty"`
	Ending      string   `json:"ending,omitempty"`
	Took        string   `json:"took,omitempty"`
}

// record notes what has just happened to r, in the audit chain and in the log.
func (b *Broker) record(tx *store.Tx, r *store.Request, kind, actor string) error {
	detail := Record{
		Requester: Requester(r.Origin), Where: Place(r.Origin), Agent: r.Origin.Agent,
		Tool: r.Action.Tool, Command: Subject(r.Action), Dir: r.Action.Dir, Confinement: r.Action.Confinement,
		Why: r.Why, Reason: r.Reason,
	}
	for _, by := range r.Approvals {
		detail.ApprovedBy = append(detail.ApprovedBy, Who(by))
	}
	if r.DeniedBy != nil {
		detail.DeniedBy = Who(*r.DeniedBy)
	}
	if r.Result != nil {
		detail.Ending, detail.Took = r.Result.Ending, r.Result.Took.Round(time.Millisecond).String()
	}
	fields := []zap.Field{zap.Int64("turn", r.Turn), zap.String("request", r.ID), zap.String("channel", r.Origin.Channel),
		zap.String("tool", r.Action.Tool), zap.String("by", actor)}
	if kind == "requested" {
		fields = append(fields, zap.String("backend", r.Backend))
	}
	if detail.Ending != "" {
		fields = append(fields, zap.String("ending", detail.Ending))
	}
	tx.After(func() { b.log.Info("request "+kind, fields...) })
	return tx.Audit(store.AuditEntry{Kind: kind, Channel: r.Origin.Channel, Actor: actor, Request: r.ID}, detail)
}
