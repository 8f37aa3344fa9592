package llm

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	maxRepairDepth  = 16
	maxAlternatives = 64
)

// repair returns a call's arguments with their own names, and with the types that the schema asks for where there is
// only one way to read them: "30" for 30, say. All else stays as it is, for the caller to check and refuse.
func (s *schema) repair(arguments string) string {
	value := jsontext.Value(strings.TrimSpace(arguments))
	if !value.IsValid() { // a name that is given twice included
		return arguments
	}
	if repaired := s.mend(value, s.alternatives(nil, s.root), 0); !bytes.Equal(repaired, value) {
		return string(repaired)
	}
	return arguments
}

// choices are the schemas that a value may match.
type choices []node

// alternatives appends n, and those that it refers to or combines.
func (s *schema) alternatives(all choices, n any) choices {
	schema, ok := n.(node)
	if !ok || len(all) >= maxAlternatives {
		return all
	}
	all = s.alternatives(append(all, schema), s.target(schema))
	for _, branch := range branches(schema) {
		all = s.alternatives(all, branch)
	}
	return all
}

// allow reports whether a value may be of one of the types. One that has no type may be of any.
func (c choices) allow(types ...string) bool {
	return len(c) == 0 || len(c) >= maxAlternatives || slices.ContainsFunc(c, func(n node) bool {
		listed := typesOf(n)
		return listed == nil && n["$ref"] == nil && branches(n) == nil ||
			slices.ContainsFunc(listed, func(t string) bool { return slices.Contains(types, t) })
	})
}

func (c choices) accept(v jsontext.Value) bool {
	switch v.Kind() {
	case '"':
		return c.allow("string")
	case '0':
		return c.allow("number", "integer")
	case 't', 'f':
		return c.allow("boolean")
	case '[':
		return c.allow("array")
	case '{':
		return c.allow("object")
	}
	return c.allow("null")
}

func (c choices) require(name string) bool {
	return slices.ContainsFunc(c, func(n node) bool {
		required, _ := n["required"].([]any)
		return slices.ContainsFunc(required, func(r any) bool { return r == name })
	})
}

func (s *schema) mend(v jsontext.Value, c choices, depth int) jsontext.Value {
	if len(c) == 0 || depth > maxRepairDepth {
		return v
	}
	if !c.accept(v) {
		v = convert(v, c)
	}
	switch v.Kind() {
	case '{':
		return s.mendObject(v, c, depth)
	case '[':
		return s.mendArray(v, c, depth)
	}
	return v
}

// convert returns v as a type that c accepts, or else as it is.
func convert(v jsontext.Value, c choices) jsontext.Value {
	switch v.Kind() {
	case '"':
		text, _ := jsontext.AppendUnquote(nil, v)
		inner := jsontext.Value(bytes.TrimSpace(text))
		if string(inner) == "True" || string(inner) == "False" {
			inner = bytes.ToLower(inner)
		}
		if inner.IsValid() && inner.Kind() != 'n' && c.accept(inner) {
			return inner
		}
		if c.allow("array") && len(inner) > 0 && inner[0] != '[' {
			return enclose('[', [][]byte{v}, ']')
		}
	case '0':
		if c.allow("string") {
			return enclose('"', [][]byte{v}, '"') // as written, so that version 1.10 is not 1.1
		}
	}
	return v
}

func (s *schema) mendObject(v jsontext.Value, c choices, depth int) jsontext.Value {
	var kept [][]byte
	changed := false
	for pair := range slices.Chunk(contents(v), 2) {
		unquoted, _ := jsontext.AppendUnquote(nil, pair[0])
		name, quoted, value := string(unquoted), pair[0], pair[1]
		var inner choices
		for _, n := range c {
			properties, _ := n["properties"].(node)
			inner = s.alternatives(inner, properties[name])
		}
		if value.Kind() == 'n' && !inner.accept(value) && !c.require(name) {
			changed = true // null stands for an optional argument that is not given
			continue
		}
		if own, renamed := s.ownNames[name]; renamed && len(inner) > 0 {
			quoted, _ = jsontext.AppendQuote(nil, own)
		}
		value = s.mend(value, inner, depth+1)
		changed = changed || !bytes.Equal(quoted, pair[0]) || !bytes.Equal(value, pair[1])
		kept = append(kept, slices.Concat(quoted, []byte(":"), value))
	}
	if !changed {
		return v
	}
	return enclose('{', kept, '}')
}

func (s *schema) mendArray(v jsontext.Value, c choices, depth int) jsontext.Value {
	var inner choices
	for _, n := range c {
		if n["prefixItems"] != nil {
			return v // items does not speak for all of them
		}
		inner = s.alternatives(inner, n["items"])
	}
	var items [][]byte
	changed := false
	for _, item := range contents(v) {
		mended := s.mend(item, inner, depth+1)
		items, changed = append(items, mended), changed || !bytes.Equal(mended, item)
	}
	if !changed {
		return v
	}
	return enclose('[', items, ']')
}

// contents returns the items of a valid array, or the names and values of a valid object by turns.
func contents(v jsontext.Value) (all []jsontext.Value) {
	decoder := jsontext.NewDecoder(bytes.NewReader(v))
	_, _ = decoder.ReadToken()
	for {
		value, err := decoder.ReadValue()
		if err != nil { // at the closing bracket
			return all
		}
		all = append(all, value.Clone())
	}
}

func enclose(opening byte, items [][]byte, closing byte) jsontext.Value {
	return slices.Concat([]byte{opening}, bytes.Join(items, []byte(",")), []byte{closing})
}
