package config

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A schemaNode is as much of JSON Schema as the tables need.
type schemaNode struct {
	Schema      string                 `json:"$schema,omitempty"`
	Title       string                 `json:"title,omitempty"`
	Description string                 `json:"description,omitempty"`
	Ref         string                 `json:"$ref,omitempty"`
	Type        []string               `json:"type,omitempty"`
	Enum        []string               `json:"enum,omitempty"`
	Pattern     string                 `json:"pattern,omitempty"`
	Minimum     *int                   `json:"minimum,omitempty"`
	Maximum     *int                   `json:"maximum,omitempty"`
	Default     json.RawMessage        `json:"default,omitempty"`
	Deprecated  bool                   `json:"deprecated,omitempty"`
	AnyOf       []*schemaNode          `json:"anyOf,omitempty"`
	Items       *schemaNode            `json:"items,omitempty"`
	Required    []string               `json:"required,omitempty"`
	Properties  map[string]*schemaNode `json:"properties,omitempty"`
	Patterns    map[string]*schemaNode `json:"patternProperties,omitempty"`
	Others      any                    `json:"additionalProperties,omitempty"` // false, or a schema
	Defs        map[string]*schemaNode `json:"$defs,omitempty"`
}

// Schema returns the JSON Schema of a config file, for editors.
func Schema(platforms []Platform) []byte {
	defs := schemaDefs{}
	root := defs.block(rootWith(platforms))
	root.Schema, root.Title, root.Defs = "https://json-schema.org/draft/2020-12/schema", "gateway configuration", defs
	root.Patterns = map[string]*schemaNode{"^x-": {Description: "A place for YAML anchors."}}
	data, err := json.MarshalIndent(root, "", "  ")
	if err != nil {
		panic(err) // the tables are fixed, and a test builds this
	}
	return append(data, '\n')
}

type schemaDefs map[string]*schemaNode

func typed(types ...string) *schemaNode { return &schemaNode{Type: types} }

func anyOf(nodes ...*schemaNode) *schemaNode { return &schemaNode{AnyOf: nodes} }

func (defs schemaDefs) ref(b *block) *schemaNode {
	name := strings.NewReplacer(".NAME", "", "[]", "").Replace(b.name)
	if defs[name] == nil {
		defs[name] = defs.block(b)
	}
	return &schemaNode{Ref: "#/$defs/" + name}
}

func (defs schemaDefs) block(b *block) *schemaNode {
	n := &schemaNode{Type: []string{"object", "null"}, Properties: map[string]*schemaNode{}, Others: false}
	if b.shorthand != "" {
		n.Type = append(n.Type, "string")
	}
	for name := range strings.FieldsSeq(b.ignored) {
		n.Properties[name] = &schemaNode{Deprecated: true, Description: "A PraisonAI key that has no effect here."}
	}
	for _, k := range b.keys {
		property := defs.value(k)
		if k.list {
			property = anyOf(&schemaNode{Type: []string{"array"}, Items: property}, typed("string", "number", "null"))
		}
		property.Description = k.meaning()
		if k.def != "" {
			property.Default = json.RawMessage(k.def)
			if k.kind != kindBool && k.kind != kindInt {
				property.Default = json.RawMessage(strconv.Quote(k.def))
			}
		}
		for _, name := range append([]string{k.name}, k.aliases...) {
			n.Properties[name] = property
		}
		if k.required && len(k.aliases) == 0 {
			n.Required = append(n.Required, k.name)
		}
	}
	return n
}

func (defs schemaDefs) value(k key) *schemaNode {
	const reference = `\$\{|\{env:|\{file:`
	text := func(pattern string) *schemaNode {
		return &schemaNode{Type: []string{"string"}, Pattern: `^\s*(` + pattern + `)\s*$|` + reference}
	}
	boolean := anyOf(typed("boolean"), &schemaNode{Type: []string{"integer"}, Minimum: new(0), Maximum: new(1)},
		text(anyCase(slices.Concat(trueWords, falseWords))))
	byName := func(each *schemaNode) *schemaNode { return &schemaNode{Type: []string{"object", "null"}, Others: each} }
	switch k.kind {
	case kindBool:
		return boolean
	case kindInt, kindFloat:
		number := typed("number")
		if k.kind == kindInt {
			number = typed("integer")
		}
		if k.max != math.MaxInt {
			number.Minimum, number.Maximum = new(k.min), new(k.max)
		}
		return anyOf(number, text(`-?[0-9.]+`))
	case kindDuration:
		return anyOf(&schemaNode{Type: []string{"number"}, Minimum: new(0)}, text(`([0-9.]+ ?(ms|s|m|h|d)? ?)+`))
	case kindEnum:
		if k.values[0] == "1" {
			return typed("integer", "string")
		}
		return anyOf(&schemaNode{Enum: k.values}, text(anyCase(k.values)))
	case kindBlock:
		if k.canBeOff {
			return anyOf(defs.ref(k.of), boolean)
		}
		return defs.ref(k.of)
	case kindNamed:
		return byName(defs.ref(k.of))
	case kindSchemas:
		return byName(typed("object", "string"))
	case kindTexts, kindSecrets:
		return byName(typed("string", "number", "boolean", "object", "null"))
	}
	// An unquoted {file:PATH} is an object to an editor.
	return typed("string", "number", "object", "null")
}

// anyCase returns a pattern for words, since JSON Schema has no flag for case.
func anyCase(words []string) string {
	var pattern strings.Builder
	for _, c := range strings.Join(words, "|") {
		if c >= 'a' && c <= 'z' {
			pattern.WriteString("[" + string(c) + string(c-'a'+'A') + "]")
		} else {
			pattern.WriteRune(c)
		}
	}
	return pattern.String()
}
