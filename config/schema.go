package config

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// Schema returns the JSON Schema of a config file, for editors.
func Schema(platforms []Platform) []byte {
	defs := schemaDefs{}
	root := defs.block(rootWith(platforms))
	root.Schema, root.Title, root.Defs = "https://json-schema.org/draft/2020-12/schema", "gateway configuration", defs
	root.PatternProperties = map[string]*jsonschema.Schema{"^x-": {Description: "A place for YAML anchors."}}
	defs["commands"].AnyOf = []*jsonschema.Schema{{Required: []string{"run"}}, {Required: []string{"on"}}}
	root.DependentRequired = map[string][]string{}
	root.Properties["$schema"] = typed("string")
	root.Properties["platforms"] = mappingOf(&jsonschema.Schema{Ref: "#/$defs/channels"})
	for name := range defs["channels"].Properties { // a single bot has its keys at the top level
		if root.Properties[name] == nil {
			root.Properties[name] = &jsonschema.Schema{Ref: "#/$defs/channels/properties/" + name}
			root.DependentRequired[name] = []string{"platform"}
		}
	}
	data, err := json.MarshalIndent(root, "", "  ")
	if err != nil {
		panic(err) // the tables are fixed, and a test builds this
	}
	return append(data, '\n')
}

type schemaDefs map[string]*jsonschema.Schema

func typed(types ...string) *jsonschema.Schema { return &jsonschema.Schema{Types: types} }

func anyOf(nodes ...*jsonschema.Schema) *jsonschema.Schema { return &jsonschema.Schema{AnyOf: nodes} }

func mappingOf(each *jsonschema.Schema) *jsonschema.Schema {
	return &jsonschema.Schema{Types: []string{"object", "null"}, AdditionalProperties: each}
}

func (defs schemaDefs) ref(b *block) *jsonschema.Schema {
	name := strings.NewReplacer(".NAME", "", "[]", "").Replace(b.name)
	if defs[name] == nil {
		defs[name] = defs.block(b)
	}
	return &jsonschema.Schema{Ref: "#/$defs/" + name}
}

func (defs schemaDefs) block(b *block) *jsonschema.Schema {
	n := &jsonschema.Schema{Types: []string{"object", "null"}, Properties: map[string]*jsonschema.Schema{}}
	n.AdditionalProperties = &jsonschema.Schema{Not: &jsonschema.Schema{}} // which is written as false
	if b.shorthand != "" {
		n.Types = append(n.Types, "string")
	}
	for _, name := range slices.AppendSeq(strings.Fields(b.ignored), maps.Keys(b.instead)) {
		n.Properties[name] = &jsonschema.Schema{Deprecated: true, Description: "A PraisonAI key that has no effect here."}
	}
	for _, k := range b.keys {
		property := defs.value(k)
		if k.list {
			property = anyOf(&jsonschema.Schema{Type: "array", Items: property}, typed("string", "number", "null"))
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

func (defs schemaDefs) value(k key) *jsonschema.Schema {
	const reference = `\$\{|\{env:|\{file:`
	text := func(pattern string) *jsonschema.Schema {
		return &jsonschema.Schema{Type: "string", Pattern: `^\s*(` + pattern + `)\s*$|` + reference}
	}
	boolean := anyOf(typed("boolean"), &jsonschema.Schema{Type: "integer", Minimum: new(0.0), Maximum: new(1.0)},
		text(anyCase(slices.Concat(trueWords, falseWords))))
	switch k.kind {
	case kindBool:
		return boolean
	case kindInt, kindFloat:
		number := typed("number")
		if k.kind == kindInt {
			number = typed("integer")
		}
		if k.max != math.MaxInt {
			number.Minimum, number.Maximum = new(float64(k.min)), new(float64(k.max))
		}
		return anyOf(number, text(`-?[0-9.]+`))
	case kindDuration:
		return anyOf(&jsonschema.Schema{Type: "number", Minimum: new(0.0)}, text(`([0-9.]+ ?(ms|s|m|h|d)? ?)+`))
	case kindEnum:
		if k.values[0] == "1" {
			return typed("integer", "string")
		}
		listed := &jsonschema.Schema{}
		for _, value := range k.values {
			listed.Enum = append(listed.Enum, value)
		}
		if k.takesBooleans() {
			return anyOf(listed, text(anyCase(k.values)), boolean)
		}
		return anyOf(listed, text(anyCase(k.values)))
	case kindBlock:
		if k.canBeOff {
			return anyOf(defs.ref(k.of), boolean)
		}
		return defs.ref(k.of)
	case kindNamed:
		return mappingOf(defs.ref(k.of))
	case kindSchemas:
		return mappingOf(typed("object", "string"))
	case kindTexts, kindSecrets:
		return mappingOf(typed("string", "number", "boolean", "object", "null"))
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
