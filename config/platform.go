package config

import (
	"math"
	"slices"
	"strings"
)

// The names of the two platforms that are built in. The terminal cannot be named in a file.
const (
	Console  = "console"
	Terminal = "terminal"
)

// Platform is what the loader and policy need to know about a chat service.
// Each adapter's package declares its own, which comes here through [Options].
// A trait that is left out takes the value that grants the least.
type Platform struct {
	Name  string // as a config writes it
	Title string // as prose does

	TokenVariable string        // stands in for the key `token`
	Keys          []PlatformKey // its own, whose names no other platform may use
	// Check reports what the kinds of a channel's keys cannot catch. It may be nil.
	Check func(channel *Value)
	// HostKey and PortKey name the keys of the address that its adapter listens on, if any.
	HostKey, PortKey string
	// The variables that stand in for approval_channel and approval_users.
	ChatVariable, ApproversVariable string

	Prefix          string // starts a chat command there
	GroupPrefix     string // "role:" or "group:", if it has either
	Cards           bool   // it can show approval cards
	CardsGoHome     bool   // they fall back to home_channel, and not to the owner
	ProvesSender    bool   // a sender cannot be forged, so their calls may be auto-approved
	AdmitsWorkspace bool   // its workspace's full members are admitted while allowed_users is absent
	OnlyGroups      bool   // a shared chat has the chat_type group, and not channel

	// IsPerson tells a person's id from a shared chat's. It is nil where they look alike.
	IsPerson func(id string) bool
	// SpellUser and SpellChat rewrite an id from the config as the platform reports it. They may be nil.
	SpellUser, SpellChat func(id string) string
}

// Builtin returns the platform [Console] or [Terminal].
func Builtin(name string) Platform {
	return Platform{Name: name, Prefix: "/", Cards: true, ProvesSender: true}
}

// PlatformKey is a channel's key that only one platform has.
type PlatformKey struct {
	Name     string
	Kind     KeyKind
	Default  string
	Variable string // stands in for it; a key that has one is needed to connect
	Label    string // what `gateway init` asks for
	Doc      string
}

// KeyKind is the type of a [PlatformKey].
type KeyKind kind

// The kinds of key that a platform may have.
const (
	WordKey   = KeyKind(kindWord)
	SecretKey = KeyKind(kindSecret)
	HostKey   = KeyKind(kindHost)
	PortKey   = KeyKind(kindInt)
)

// Needs returns the keys without which the platform cannot connect.
func (p Platform) Needs() []PlatformKey {
	token := PlatformKey{Name: "token", Kind: SecretKey, Variable: p.TokenVariable, Label: "Bot token"}
	return slices.DeleteFunc(append([]PlatformKey{token}, p.Keys...), func(k PlatformKey) bool { return k.Variable == "" })
}

// A hook asks under the id HookPrefix + its path, and a schedule under SchedulePrefix + its name.
const (
	HookPrefix     = "hook:"
	SchedulePrefix = "schedule:"
)

// spell writes an id from the config as the platform reports it. A hook's or a schedule's is ours, and stays as it is.
func spell(as func(string) string, id string) string {
	if as == nil || strings.HasPrefix(id, HookPrefix) || strings.HasPrefix(id, SchedulePrefix) {
		return id
	}
	return as(id)
}

// rootWith returns the top-level block, with the keys of the platforms added to a channel's.
func rootWith(platforms []Platform) *block {
	declareKeys()
	root, channel := rootBlock, channelBlock
	root.keys, channel.keys = slices.Clone(root.keys), slices.Clone(channel.keys)
	root.find("channels").of = &channel
	var names []string
	for _, p := range platforms {
		names = append(names, "`"+p.Name+"`")
		for _, own := range p.Keys {
			k := key{name: own.Name, platform: p.Name, kind: kind(own.Kind), def: own.Default, doc: own.Doc}
			if k.filled = own.Variable == "" && own.Kind != PortKey; own.Kind == PortKey {
				k.max = math.MaxUint16
			}
			if own.Kind == PortKey && own.Name != p.PortKey { // a listener's 0 takes a free port
				k.min = 1
			}
			channel.keys = append(channel.keys, k)
		}
	}
	channel.find("platform").doc = "One of " + strings.Join(names, ", ") + ". Default: NAME."
	return &root
}
