package config

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"gateway/config/secret"
)

// Operator is the user id, and the owner, of the console and the terminal.
const Operator = "operator"

// Channel is one bot on one platform.
type Channel struct {
	Name       string
	Platform   Platform
	Connection Connection
	Disabled   string // why the channel cannot connect, such as an empty token

	Routes   map[string]string // dm, group, channel or default, to an agent's key
	Bindings []Binding

	Owner           string
	AllowedUsers    IDs
	AllowedChannels IDs
	UnknownUsers    UnknownUserPolicy // empty when the key is absent
	GroupPolicy     GroupPolicy       // empty when the key is absent
	HomeChannel     string

	Shell       Shell
	Approval    Approval
	Permissions Permissions
	Sandbox     Sandbox
	Commands    []Command
	Environment *Environment // nil: commands run on this host

	Origin Origin
}

// Command returns the named command with the given name, or nil.
func (ch *Channel) Command(name string) *Command {
	if i := slices.IndexFunc(ch.Commands, func(c Command) bool { return c.Name == name }); i >= 0 {
		return &ch.Commands[i]
	}
	return nil
}

// Connection is all that an adapter needs.
type Connection struct {
	Platform string
	Token    secret.Value
	APIURL   string // empty: the platform's own
	// Own holds each of [Platform.Keys] by name. All are kept as secrets, so that none is printed by accident.
	Own map[string]secret.Value
}

// Text returns one of the platform's own settings.
func (c Connection) Text(key string) string { return c.Own[key].Reveal() }

// Port returns a setting of the kind [PortKey].
func (c Connection) Port(key string) int {
	port, _ := strconv.Atoi(c.Text(key)) // the loader has checked it
	return port
}

// Equal reports whether both are the same bot, set up the same way.
func (c Connection) Equal(d Connection) bool {
	return c.Platform == d.Platform && c.Token == d.Token && c.APIURL == d.APIURL && maps.Equal(c.Own, d.Own)
}

// IDs is a list of people or chats. One that is set but empty means nobody.
// People may be given as `role:ID` or `group:ID`.
type IDs struct {
	Set  bool
	List []string
}

// Has reports whether any of ids is listed.
func (l IDs) Has(ids ...string) bool {
	return slices.ContainsFunc(ids, func(id string) bool { return slices.Contains(l.List, id) })
}

// UnknownUserPolicy says what happens to a message from someone not admitted.
type UnknownUserPolicy string

// The values of unknown_user_policy.
const (
	DenyUnknown  UnknownUserPolicy = "deny"
	PairUnknown  UnknownUserPolicy = "pair"
	AllowUnknown UnknownUserPolicy = "allow"
)

// GroupPolicy says which messages in a group are for the bot.
type GroupPolicy string

// The values of group_policy.
const (
	MentionOnly GroupPolicy = "mention_only"
	RespondAll  GroupPolicy = "respond_all"
	CommandOnly GroupPolicy = "command_only"
	Observe     GroupPolicy = "observe"
)

// Binding sends the messages that match all its set conditions to an agent.
type Binding struct {
	Agent     string
	Peer      string
	Role      string // as `role:ID` or `group:ID`
	ChannelID string
	Account   string // the channel's name
	ChatType  string // dm, group or channel
	Priority  int

	Untrusted  bool // no shell, named commands or dangerous tools
	AllowTools IDs
	DenyTools  []string
	Pos        Pos
}

// Shell holds a channel's switches for running commands.
type Shell struct {
	Allow               bool
	AutoApprove         bool
	AcknowledgeExposed  bool
	AutoApproveReadOnly bool
	Timeout             time.Duration
}

// ApprovalMode names where approvals are answered.
type ApprovalMode string

// The values of approval_mode.
const (
	ModeChannel ApprovalMode = "channel"
	ModeGateway ApprovalMode = "gateway"
	ModeHTTP    ApprovalMode = "http"
	ModeWebhook ApprovalMode = "webhook"
)

// Approval says who is asked, where and for how long.
type Approval struct {
	Mode    ApprovalMode
	Chat    string // approval_channel
	EnvChat string // SLACK_APPROVAL_CHANNEL, TELEGRAM_CHAT_ID or DISCORD_APPROVAL_CHANNEL
	Users   IDs    // approval_users, else the platform's variable
	Timeout time.Duration
	Quorum  int
	Self    bool

	WebhookURL    string // approval_webhook_url
	EnvWebhookURL string // APPROVAL_WEBHOOK_URL
	WebhookSecret secret.Value
	NotifyURL     string
	HTTPHost      string
	HTTPPort      int
}
