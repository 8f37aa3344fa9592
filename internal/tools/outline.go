package tools

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"
)

// maxAlternatives bounds the subschemas that may apply to one value.
const maxAlternatives = 2000

// outline is a schema as plain JSON, for the two questions that the schema
// library does not answer: do its references end, and which keys does it name?
type outline struct{ root any }

// outlineOf goes by what the library has read, and not by the text: to the library, "$REF" is a reference too.
func outlineOf(s *jsonschema.Schema) (outline, error) {
	var o outline
	text, err := json.Marshal(s)
	if err != nil {
		return o, err
	}
	if err := json.Unmarshal(text, &o.root); err != nil {
		return o, err
	}
	return o, o.check(o.root, true)
}

// subschemas returns the schemas directly inside node: those that apply to the
// same value as node does, and the others.
func subschemas(node map[string]any) (inPlace, others []any) {
	for keyword, value := range node {
		held := []any{value}
		if list, ok := value.([]any); ok {
			held = list
		}
		byName, _ := value.(map[string]any)
		switch keyword {
		case "allOf", "anyOf", "oneOf", "not", "if", "then", "else":
			inPlace = append(inPlace, held...)
		case "dependentSchemas", "dependencies":
			inPlace = slices.AppendSeq(inPlace, maps.Values(byName))
		case "properties", "patternProperties", "$defs", "definitions":
			others = slices.AppendSeq(others, maps.Values(byName))
		case "items", "prefixItems", "additionalItems", "unevaluatedItems", "contains",
			"additionalProperties", "unevaluatedProperties", "propertyNames", "contentSchema":
			others = append(others, held...)
		}
	}
	return inPlace, others
}

// check refuses references that leave the schema or go round in a circle. A
// circle would overflow the stack, and schemas also come from MCP servers.
func (o outline) check(schema any, isRoot bool) error {
	node, _ := schema.(map[string]any)
	if node["$dynamicRef"] != nil || node["$id"] != nil && !isRoot {
		return errors.New("$dynamicRef and nested $id are not supported; use $ref with #/$defs/NAME")
	}
	if _, err := o.applicable(schema); err != nil {
		return err
	}
	for _, child := range slices.Concat(subschemas(node)) {
		if err := o.check(child, false); err != nil {
			return err
		}
	}
	return nil
}

// applicable returns the given schemas and all that they apply to the same value.
func (o outline) applicable(schemas ...any) ([]map[string]any, error) {
	var found []map[string]any
	for queue := slices.Clone(schemas); len(queue) > 0; queue = queue[1:] {
		node, ok := queue[0].(map[string]any)
		if !ok {
			continue
		}
		if found = append(found, node); len(found) > maxAlternatives {
			return nil, errors.New("its references go round in a circle, or there are too many")
		}
		inPlace, _ := subschemas(node)
		queue = append(queue, inPlace...)
		if ref, ok := node["$ref"].(string); ok {
			target := o.follow(ref)
			if target == nil {
				return nil, fmt.Errorf("$ref %q does not point into this schema; use #/$defs/NAME", ref)
			}
			queue = append(queue, target)
		}
	}
	return found, nil
}

func (o outline) follow(ref string) any {
	pointer, err := url.PathUnescape(strings.TrimPrefix(ref, "#"))
	if err != nil || ref != "#" && !strings.HasPrefix(ref, "#/") {
		return nil
	}
	at := o.root
	for token := range jsontext.Pointer(pointer).Tokens() {
		list, _ := at.([]any)
		if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(list) {
			at = list[i]
			continue
		}
		object, _ := at.(map[string]any)
		at = object[token]
	}
	return at
}

// checkCase refuses a key that differs from a declared one by case alone. The
// schema would not constrain it, yet a tool written in Go would take its value.
func (o outline) checkCase(schemas []any, value any) error {
	object, _ := value.(map[string]any)
	list, _ := value.([]any)
	if len(schemas) == 0 || len(object)+len(list) == 0 {
		return nil
	}
	nodes, err := o.applicable(schemas...)
	if err != nil {
		return fmt.Errorf("the schema cannot be applied: %w", err)
	}
	var items []any
	declared := map[string][]any{}
	for _, node := range nodes {
		items = append(items, node["items"])
		properties, _ := node["properties"].(map[string]any)
		for name, property := range properties {
			declared[name] = append(declared[name], property)
		}
	}
	for _, item := range list {
		if err := o.checkCase(items, item); err != nil {
			return err
		}
	}
	for key, member := range object {
		for name := range declared {
			if declared[key] == nil && strings.EqualFold(key, name) {
				return fmt.Errorf("the key %q must be spelt %q, and given once", key, name)
			}
		}
		if err := o.checkCase(declared[key], member); err != nil {
			return err
		}
	}
	return nil
}
