package broker

import (
	"encoding/json"
	"time"

	"gateway/approval"
)

// Announcement describes a request to another system.
type Announcement struct {
	RequestID string          `json:"request_id"`
	ToolName  string          `json:"tool_name"`
	Arguments json.RawMessage `json:"arguments"`
	AgentName string          `json:"agent_name"`
	RiskLevel string          `json:"risk_level"`
	SessionID string          `json:"session_id"`
	Context   Circumstances   `json:"context"`
}

// Circumstances are what a card shows beside the command.
type Circumstances struct {
	Channel     string    `json:"channel"`
	Requester   string    `json:"requester"`
	Where       string    `json:"where"`
	Question    string    `json:"question,omitempty"`
	Reason      string    `json:"reason,omitempty"` // the model's words
	Command     string    `json:"command"`
	Host        string    `json:"host,omitempty"`
	Servers     []string  `json:"servers,omitempty"`
	Folder      string    `json:"folder,omitempty"`
	Confinement string    `json:"confinement,omitempty"`
	Hosts       []string  `json:"hosts,omitempty"` // approved with the command
	Deadline    time.Time `json:"deadline"`
}

// Announce describes r.
func Announce(r *approval.Request) Announcement {
	o := r.Source
	return Announcement{
		RequestID: r.ID, ToolName: r.Action.Tool, Arguments: json.RawMessage(r.Action.Arguments),
		AgentName: o.Agent, RiskLevel: r.Action.Risk, SessionID: o.Channel + ":" + o.Chat + ":" + o.Thread,
		Context: Circumstances{
			Channel: o.Channel, Requester: o.From.String(), Where: o.Where(), Command: r.Subject(),
			Question: o.Question, Reason: r.Action.Reason, Host: r.Target.Host, Servers: r.Target.Servers,
			Folder: r.Target.Dir, Confinement: r.Target.Confinement, Hosts: r.Target.Hosts, Deadline: r.Deadline,
		},
	}
}
