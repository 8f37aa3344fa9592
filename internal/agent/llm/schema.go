package llm

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// node is a JSON Schema, whose keywords are up to its author.
type node = map[string]any

// schema is a tool's schema in the forms that are sent. What those lose still holds, since calls are checked against
// the original.
type schema struct {
	root     node
	portable json.RawMessage        // root, less what MCP allows and some provider refuses
	plain    func() json.RawMessage // for a server that refuses even that
	ownNames map[string]string      // of the properties that had to be renamed
}

// schemas remembers each tool's schema, since every call offers the same tools.
type schemas struct {
	mu    sync.Mutex
	known map[string]*schema
}

func (s *schemas) of(original json.RawMessage) *schema {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := s.known[string(original)]
	if known == nil {
		known = newSchema(original)
		s.known[string(original)] = known
	}
	return known
}

func newSchema(original json.RawMessage) *schema {
	s := &schema{portable: original, ownNames: map[string]string{}} // in its author's order, unless it must change
	decoder := json.NewDecoder(bytes.NewReader(original))
	decoder.UseNumber()
	if decoder.Decode(&s.root) != nil || s.root == nil {
		return newSchema(json.RawMessage(`{"type":"object","properties":{}}`))
	}
	before := encode(s.root)
	flattenRoot(s.root)
	walk(s.root, fillItems)
	walk(s.root, includeBounds)
	s.renameProperties()
	if after := encode(s.root); !bytes.Equal(before, after) {
		s.portable = after
	}
	s.plain = sync.OnceValue(func() json.RawMessage { return encode((&simplifier{schema: s}).simplify(s.root)) })
	return s
}

// walk visits a schema and all those inside it, in a fixed order.
func walk(value any, visit func(node)) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			walk(item, visit)
		}
	case node:
		visit(value)
		for _, keyword := range []string{
			"items", "prefixItems", "additionalProperties", "allOf", "anyOf", "oneOf", "not", "if", "then", "else",
		} {
			walk(value[keyword], visit)
		}
		for _, keyword := range []string{"properties", "patternProperties", "$defs", "definitions"} {
			named, _ := value[keyword].(node)
			for _, name := range slices.Sorted(maps.Keys(named)) {
				walk(named[name], visit)
			}
		}
	}
}

// target returns what n refers to within the schema, if anything.
func (s *schema) target(n node) any {
	ref, _ := n["$ref"].(string)
	if ref != "#" && !strings.HasPrefix(ref, "#/") {
		return nil
	}
	var found any = s.root
	for _, name := range strings.Split(ref, "/")[1:] {
		parent, _ := found.(node)
		found = parent[name]
	}
	return found
}

func branches(n node) (all []any) {
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		listed, _ := n[keyword].([]any)
		all = append(all, listed...)
	}
	return all
}

func typesOf(n node) (types []string) {
	listed, ok := n["type"].([]any)
	if !ok {
		listed = []any{n["type"]}
	}
	for _, t := range listed {
		if name, ok := t.(string); ok {
			types = append(types, name)
		}
	}
	return types
}

// flattenRoot makes root a plain object with properties, among them those of
// its alternatives.
func flattenRoot(root node) {
	properties, listed := root["properties"].(node)
	if !listed {
		properties = node{}
	}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf", "enum", "not"} {
		branches, _ := root[keyword].([]any)
		for _, branch := range branches {
			schema, _ := branch.(node)
			more, _ := schema["properties"].(node)
			for name, property := range more {
				if known, ok := properties[name]; ok && keyword != "allOf" {
					property = node{"anyOf": []any{known, property}}
				} else if ok {
					continue
				}
				properties[name] = property
			}
		}
		delete(root, keyword)
	}
	root["type"], root["properties"] = "object", properties
}

// fillItems gives an array the `items` that OpenAI insists on.
func fillItems(n node) {
	if slices.Contains(typesOf(n), "array") && n["items"] == nil {
		n["items"] = node{}
	}
}

// includeBounds writes exclusive bounds as inclusive ones, the only kind that Gemini knows.
func includeBounds(n node) {
	for _, b := range []struct {
		exclusive, inclusive string
		step                 int64
	}{{"exclusiveMinimum", "minimum", 1}, {"exclusiveMaximum", "maximum", -1}} {
		if bound, ok := n[b.exclusive].(json.Number); ok {
			n[b.inclusive] = bound
			if whole, err := strconv.ParseInt(string(bound), 10, 54); err == nil && n["type"] == "integer" {
				n[b.inclusive] = whole + b.step
			}
		}
		delete(n, b.exclusive)
	}
}

// renameProperties gives another name to each property, such as $filter, whose own Anthropic refuses.
func (s *schema) renameProperties() {
	taken := map[string]bool{}
	walk(s.root, func(n node) {
		properties, _ := n["properties"].(node)
		for name := range properties {
			taken[name] = true
		}
	})
	renamed := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(taken)) {
		if undotted := strings.ReplaceAll(name, ".", "_"); identifier(name, maxName) == undotted {
			continue
		}
		other := identifier(name, maxName)
		for n := len(renamed); taken[other]; n++ {
			other = identifier(name, maxName-8) + "_" + strconv.Itoa(n)
		}
		taken[other], renamed[name], s.ownNames[other] = true, other, name
	}
	walk(s.root, func(n node) {
		properties, _ := n["properties"].(node)
		for _, name := range slices.Collect(maps.Keys(properties)) {
			if other, ok := renamed[name]; ok {
				properties[other] = properties[name]
				delete(properties, name)
			}
		}
		required, _ := n["required"].([]any)
		for i, name := range required {
			if text, _ := name.(string); renamed[text] != "" {
				required[i] = renamed[text]
			}
		}
	})
}
