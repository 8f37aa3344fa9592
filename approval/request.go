package approval

import (
	"time"

	"gateway/channels"
	"gateway/shell"
	"gateway/shell/egress"
)

// Request is one thing that someone wants done: what, where, who decided, and how it ended.
// It holds all that is needed to show it and to judge it again. Secrets in it are masked.
type Request struct {
	ID      string    `json:"id"`
	Kind    Kind      `json:"kind"`
	State   State     `json:"state"`
	Created time.Time `json:"created"`

	// Turn is zero for work that belongs to none, such as a workflow's step.
	Turn      int64 `json:"turn,omitempty"`
	CallIndex int   `json:"call_index,omitempty"` // how many calls came before it in its turn
	// Job is the turn that runs it in the background, once it has been handed over.
	Job int64 `json:"job,omitempty"`
	// Parent is the running request that raised this one, which ends with it.
	Parent string `json:"parent,omitempty"`

	Source Source `json:"source"`
	Action Action `json:"action"`
	Target Target `json:"target"`
	Limits Limits `json:"limits,omitzero"`
	// Digest is of the real bytes, the agent and the folder. Only a call that has the same may start.
	// It is empty in a request that was stored in format 1.
	Digest string `json:"digest,omitempty"`
	Why    string `json:"why"` // policy's reason for running, asking or refusing

	// Under is the request whose task approval let this one run unasked.
	Under string `json:"under,omitempty"`

	Backend   Backend   `json:"backend,omitempty"` // where it was announced; empty if nobody was asked
	Announced bool      `json:"announced,omitempty"`
	Deadline  time.Time `json:"deadline,omitzero"`
	Terms     *Terms    `json:"terms,omitempty"`
	Quorum    int       `json:"quorum,omitempty"`
	Grantable bool      `json:"grantable,omitempty"`
	Task      *Task     `json:"task,omitempty"`
	Approvers []string  `json:"approvers,omitempty"` // the users and groups who are asked in chat, if the config names any
	Advice    string    `json:"advice,omitempty"`    // Markdown for the requester, while it waits
	Cards     []Posting `json:"cards,omitempty"`
	Spare     []string  `json:"spare,omitempty"` // chats to try if no card can be delivered

	Approvals []Person  `json:"approvals,omitempty"`
	Decided   time.Time `json:"decided,omitzero"`
	DeniedBy  *Person   `json:"denied_by,omitempty"`
	Reason    string    `json:"reason,omitempty"`    // for a denial or a cancellation
	RaisedBy  *Person   `json:"raised_by,omitempty"` // who had it asked again, once it had timed out
	Result    *Result   `json:"result,omitempty"`
}

// Running reports whether r is a command or a job that is under way.
func (r *Request) Running() bool {
	return (r.Kind == Command || r.Kind == NamedCommand) && (r.State == Started || r.State == Approved && r.Job != 0)
}

// MayBeRetried reports whether r's turn is still there when r ends, and so may try it again. A job's is not.
func (r *Request) MayBeRetried() bool { return r.Turn != 0 && r.Job == 0 }

// Kind is what a request asks for.
type Kind string

// The kinds.
const (
	Command      Kind = "command"
	NamedCommand Kind = "named" // a script that the operator wrote
	ToolCall     Kind = "tool"
	Connection   Kind = "connection" // of a running command, to a host that is not listed
)

// Source is who asked, and where the answer goes.
type Source struct {
	From     Person            `json:"from"`
	Channel  string            `json:"channel"`
	Agent    string            `json:"agent"`
	Chat     string            `json:"chat"`
	ChatName string            `json:"chat_name,omitempty"`
	ChatKind channels.ChatKind `json:"chat_kind,omitempty"`
	Within   string            `json:"within,omitempty"` // the chat that holds Chat, where a thread is a chat of its own
	Thread   string            `json:"thread,omitempty"`
	ReplyTo  string            `json:"reply_to,omitempty"`

	// Question is the start of what the model was asked. It is empty for a call that was typed.
	Question string `json:"question,omitempty"`
	// ReadOthers is set when the model has read what other people wrote, which may have steered it.
	ReadOthers bool `json:"read_others,omitempty"`
}

// Direct reports whether the request was made in a one-to-one chat.
func (s Source) Direct() bool { return s.ChatKind == channels.DM }

// Speaker returns the requester, as someone who spoke in that chat.
func (s Source) Speaker() Person {
	s.From.Chat, s.From.Direct = s.Chat, s.Direct()
	return s.From
}

// Action is what will be done.
type Action struct {
	Tool      string   `json:"tool"`      // as the model knows it
	Arguments string   `json:"arguments"` // JSON
	Risk      string   `json:"risk,omitempty"`
	Script    string   `json:"script,omitempty"`
	Args      []string `json:"args,omitempty"` // the script's "$@"

	Reason      string `json:"reason,omitempty"`      // the model's own words
	Description string `json:"description,omitempty"` // the operator's, of a named command
	// OtherChat is set when it names a file that was attached in another chat.
	OtherChat bool `json:"other_chat,omitempty"`
	// Summary and Diff say what a tool would do to a file.
	Summary string `json:"summary,omitempty"`
	Diff    string `json:"diff,omitempty"`
}

// Target is where an action takes place, and what fences it in there.
type Target struct {
	Host        string     `json:"host,omitempty"` // for people to read
	Dir         string     `json:"dir,omitempty"`
	Mode        shell.Mode `json:"mode,omitempty"`
	Confinement string     `json:"confinement,omitempty"` // for people to read
	Fence       string     `json:"fence,omitempty"`       // see [Policy.Fence]

	// Servers are where a command runs, if not on this host. The list is fixed when the request is made.
	Servers []string `json:"servers,omitempty"`
	Pins    []string `json:"pins,omitempty"` // of those servers; see [config.Server]
	// Hosts are shown on a command's card, and approved with it.
	Hosts []string `json:"hosts,omitempty"`
	// Reach is what a command may reach because the operator wrote it, for people to read.
	Reach []string `json:"reach,omitempty"`
	// Connection is what a request of that kind asks about.
	Connection *egress.Question `json:"connection,omitempty"`
}

// Limits bound a command's life.
type Limits struct {
	Timeout    time.Duration `json:"timeout,omitempty"`
	Detach     bool          `json:"detach,omitempty"`     // what it starts may outlive it
	Background bool          `json:"background,omitempty"` // it is a job, which outlives its turn
	Rolling    bool          `json:"rolling,omitempty"`    // one server at a time, until one fails
	// Lock, if set, is held while it runs, and keeps others that name it from starting.
	Lock string `json:"lock,omitempty"`
}

// Posting is one copy of a request's card.
type Posting struct {
	To     string `json:"to"` // a chat or a user
	Thread string `json:"thread,omitempty"`
	Direct bool   `json:"direct,omitempty"` // To is known to be one person
	// Chat and MessageID are set once it has been delivered.
	Chat      string `json:"chat,omitempty"`
	MessageID string `json:"message_id,omitempty"`
}

// Result is how a call ended.
type Result struct {
	ExitCode int           `json:"exit_code"`
	Ending   string        `json:"ending"` // in words, such as "exit code 0" or "timed out after 5m"
	Took     time.Duration `json:"took"`
	Output   string        `json:"output,omitempty"`
	// Reached and Refused are hosts, as in [shell.Exit].
	Reached []string `json:"reached,omitempty"`
	Refused []string `json:"refused,omitempty"`

	Servers []ServerResult `json:"servers,omitempty"`
}
