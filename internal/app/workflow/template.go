package workflow

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"gateway/config"
)

// values holds what a reference may name, such as "flags.major" or "env.HOME".
type values map[string]string

// As Python writes them, since scripts compare with these.
const (
	yes = "True"
	no  = "False"
)

func boolText(b bool) string {
	if b {
		return yes
	}
	return no
}

// key spells a name as a reference must: no-bump and "no bump" are no_bump.
func key(name string) string { return strings.NewReplacer("-", "_", " ", "_").Replace(name) }

func outputOf(step string) string { return "steps." + key(step) + ".output" }

func (vs values) record(step, output string, ok bool) {
	vs[outputOf(step)], vs["steps."+key(step)+".ok"] = strings.TrimRight(output, "\r\n"), boolText(ok)
}

// need returns a value for a template, where an unset variable could turn `rm -r $DIR/` into something else.
func (vs values) need(reference string) (string, error) {
	value, ok := vs[reference]
	if !ok {
		return "", fmt.Errorf("$%s is not set; set it, if only to nothing", strings.TrimPrefix(reference, "env."))
	}
	return value, nil
}

// resolve checks a reference as written, and returns it as values has it.
func (vs values) resolve(written string) (string, error) {
	if name, ok := strings.CutPrefix(written, "env."); ok && config.IsVariableName(name) {
		return written, nil
	}
	if _, ok := vs[key(written)]; ok {
		return key(written), nil
	}
	known := slices.DeleteFunc(slices.Sorted(maps.Keys(vs)), func(name string) bool { return strings.HasPrefix(name, "env.") })
	known = append(known, "env.NAME")
	return "", fmt.Errorf("%.60q names no flag, var, earlier step or variable; %s", written, config.Suggest(written, known))
}

// A template is text, in pieces that may each end in a reference.
type template []piece

type piece struct{ text, reference string }

func literal(text string) template { return template{{text: text}} }

// parseTemplate finds each {{ x.y }} and ${{ x.y }}. Other braces, such as
// those of `docker ps --format {{.Names}}`, are text.
func parseTemplate(text string, known values) (template, error) {
	var t template
	for from := 0; ; {
		i := strings.Index(text[from:], "{{")
		if i < 0 {
			return append(t, piece{text: text}), nil
		}
		i += from
		rest := strings.TrimLeft(text[i+2:], " \t")
		if !slices.ContainsFunc([]string{"env.", "flags.", "vars.", "steps."}, func(scope string) bool { return strings.HasPrefix(rest, scope) }) {
			from = i + 1
			continue
		}
		written, after, closed := strings.Cut(rest, "}}")
		if !closed {
			return nil, fmt.Errorf("the {{ before %.30q is never closed", rest)
		}
		reference, err := known.resolve(strings.TrimSpace(written))
		if err != nil {
			return nil, err
		}
		t = append(t, piece{strings.TrimSuffix(text[:i], "$"), reference})
		text, from = after, 0
	}
}

// maxExpansion keeps a file from making far more text than it holds.
const maxExpansion = 16 << 20

func (t template) expand(vs values) (string, error) {
	var b strings.Builder
	for _, p := range t {
		b.WriteString(p.text)
		if p.reference == "" {
			continue
		}
		value, err := vs.need(p.reference)
		if err != nil {
			return "", err
		}
		if b.WriteString(value); b.Len() > maxExpansion {
			return "", fmt.Errorf("with %s filled in, the text is over the limit of 16 MiB", p.reference)
		}
	}
	return b.String(), nil
}
