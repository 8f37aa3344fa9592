package discord

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/bwmarrin/discordgo"

	"gateway/channels"
)

// These hold the fields that we read. The library's own types lack some of
// them, and lose a whole message over one component of a newer kind.

func sender(u discordgo.User) channels.Sender {
	return channels.Sender{ID: u.ID, Name: cmp.Or(u.GlobalName, u.Username), Bot: u.Bot || u.System}
}

type member struct {
	User    discordgo.User `json:"user"` // absent from messages
	Roles   []string       `json:"roles"`
	Pending bool           `json:"pending"`
	Flags   int            `json:"flags"`
	absent  bool
}

// holds reports whether m has a role. That of @everyone has the guild's own id.
func (m member) holds(role, guild string) bool {
	const guest = 1 << 4
	return !m.absent && !m.Pending && m.Flags&guest == 0 && (role == guild || slices.Contains(m.Roles, role))
}

type role struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Tags struct {
		BotID string `json:"bot_id"`
	} `json:"tags"`
}

type guild struct {
	ID       string    `json:"id"`
	Name     string    `json:"name"`
	Roles    []role    `json:"roles"`
	Channels []chat    `json:"channels"`
	Threads  []chat    `json:"threads"`
	Joined   time.Time `json:"joined_at"` // by the bot
}

type chat struct {
	ID     string                `json:"id"`
	Type   discordgo.ChannelType `json:"type"`
	Name   string                `json:"name"`
	Guild  string                `json:"guild_id"`
	Parent string                `json:"parent_id"` // of a plain channel, its category

	LastMessage string `json:"last_message_id"`
}

func (c chat) isThread() bool { return (&discordgo.Channel{Type: c.Type}).IsThread() }

func (c chat) holdsMessages() bool {
	const media = 16 // a forum of pictures
	return c.Type != discordgo.ChannelTypeGuildCategory && c.Type != discordgo.ChannelTypeGuildForum && c.Type != media
}

func (c chat) kind() channels.ChatKind {
	switch c.Type {
	case discordgo.ChannelTypeDM:
		return channels.DM
	case discordgo.ChannelTypeGroupDM:
		return channels.Group
	default:
		return channels.Channel
	}
}

type message struct {
	ID           string                   `json:"id"`
	Type         discordgo.MessageType    `json:"type"`
	Chat         string                   `json:"channel_id"`
	ChatType     *discordgo.ChannelType   `json:"channel_type"`
	Guild        string                   `json:"guild_id"` // absent from history, like Member
	Author       discordgo.User           `json:"author"`
	Member       *member                  `json:"member"`
	Webhook      string                   `json:"webhook_id"`
	Content      string                   `json:"content"`
	Mentions     []discordgo.User         `json:"mentions"`
	MentionRoles []string                 `json:"mention_roles"`
	MentionsAll  bool                     `json:"mention_everyone"`
	Embeds       []discordgo.MessageEmbed `json:"embeds"`
	RepliesTo    *message                 `json:"referenced_message"`
	Forwards     []struct {
		Message message `json:"message"`
	} `json:"message_snapshots"`
	Attachments []discordgo.MessageAttachment `json:"attachments"`
	Reference   struct {
		Chat string `json:"channel_id"`
	} `json:"message_reference"`
	Components []component `json:"components"`
	Stickers   []sticker   `json:"sticker_items"`
	Poll       *poll       `json:"poll"`
}

// UnmarshalJSON skips a field of an unexpected type, which must not cost the message, or its page of history.
func (m *message) UnmarshalJSON(data []byte) error {
	type fields message
	_ = json.Unmarshal(data, (*fields)(m)) // data is valid, so only a field can be at fault
	return nil
}

// fromPerson reports whether a person wrote m, as opposed to a program or a notice of Discord's.
func (m *message) fromPerson() bool {
	return m.Author.ID != "" && !sender(m.Author).Bot && m.Webhook == "" &&
		(m.Type == discordgo.MessageTypeDefault || m.Type == discordgo.MessageTypeReply)
}

// ordinal returns an id as a number, which grows with time, or 0 if it is not one.
func ordinal(id string) uint64 {
	n, err := strconv.ParseUint(id, 10, 64)
	if err != nil {
		return 0
	}
	return n
}

// ordinalAt returns the lowest id that could be given at t.
func ordinalAt(t time.Time) uint64 {
	const epoch = 1420070400000
	return uint64(max(t.UnixMilli()-epoch, 0)) << timeShift
}

// timeShift is how far up in an id its milliseconds lie.
const timeShift = 22
