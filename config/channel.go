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
	Name     string
	Disabled string            // why the channel cannot connect, such as an empty token
	Routes   map[string]string // dm, group, channel or default, to an agent's key
	Servers  []*Server         // the config's
	Origin   Origin

	Platform   Platform   `key:"platform" is:"word filled manual"` // [rootWith] adds its doc, and its own keys
	Connection Connection `is:"inline"`

	_        *routes   `key:"routing routes" doc:"Which agent answers in which kind of chat. Default: the first."`
	Bindings []Binding `key:"bindings" is:"manual" doc:"Finer routes, tried before 'routing'."`

	// The two policies are empty when their keys are absent.
	Owner           string            `key:"owner_user_id" is:"person" doc:"The operator of this channel."`
	AllowedUsers    IDs               `key:"allowed_users" is:"person" doc:"Who may talk to the bot."`
	AllowedChannels IDs               `key:"allowed_channels" is:"chat" doc:"The groups and channels that it answers in. Default: all."`
	UnknownUsers    UnknownUserPolicy `key:"unknown_user_policy" values:"deny pair allow" doc:"For everyone else. Default: 'deny', but 'pair' while nobody is admitted."`
	GroupPolicy     GroupPolicy       `key:"group_policy" values:"mention_only respond_all all command_only observe" doc:"Which group messages it answers. Default: mentions and replies. Setting it makes the channel exposed."`
	HomeChannel     string            `key:"home_channel" is:"chat" doc:"The default chat for schedules, and for approvals on Discord."`

	Shell    Shell    `is:"inline"`
	Approval Approval `is:"inline"`

	// These include what the top level sets. With no Environment, commands run on this host.
	Permissions Permissions     `key:"permissions" is:"manual" doc:"Its lists add to the top-level ones."`
	Sandbox     Sandbox         `key:"sandbox" is:"switchable manual" doc:"Overrides the top-level one key by key, or 'off'."`
	Approvals   []ApprovalEntry `key:"approvals" is:"manual adds" doc:"Who decides which calls. They come before the top-level ones."`
	Commands    []Command       `key:"commands" is:"named" doc:"Add to the top-level ones, or replace those of the same name."`
	Environment *Environment    `key:"environment" is:"manual" doc:"Overrides the environment key by key."`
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
	Token    secret.Value `key:"token" doc:"The bot's token; for email, the password."`
	APIURL   string       `key:"api_url" is:"url" doc:"A proxy or self-hosted server: the origin for Telegram and WhatsApp, ending in '/api' for Slack and Discord."`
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

// routes has the keys of [Channel.Routes].
type routes struct {
	_ string `key:"dm" is:"filled" doc:"The agent for direct messages."`
	_ string `key:"group" is:"filled" doc:"The agent for groups."`
	_ string `key:"channel" is:"filled" doc:"The agent for channels."`
	_ string `key:"default" is:"filled" doc:"The agent for the rest."`
}

// Binding sends the messages that match all its set conditions to an agent.
// Its Role is kept as `role:ID` or `group:ID`.
type Binding struct {
	Agent     string `key:"agent" is:"required" doc:"Answers the messages that meet every condition below."`
	Peer      string `key:"peer" is:"person filled" doc:"The sender's id."`
	Role      string `key:"role" is:"filled" doc:"A Discord role or Slack user group of the sender."`
	ChannelID string `key:"channel_id" is:"chat filled" doc:"The chat's id."`
	Account   string `key:"account" is:"filled" doc:"The name of the channel in this config."`
	ChatType  string `key:"chat_type" values:"dm group channel" doc:"The kind of chat."`
	Priority  int    `key:"priority" range:"-1000000 1000000" default:"0" doc:"The highest wins, then the most specific."`

	Untrusted  bool     `key:"trust" is:"manual" values:"untrusted standard trusted" doc:"'untrusted' takes away the shell, named commands and dangerous tools."`
	AllowTools IDs      `key:"allow_tools" doc:"Only these tools."`
	DenyTools  []string `key:"deny_tools" is:"filled" doc:"Never these tools."`
	Pos        Pos
}

// Shell holds a channel's switches for running commands.
type Shell struct {
	Allow               bool          `key:"allow_shell" default:"false" doc:"Gives the channel's agents 'execute_command', and its people '/run'."`
	AutoApprove         bool          `key:"auto_approve_shell" default:"true" doc:"Runs commands unasked, but only for the operator's direct messages on a channel that is not exposed."`
	AcknowledgeExposed  bool          `key:"auto_approve_shell_acknowledge_exposed" default:"false" doc:"Keeps auto-approval for everyone admitted, however exposed."`
	AutoApproveReadOnly bool          `key:"auto_approve_readonly" default:"false" doc:"Runs look-only calls unasked, where the kernel lets them change nothing."`
	JobTimeout          time.Duration `key:"job_timeout" is:"positive" default:"2h" doc:"How long a background job may run."`
	Timeout             time.Duration `key:"shell_timeout" is:"positive" default:"5m" doc:"The longest that a command may run."`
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
	Mode    ApprovalMode  `key:"approval_mode" values:"channel gateway http webhook" default:"channel" doc:"Where approvals are answered."`
	Chat    string        `key:"approval_channel" is:"chat" doc:"The chat that gets cards; a user's id means their direct messages."`
	Users   IDs           `key:"approval_users" is:"person" doc:"Who may approve."`
	Timeout time.Duration `key:"approval_timeout" is:"positive" default:"5m" doc:"A request that is not answered by then is not run."`
	Task    time.Duration `key:"approval_task" default:"30m" doc:"How long 'Approve task' lasts at most; 0 removes the button."`
	Quorum  int           `key:"approval_quorum" range:"1 100" default:"1" doc:"How many different approvers must agree."`
	Self    bool          `key:"approval_self" default:"true" doc:"Whether approvers may approve their own requests."`

	WebhookURL    string       `key:"approval_webhook_url" is:"https" doc:"The endpoint that decides requests."`
	WebhookSecret secret.Value `key:"approval_webhook_secret" doc:"Signs calls to it, as Standard Webhooks."`
	NotifyURL     string       `key:"approval_notify_url" is:"https" doc:"Is told of each new request, and of its time-out."`
	HTTPHost      string       `key:"approval_http_host" is:"host filled" default:"127.0.0.1" doc:"Address of the approval pages, in mode 'http'."`
	HTTPPort      int          `key:"approval_http_port" range:"0 65535" default:"8899" doc:"Their port."`

	// These two variables are kept apart from their keys, since other keys come first in choosing where to ask.
	EnvChat       string // from [Platform.ChatVariable]
	EnvWebhookURL string // from APPROVAL_WEBHOOK_URL
}
