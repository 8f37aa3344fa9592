package tools

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// compile reads a schema as draft 2020-12, or as draft 7 if it names an older draft or is valid only so.
func compile(raw json.RawMessage) (*jsonschema.Schema, error) {
	var document any
	if err := json.Unmarshal(raw, &document); err != nil {
		return nil, err
	}
	keywords, _ := document.(map[string]any)
	named, _ := keywords["$schema"].(string)
	delete(keywords, "$schema")
	s, err := compileAs(jsonschema.Draft2020, document)
	if err != nil || strings.Contains(named, "/draft-0") {
		s, err = compileAs(jsonschema.Draft7, document)
	}
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		return nil, errors.New(describe(invalid.Err, "keyword"))
	} else if outside, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return nil, fmt.Errorf("$ref %q does not point into this schema; use #/$defs/NAME", outside.URL)
	} else if err != nil {
		return nil, err
	}
	return s, checkReferences(s, map[*jsonschema.Schema]bool{})
}

// checkReferences refuses a circle before a model is offered the tool. The library finds one only in a call.
func checkReferences(root *jsonschema.Schema, seen map[*jsonschema.Schema]bool) error {
	schemas, err := applicable(root)
	for _, s := range schemas {
		if seen[s] {
			continue
		}
		seen[s] = true
		items, _ := s.Items.(*jsonschema.Schema)
		others, _ := s.AdditionalProperties.(*jsonschema.Schema)
		for _, inner := range slices.AppendSeq([]*jsonschema.Schema{items, s.Items2020, others}, maps.Values(s.Properties)) {
			if err := checkReferences(inner, seen); err != nil {
				return err
			}
		}
	}
	return err
}

func compileAs(draft *jsonschema.Draft, document any) (*jsonschema.Schema, error) {
	const name = "schema:///"
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(draft)
	compiler.UseLoader(nil) // the default one reads files
	if err := compiler.AddResource(name, document); err != nil {
		return nil, err
	}
	return compiler.Compile(name)
}

// applicable returns the given schemas and all that they apply to the same value. It skips nil ones.
func applicable(schemas ...*jsonschema.Schema) (found []*jsonschema.Schema, err error) {
	for queue := slices.Clone(schemas); len(queue) > 0; queue = queue[1:] {
		s := queue[0]
		if s == nil {
			continue
		}
		if found = append(found, s); len(found) > maxAlternatives {
			return nil, errors.New("its references go round in a circle, or there are too many")
		}
		if s.DynamicRef != nil {
			return nil, errors.New("$dynamicRef is not supported; use $ref with #/$defs/NAME")
		}
		queue = append(queue, slices.Concat(s.AllOf, s.AnyOf, s.OneOf, slices.Collect(maps.Values(s.DependentSchemas)))...)
		queue = append(queue, s.Ref, s.Not, s.If, s.Then, s.Else)
	}
	return found, nil
}

// checkable takes out of a server's schema the rules that cannot be checked here,
// and would cost the whole tool. The server still applies them.
func checkable(raw json.RawMessage) json.RawMessage {
	var schema any
	if json.Unmarshal(raw, &schema) != nil {
		return raw
	}
	for queue := []any{schema}; len(queue) > 0; queue = queue[1:] {
		node, _ := queue[0].(map[string]any)
		pattern, _ := node["pattern"].(string)
		if _, err := regexp.Compile(pattern); err != nil { // JavaScript's look-ahead, say
			delete(node, "pattern")
		}
		for _, bound := range []string{"exclusiveMinimum", "exclusiveMaximum"} {
			if _, draft4 := node[bound].(bool); draft4 {
				delete(node, bound)
			}
		}
		for keyword, value := range node {
			list, _ := value.([]any)
			byName, _ := value.(map[string]any)
			switch keyword {
			case "const", "enum", "default", "examples": // values, not schemas
			case "properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions":
				queue = slices.AppendSeq(queue, maps.Values(byName))
			default:
				if queue = append(append(queue, value), list...); value == nil { // as in "required": null
					delete(node, keyword)
				}
			}
		}
	}
	raw, _ = json.Marshal(schema) // it came from JSON
	return raw
}
