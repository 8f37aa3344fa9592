package workflow

import (
	"regexp"
	"slices"
	"strings"

	"gateway/config"
)

// readVariables sets what an agent file's texts may name. A prompt on the command line is both topic and input.
func (c *crew) readVariables(root, more *config.Value, prompt string) {
	input := piece{text: either(root, "input", "topic").Text()}
	c.variables = map[string]piece{"input": input, "topic": input, "previous_output": {}}
	for _, v := range slices.Concat(root.Get("variables").Entries(), more.Entries()) {
		if v.IsList() || v.IsMapping() {
			c.variables[v.Key] = piece{text: string(v.JSON())}
		} else {
			c.variables[v.Key] = piece{text: v.Text()}
		}
	}
	if prompt != "" {
		c.variables["input"], c.variables["topic"] = piece{text: prompt}, piece{text: prompt}
	}
}

// placeholder matches {{ NAME }} and {NAME}.
var placeholder = regexp.MustCompile(`\{\{\s*([\w-]+)\s*\}\}|\{([\w-]+)\}`)

// template reads a text of an agent file, in one pass, so that no value is searched for more names.
func (c *crew) template(v *config.Value) template {
	var t template
	written, from, size := strings.TrimSpace(text(v)), 0, 0
	for _, at := range placeholder.FindAllStringIndex(written, -1) {
		match := written[at[0]:at[1]]
		name := strings.Trim(match, "{} \t\n")
		value, known := c.variables[name]
		switch {
		case !known && strings.HasPrefix(match, "{{"):
			v.Warnf("{{%.60s}} names no variable or earlier step, so it stays as it is", name)
		case value == (piece{}) && (name == "topic" || name == "input"):
			v.Errorf("%s needs a topic; set topic or input in the file, or give one on the command line", v.Key)
		}
		if !known {
			continue
		}
		if size += len(value.text); size > maxExpansion {
			v.Errorf("with %s filled in, %s is over the limit of 16 MiB", name, v.Key)
			return nil
		}
		t, from = append(t, piece{text: written[from:at[0]]}, value), at[1]
	}
	return append(t, piece{text: written[from:]})
}

// fixed reads a text that is filled in before any step runs.
func (c *crew) fixed(v *config.Value) string {
	var b strings.Builder
	for _, p := range c.template(v) {
		if b.WriteString(p.text); p.reference != "" {
			v.Errorf("%s is fixed before any step runs; name a step's output in an action or a description", v.Key)
		}
	}
	return b.String()
}
