package config

// Secret is a value that does not print. Secrets with equal values are equal.
type Secret struct{ value string }

// NewSecret wraps value.
func NewSecret(value string) Secret { return Secret{value} }

// Reveal returns the value, for the one place that must send it.
func (s Secret) Reveal() string { return s.value }

// Empty reports whether there is no value.
func (s Secret) Empty() bool { return s.value == "" }

func (Secret) String() string { return masked }

// GoString keeps the value out of %#v.
func (Secret) GoString() string { return masked }

// MarshalText keeps the value out of JSON and YAML.
func (Secret) MarshalText() ([]byte, error) { return []byte(masked), nil }

const masked = "[secret]"
