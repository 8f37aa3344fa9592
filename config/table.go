package config

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	"gateway/config/secret"
)

// A key describes one setting, as its field declares it. Keys drive checking, decoding,
// merging, suggestions, provenance, the JSON Schema and the reference docs.
type key struct {
	name     string
	aliases  []string
	kind     kind
	list     bool // several of kind
	def      string
	values   []string // of a kindEnum
	min, max int      // of a number
	of       *block   // of a kindBlock or kindNamed
	doc      string
	field    []int // its index in the struct that its block is decoded into

	platform string // the only one that it applies to
	required bool
	filled   bool   // empty is an error, since it would widen access
	trusted  bool   // refused in a file that was merely found
	adds     bool   // a higher layer adds to the list and cannot remove from it
	canBeOff bool   // a block that may be written as `off`
	id       string // "person" or "chat", for the id of one
	manual   bool   // left out of decoding, for the loader to read
	group    bool   // a block whose keys are fields of the struct around it
}

type kind int

const (
	kindText   kind = iota // kept exactly
	kindWord               // a name or an id
	kindScript             // shell text, which has variables of its own
	kindSecret
	kindPath
	kindRule
	kindHost
	kindURL
	kindHTTPS // plain HTTP only on loopback
	kindBool
	kindInt
	kindFloat
	kindDuration
	kindEnum
	kindBlock   // a mapping with fixed keys
	kindNamed   // blocks by name
	kindTexts   // texts by name
	kindSecrets // secrets by name
	kindSchemas // JSON Schemas by name
)

// A block is a mapping with fixed keys.
type block struct {
	name   string
	fields reflect.Type // the struct that declares its keys
	keys   []key
	whole  bool // a higher layer replaces it, and does not merge with it

	ignored    string            // PraisonAI keys that have no counterpart, between spaces
	instead    map[string]string // more of those, each with what to use
	mayBeBlank string            // our keys that PraisonAI writes blank for "the default", where that opens nothing
	refused    map[string]string // PraisonAI keys that it would be unsafe to ignore, with the remedy
	hints      map[string]string // names that other products use, with our key
	shorthand  string            // the key that a single value stands for
}

// find returns the key with the given name or alias, or nil.
func (b *block) find(name string) *key {
	if b == nil {
		return nil
	}
	for i := range b.keys {
		if k := &b.keys[i]; k.name == name || slices.Contains(k.aliases, name) {
			return k
		}
	}
	return nil
}

func (b *block) names() []string {
	var names []string
	for _, k := range b.keys {
		names = append(append(names, k.name), k.aliases...)
	}
	return names
}

// remedy says what to do about a key that b does not have.
func (b *block) remedy(name string) string {
	if near := closest(name, append(b.names(), slices.Sorted(maps.Keys(b.hints))...)); near != "" {
		return `did you mean "` + cmp.Or(b.hints[near], near) + `"?`
	}
	for _, home := range []string{"channels", "agents", "gateway"} {
		if b.name == rootBlock.name && b.find(home).of.find(name) != nil {
			return "it belongs under " + b.find(home).of.name
		}
	}
	if b.name != rootBlock.name && rootBlock.find(name) != nil {
		return "it belongs at the top level; check the indentation"
	}
	return Suggest(name, b.names())
}

// number reads a kindInt within the bounds of its key.
func (v *Value) number() int { return v.Int(v.key.min, v.key.max) }

// choice reads a kindEnum.
func (v *Value) choice() string {
	switch word := v.word(); {
	case v.key.takesBooleans() && slices.Contains(trueWords, word):
		return "true"
	case v.key.takesBooleans() && slices.Contains(falseWords, word):
		return "false"
	}
	return v.Enum(v.key.values...)
}

// takesBooleans reports whether true and false, however they are spelt, are among an enum's values.
func (k *key) takesBooleans() bool { return slices.Contains(k.values, "true") }

func (v *Value) secret() secret.Value { return secret.New(v.Text()) }

// duration reads a kindDuration, which may be zero unless its key has a min.
func (v *Value) duration() time.Duration {
	if d, ok := parseDuration(v.word()); ok && v.key.min == 0 {
		return d
	}
	return v.Duration()
}
