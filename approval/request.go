package store

import "time"

// RequestState is where a request stands.
type RequestState string

// The states of a request. One that policy lets through begins as Started,
// and one that it refuses as Denied.
const (
	Pending   RequestState = "pending"
	Approved  RequestState = "approved"
	Started   RequestState = "started"
	Finished  RequestState = "finished"
	Unknown   RequestState = "unknown"
	Denied    RequestState = "denied"
	TimedOut  RequestState = "timed_out"
	Cancelled RequestState = "cancelled"
)

// leadsTo reports whether a request may move from s to next. Nothing leads
// back to Started, so nothing is started twice.
func (s RequestState) leadsTo(next RequestState) bool {
	switch s {
	case next:
		return true
	case Pending:
		return next == Approved || next == Denied || next == TimedOut || next == Cancelled
	case Approved:
		return next == Started || next == Cancelled || next == Unknown
	case Started:
		return next == Finished || next == Unknown
	}
	return false
}

// Request is one tool call: what was asked, who decided, and how it ended.
type Request struct {
	ID        string       `json:"id"`
	State     RequestState `json:"state"`
	Turn      int64        `json:"turn"`
	CallIndex int          `json:"call_index"` // how many calls came before it in its turn
	Created   time.Time    `json:"created"`

	Origin Origin `json:"origin"`
	Action Action `json:"action"`
	Why    string `json:"why"` // policy's reason for running, asking or refusing

	Backend   string    `json:"backend,omitempty"` // where it was announced; empty if nobody was asked
	Announced bool      `json:"announced,omitempty"`
	Deadline  time.Time `json:"deadline,omitzero"`
	Quorum    int       `json:"quorum,omitempty"`
	Grantable bool      `json:"grantable,omitempty"`
	Cards     []Card    `json:"cards,omitempty"`
	Spare     []string  `json:"spare,omitempty"` // chats to try if no card can be delivered

	Approvals []Decider `json:"approvals,omitempty"`
	DeniedBy  *Decider  `json:"denied_by,omitempty"`
	Reason    string    `json:"reason,omitempty"` // for a denial or a cancellation
	Result    *Result   `json:"result,omitempty"`
}

// Origin is who asked, and where.
type Origin struct {
	Channel  string `json:"channel"`
	Agent    string `json:"agent"`
	Chat     string `json:"chat"`
	ChatName string `json:"chat_name,omitempty"`
	Thread   string `json:"thread,omitempty"`
	ReplyTo  string `json:"reply_to,omitempty"`
	Direct   bool   `json:"direct,omitempty"`
	User     string `json:"user"`
	UserName string `json:"user_name,omitempty"`
}

// Action is exactly what will run.
type Action struct {
	Tool      string `json:"tool"`      // as the model knows it
	Arguments string `json:"arguments"` // JSON
	Risk      string `json:"risk,omitempty"`

	// The rest is set for commands only.
	Script  string        `json:"script,omitempty"`
	Named   bool          `json:"named,omitempty"` // the operator's script; one copy runs at a time
	Args    []string      `json:"args,omitempty"`
	Dir     string        `json:"dir,omitempty"`
	Timeout time.Duration `json:"timeout,omitempty"`
	Mode    string        `json:"mode,omitempty"`
	Detach  bool          `json:"detach,omitempty"`

	WantsUnconfined bool `json:"wants_unconfined,omitempty"`
	WantsReadOnly   bool `json:"wants_read_only,omitempty"`
	// Confinement is for people to read, and Fence a digest of the settings behind it.
	Confinement string `json:"confinement,omitempty"`
	Fence       string `json:"fence,omitempty"`
}

// Card is one copy of a request's card.
type Card struct {
	To     string `json:"to"` // a chat or a user
	Thread string `json:"thread,omitempty"`
	Direct bool   `json:"direct,omitempty"` // To is known to be one person
	// Chat and MessageID are set once it has been delivered.
	Chat      string `json:"chat,omitempty"`
	MessageID string `json:"message_id,omitempty"`
}

// Decider is someone who approved or denied.
type Decider struct {
	Via    string `json:"via"` // chat, control or webhook
	User   string `json:"user,omitempty"`
	Name   string `json:"name,omitempty"`
	Chat   string `json:"chat,omitempty"`
	Direct bool   `json:"direct,omitempty"`
}

// Result is how a call ended.
type Result struct {
	ExitCode int           `json:"exit_code"`
	Ending   string        `json:"ending"` // in words, such as "exit code 0" or "timed out after 5m"
	Took     time.Duration `json:"took"`
	Output   string        `json:"output,omitempty"`
}
