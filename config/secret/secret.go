// Package secret keeps passwords and tokens out of what leaves the daemon.
//
// A [Value] does not print, and a [Masker] replaces known values in text.
package secret

import "strings"

// Value is a value that does not print. Secrets with equal values are equal.
type Value struct{ value string }

// New wraps value.
func New(value string) Value { return Value{value} }

// Reveal returns the value, for the one place that must send it.
func (s Value) Reveal() string { return s.value }

// Empty reports whether there is no value.
func (s Value) Empty() bool { return s.value == "" }

// MaskIn takes the value out of text, however short it is. A server's error may quote the key that it was sent.
func (s Value) MaskIn(text string) string {
	if s.Empty() {
		return text
	}
	return strings.ReplaceAll(text, s.value, Masked)
}

func (Value) String() string { return Masked }

// GoString keeps the value out of %#v.
func (Value) GoString() string { return Masked }

// MarshalText keeps the value out of JSON and YAML.
func (Value) MarshalText() ([]byte, error) { return []byte(Masked), nil }

// Masked stands in the place of a secret.
const Masked = "[secret]"
