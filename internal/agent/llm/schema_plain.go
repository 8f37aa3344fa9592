package llm

import (
	"maps"
	"slices"
)

// maxInlined bounds the references that are written out, since a few can stand for a tree of any size.
const maxInlined = 200

// plainKeywords are those of Gemini's Schema type that need no translation.
var plainKeywords = []string{
	"description", "nullable", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems",
}

// simplifier writes a schema in the subset of OpenAPI that Gemini takes, which other servers take too.
type simplifier struct {
	*schema
	inside  []string // the references that are being written out
	inlined int
}

func (s *simplifier) simplify(value any) node {
	n, _ := value.(node)
	out := node{}
	if ref, ok := n["$ref"].(string); ok {
		if slices.Contains(s.inside, ref) || s.inlined >= maxInlined {
			return node{"type": "object"}
		}
		s.inside, s.inlined = append(s.inside, ref), s.inlined+1
		out = s.simplify(s.target(n))
		s.inside = s.inside[:len(s.inside)-1]
	}
	all, _ := n["allOf"].([]any)
	for _, branch := range all {
		merge(out, s.simplify(branch))
	}
	s.simplifyChoice(n, out)
	for _, keyword := range plainKeywords {
		if value, ok := n[keyword]; ok {
			out[keyword] = value
		}
	}
	values, _ := n["enum"].([]any)
	if only, ok := n["const"]; ok {
		values = []any{only}
	}
	if len(values) > 0 && !slices.ContainsFunc(values, func(v any) bool { _, text := v.(string); return !text }) {
		out["type"], out["enum"] = "string", values
	}
	if out["type"] == "array" && (out["items"] == nil || n["items"] != nil) {
		out["items"] = s.simplify(n["items"])
	}
	s.simplifyProperties(n, out)
	return out
}

// simplifyChoice writes a list of types, anyOf and oneOf as one schema or as anyOf, with null as a flag.
func (s *simplifier) simplifyChoice(n, out node) {
	var options []node
	for _, t := range typesOf(n) {
		options = append(options, node{"type": t})
	}
	if len(options) != 1 {
		for i, option := range options {
			if option["type"] == "array" {
				options[i]["items"] = node{}
			}
		}
		anyOf, _ := n["anyOf"].([]any)
		oneOf, _ := n["oneOf"].([]any)
		for _, branch := range slices.Concat(anyOf, oneOf) {
			options = append(options, s.simplify(branch))
		}
	}
	options = slices.DeleteFunc(options, func(option node) bool {
		if option["type"] == "null" || len(option) == 1 && option["nullable"] == true {
			out["nullable"] = true
			return true
		}
		return false
	})
	if len(options) == 1 {
		merge(out, options[0])
	} else if len(options) > 1 {
		out["anyOf"] = options
	}
}

func (s *simplifier) simplifyProperties(n, out node) {
	properties, ok := n["properties"].(node)
	if !ok {
		return
	}
	simple := node{}
	for _, name := range slices.Sorted(maps.Keys(properties)) { // so that the bound falls in the same place each time
		simple[name] = s.simplify(properties[name])
	}
	merge(out, node{"type": "object", "properties": simple})
	listed, _ := n["required"].([]any)
	required := slices.DeleteFunc(slices.Clone(listed), func(name any) bool {
		text, _ := name.(string)
		return simple[text] == nil
	})
	if len(required) > 0 {
		out["required"] = required
	}
}

// merge lays more over out, and keeps the properties of both.
func merge(out, more node) {
	before, _ := out["properties"].(node)
	maps.Copy(out, more)
	if added, ok := more["properties"].(node); ok && before != nil {
		maps.Copy(before, added)
		out["properties"] = before
	}
}
