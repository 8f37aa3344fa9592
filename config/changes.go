package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"gateway/config/secret"
)

// Change is a setting that differs between two configs. Of a long list, it has only the entries that
// differ. Of a prompt, a URL, a variable or a program's arguments, it has only the key.
type Change struct {
	Key     string   `json:"key"`
	Was     *string  `json:"was,omitempty"` // nil if it was not set
	Now     *string  `json:"now,omitempty"`
	Added   []string `json:"added,omitempty"`
	Removed []string `json:"removed,omitempty"`
}

// longValue is the length above which a change lists only the entries that differ.
const longValue = 500

// Changes lists what differs from old, by key. Secrets are masked, so a new secret is not seen as a change.
func (c *Config) Changes(old *Config) []Change {
	was, now := old.valuesByKey(), c.valuesByKey()
	keys := slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(now))
	slices.Sort(keys)
	// Changes go in the audit log, which is kept for ever. These keys hold prompts, or may hold a secret that is not marked as one.
	private := regexp.MustCompile(`(^|\.)(instructions|system_prompt|prompt|message|args|\w*url)$|\.(env|headers)\.|^mcp\..*\.command$`)
	var changes []Change
	for _, key := range slices.Compact(keys) {
		change := Change{Key: key, Was: was[key], Now: now[key]}
		before, after := entries(change.Was), entries(change.Now)
		switch {
		case slices.Equal(before, after):
			continue
		case private.MatchString(key):
			change = Change{Key: key}
		case len(strings.Join(slices.Concat(before, after), "")) > longValue:
			change = Change{Key: key, Added: without(after, before), Removed: without(before, after)}
		}
		changes = append(changes, change)
	}
	return changes
}

func (c *Config) valuesByKey() map[string]*string {
	values, masker := map[string]*string{}, secret.NewMasker(c.inScripts...)
	for _, s := range c.Provenance() {
		s.Value = masker.Mask(s.Value)
		if earlier := values[s.Key]; earlier != nil { // a list that several layers add to
			s.Value = *earlier + ", " + s.Value
		}
		values[s.Key] = &s.Value
	}
	return values
}

// entries splits a value as [Config.Provenance] joins a list.
func entries(value *string) []string {
	if value == nil {
		return nil
	}
	return strings.Split(*value, ", ")
}

func without(list, others []string) []string {
	sorted := slices.Sorted(slices.Values(others))
	return slices.DeleteFunc(slices.Clone(list), func(entry string) bool {
		_, found := slices.BinarySearch(sorted, entry)
		return found
	})
}

// String says what changed, in a line.
func (c Change) String() string {
	shown := func(value *string) string {
		switch {
		case value == nil:
			return "(not set)"
		case *value == "":
			return "(empty)"
		}
		return *value
	}
	if c.Was != nil || c.Now != nil {
		return c.Key + ": " + shown(c.Was) + " → " + shown(c.Now)
	}
	text := c.Key + ": changed"
	if len(c.Added) > 0 {
		text += "; added " + strings.Join(c.Added, ", ")
	}
	if len(c.Removed) > 0 {
		text += "; removed " + strings.Join(c.Removed, ", ")
	}
	return text
}
