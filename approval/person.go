package approval

import (
	"cmp"
	"fmt"
	"strings"

	"gateway/config"
)

// Person is whoever asks or decides, by whatever route they came.
type Person struct {
	Via  Via    `json:"via"`
	ID   string `json:"user,omitempty"`
	Name string `json:"name,omitempty"`
	// Chat is where they spoke, and Direct is set if that is one to one.
	Chat   string `json:"chat,omitempty"`
	Direct bool   `json:"direct,omitempty"`

	// Override is set when the operator decides in the place of those who must.
	Override bool `json:"override,omitempty"`

	// These are true of one moment, so they are looked up and never stored.
	Groups   []string `json:"-"` // those of their roles and groups that the config names
	Standing Standing `json:"-"`
}

// Via is the route by which a person came.
type Via string

// The routes.
const (
	ViaChat     Via = "chat"
	ViaConsole  Via = "console" // someone from chat, logged in as themselves
	ViaControl  Via = "control" // the control token, or a login made with it
	ViaWebhook  Via = "webhook"
	ViaSchedule Via = "schedule"
	ViaHook     Via = "hook"
	ViaWorkflow Via = "workflow"
)

// Known reports whether a chat platform vouches for who the person is. Each such person has one vote.
func (p Person) Known() bool { return p.Via == ViaChat || p.Via == ViaConsole }

// Standing is how far a person is trusted on a channel.
type Standing int

// The standings.
const (
	Stranger Standing = iota
	Guest             // let in by unknown_user_policy: may ask, and never approves
	Admitted
)

// In reports whether the list names the person, or a group of theirs.
func (p Person) In(list config.IDs) bool { return list.Has(p.ID) || list.Has(p.Groups...) }

// IsGroup reports whether an entry in a list of people stands for several.
func IsGroup(entry string) bool {
	return strings.HasPrefix(entry, "role:") || strings.HasPrefix(entry, "group:")
}

// Actor is what the audit log files the person under.
func (p Person) Actor() string { return cmp.Or(p.ID, string(p.Via)) }

// Called is what people call the person. They choose that themselves, so a record uses [Person.String].
func (p Person) Called() string {
	if p.ID != "" && p.Name != "" {
		return oneLine(p.Name, 60)
	}
	return p.String()
}

// String names the person beyond doubt.
func (p Person) String() string {
	switch {
	case p.ID != "":
		return named(p.Name, p.ID)
	case p.Name != "":
		return fmt.Sprintf("%s (%s)", p.Name, p.Via)
	case p.Via == ViaWebhook:
		return "the approval webhook"
	}
	return "the operator"
}
