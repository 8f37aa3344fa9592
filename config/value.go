package config

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"
)

// Value is a node of a YAML document. Its methods read it as a type; one that
// does not fit adds a finding and returns the zero value, so that a loader reads
// straight through and reports everything at once. A key that is not written
// gives an absent Value, which reads as its default without a finding.
type Value struct {
	Key string // of the entry, or of the list that holds the item
	Pos Pos    // for an absent value, that of its parent

	shape    shape
	text     string
	written  string // text before variables were expanded
	tag      string
	children []*Value
	keyPos   Pos
	src      *source

	key    *key   // its declaration, once checked
	block  *block // the keys that a mapping may have
	unset  string // a variable that the text names and that has no value
	single bool   // a list that was written as one value
	blank  bool   // it was written with nothing after its colon
	off    bool   // a block that was written as `off`
}

type shape int

const (
	absent shape = iota
	null
	scalar
	sequence
	mapping
)

func (s shape) String() string {
	return [...]string{"nothing", "nothing", "a single value", "a list", "a mapping"}[s]
}

// Present reports whether the value is written, even as empty.
func (v *Value) Present() bool { return v.shape != absent }

// Given reports whether the value is written, and is not blank.
func (v *Value) Given() bool { return v.shape > null }

// KeyPos returns where the value's key is written, which can be lines above the value.
func (v *Value) KeyPos() Pos { return cmp.Or(v.keyPos, v.Pos) }

// IsList reports whether the value is written as a list.
func (v *Value) IsList() bool { return v.shape == sequence }

// IsMapping reports whether the value is written as a mapping.
func (v *Value) IsMapping() bool { return v.shape == mapping }

// Errorf adds an error at the value.
func (v *Value) Errorf(format string, args ...any) { v.src.findings.Errorf(v.Pos, format, args...) }

// Warnf adds a warning at the value.
func (v *Value) Warnf(format string, args ...any) { v.src.findings.Warnf(v.Pos, format, args...) }

func (v *Value) name() string { return clip(v.Key) }

// quoted shows the value as written, so never what a variable or file held.
func (v *Value) quoted() string { return strconv.Quote(clip(v.written)) }

func (v *Value) setText(text string) {
	v.shape, v.text, v.written, v.children = scalar, text, text, nil
}

// is reports whether the value has the shape, and complains if it has another.
func (v *Value) is(want shape) bool {
	if v.shape == want || v.shape <= null {
		return v.shape == want
	}
	var remedy string
	switch {
	case want == scalar && v.shape == mapping:
		remedy = `; quote a value that holds ": " or starts with {`
	case want == mapping && v.key != nil && v.key.kind == kindBlock:
		remedy = "; write its keys under it, such as `" + v.key.of.keys[0].name + ":`"
	case want == mapping:
		remedy = "; write `NAME: value` lines, with no dashes"
	}
	v.src.findings.Errorf(v.shapePos(), "%s must be %s, got %s%s", v.name(), want, v.shape, remedy)
	return false
}

// shapePos is where a value of the wrong shape is reported: at its key, if it starts on a later line.
func (v *Value) shapePos() Pos {
	if key := v.KeyPos(); key.Line < v.Pos.Line {
		return key
	}
	return v.Pos
}

// Get returns the entry of a mapping. It is never nil.
func (v *Value) Get(name string) *Value {
	for _, child := range v.Entries() {
		if child.Key == name {
			return child
		}
	}
	missing := &Value{Key: name, Pos: v.Pos, src: v.src}
	if k := v.block.find(name); k != nil {
		missing.key, missing.text = k, k.def
		if k.kind == kindBlock {
			missing.block = k.of
		}
	}
	return missing
}

// Or gives an absent value a default, written as it would be in a file.
func (v *Value) Or(def string) *Value {
	if v.Present() {
		return v
	}
	return &Value{Key: v.Key, Pos: v.Pos, src: v.src, text: def}
}

// Entries returns the entries of a mapping in file order.
func (v *Value) Entries() []*Value {
	if !v.is(mapping) {
		return nil
	}
	return v.children
}

// Only refuses the entries of a mapping that are not among known, and returns v.
func (v *Value) Only(known ...string) *Value {
	for _, child := range v.Entries() {
		if !slices.Contains(known, child.Key) {
			child.refuseKey(Suggest(child.Key, known))
		}
	}
	return v
}

func (v *Value) refuseKey(remedy string) {
	v.src.findings.Errorf(v.keyPos, "unknown key %q; %s", v.name(), remedy)
}

// Items returns the items of a list.
func (v *Value) Items() []*Value {
	if !v.is(sequence) {
		return nil
	}
	return v.children
}

// Text returns a single value exactly as written, whatever type YAML would give it.
func (v *Value) Text() string {
	v.is(scalar)
	return v.text
}

// Strings returns the texts of a list, or the parts of a comma string.
func (v *Value) Strings() []string {
	var texts []string
	if v.shape == sequence {
		for _, item := range v.children {
			texts = append(texts, item.Text())
		}
		return texts
	}
	return splitCommas(v.Text())
}

func splitCommas(text string) []string {
	var parts []string
	for part := range strings.SplitSeq(text, ",") {
		if part = strings.TrimSpace(part); part != "" {
			parts = append(parts, part)
		}
	}
	return parts
}

// word is a single value as its parsers want it.
func (v *Value) word() string { return strings.ToLower(strings.TrimSpace(v.Text())) }

// want reports that a written value is not what it must be.
func (v *Value) want(what string) {
	switch {
	case v.shape != scalar && v.shape != null:
	case strings.TrimSpace(v.text) == "":
		v.Errorf("%s is empty; write %s, or remove the key", v.name(), what)
	default:
		v.Errorf("%s must be %s, not %s", v.name(), what, v.quoted())
	}
}

// Bool reads true/false, yes/no, on/off or 1/0, in any case.
func (v *Value) Bool() bool {
	word := v.word()
	on := slices.Contains(trueWords, word)
	if !on && !slices.Contains(falseWords, word) {
		v.want("true or false")
	}
	return on
}

var (
	trueWords  = []string{"true", "1", "yes", "on"}
	falseWords = []string{"false", "0", "no", "off"}
)

// Int reads a whole number from least to most.
func (v *Value) Int(least, most int) int {
	n, err := strconv.Atoi(strings.TrimSuffix(v.word(), ".0"))
	if err != nil || n < least || n > most {
		v.want("a whole number" + span(least, most))
		return 0
	}
	return n
}

// Float reads a number from least to most.
func (v *Value) Float(least, most int) float64 {
	f, err := strconv.ParseFloat(v.word(), 64)
	if err != nil || math.IsNaN(f) || f < float64(least) || f > float64(most) {
		v.want("a number" + span(least, most))
		return 0
	}
	return f
}

func span(least, most int) string {
	if most == math.MaxInt {
		return ""
	}
	return " from " + strconv.Itoa(least) + " to " + strconv.Itoa(most)
}

// Duration reads a length of time above zero: seconds, or 90s, 5m, 1h30m or 90d.
func (v *Value) Duration() time.Duration {
	d, ok := parseDuration(v.word())
	if !ok || d == 0 {
		v.want("a time above zero, in seconds or like 90s, 5m or 30d")
	}
	return d
}

func parseDuration(text string) (time.Duration, bool) {
	const century = 100 * 365 * 24 * time.Hour
	text = strings.ReplaceAll(text, " ", "")
	number, unit := text, time.Second
	if days, ok := strings.CutSuffix(text, "d"); ok {
		number, unit = days, 24*time.Hour
	}
	if f, err := strconv.ParseFloat(number, 64); err == nil && f >= 0 && f <= float64(century/unit) {
		return time.Duration(f * float64(unit)), true
	}
	if d, err := time.ParseDuration(text); err == nil && d >= 0 && d <= century {
		return d, true
	}
	return 0, false
}

// Enum reads one of values, which are lower case, in any case.
func (v *Value) Enum(values ...string) string {
	word := v.word()
	switch {
	case slices.Contains(values, word):
		return word
	case word == "":
		v.want("one of " + strings.Join(values, ", "))
	default:
		v.Errorf("%s cannot be %s; %s", v.name(), v.quoted(), Suggest(word, values))
	}
	return ""
}

// JSON returns the value with YAML's own types.
func (v *Value) JSON() json.RawMessage {
	data, err := json.Marshal(v.plain())
	if err != nil {
		v.Errorf("%s holds a value that JSON cannot express", v.name())
	}
	return data
}

func (v *Value) plain() any {
	switch v.shape {
	case mapping:
		entries := make(map[string]any, len(v.children))
		for _, child := range v.children {
			entries[child.Key] = child.plain()
		}
		return entries
	case sequence:
		items := make([]any, len(v.children))
		for i, child := range v.children {
			items[i] = child.plain()
		}
		return items
	case scalar:
		var typed any
		node := yaml.Node{Kind: yaml.ScalarNode, Tag: v.tag, Value: v.text}
		if slices.Contains([]string{"!!int", "!!float", "!!bool"}, v.tag) && node.Decode(&typed) == nil {
			return typed
		}
		return v.text
	}
	return nil
}
