package llm

import (
	"bytes"
	"encoding/json"
	"slices"
	"sync"
)

// schemas remembers the portable form of each tool's schema, since every call offers the same tools.
type schemas struct {
	mu    sync.Mutex
	known map[string]json.RawMessage
}

// portable returns tools with schemas that every provider takes.
func (s *schemas) portable(tools []ToolSpec) []ToolSpec {
	tools = slices.Clone(tools)
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, t := range tools {
		schema, ok := s.known[string(t.Schema)]
		if !ok {
			schema = portableSchema(t.Schema)
			s.known[string(t.Schema)] = schema
		}
		tools[i].Schema = schema
	}
	return tools
}

// portableSchema gives up what MCP allows and providers refuse, since one refused schema
// fails the whole request. What is lost here still holds: calls are checked against the original.
func portableSchema(original json.RawMessage) json.RawMessage {
	decoder := json.NewDecoder(bytes.NewReader(original))
	decoder.UseNumber()
	var root map[string]any
	if decoder.Decode(&root) != nil || root == nil {
		return json.RawMessage(`{"type":"object","properties":{}}`)
	}
	if flattened, filled := flattenRoot(root), fillItems(root); !flattened && !filled {
		return original // in its author's order
	}
	schema, _ := json.Marshal(root) // it has just been decoded
	return schema
}

// flattenRoot makes root a plain object with properties, among them those of
// its alternatives, and reports whether that changed it.
func flattenRoot(root map[string]any) (changed bool) {
	properties, listed := root["properties"].(map[string]any)
	if !listed {
		properties = map[string]any{}
	}
	changed = !listed || root["type"] != "object"
	for _, keyword := range []string{"allOf", "anyOf", "oneOf", "enum", "not"} {
		branches, _ := root[keyword].([]any)
		for _, branch := range branches {
			schema, _ := branch.(map[string]any)
			more, _ := schema["properties"].(map[string]any)
			for name, property := range more {
				if known, ok := properties[name]; ok && keyword != "allOf" {
					property = map[string]any{"anyOf": []any{known, property}}
				} else if ok {
					continue
				}
				properties[name] = property
			}
		}
		changed = changed || root[keyword] != nil
		delete(root, keyword)
	}
	root["type"], root["properties"] = "object", properties
	return changed
}

// fillItems gives each array in a schema the `items` that OpenAI insists on,
// and reports whether any lacked it.
func fillItems(node any) (changed bool) {
	switch node := node.(type) {
	case []any:
		for _, child := range node {
			changed = fillItems(child) || changed
		}
	case map[string]any:
		if node["type"] == "array" && node["items"] == nil {
			node["items"], changed = map[string]any{}, true
		}
		for _, child := range node {
			changed = fillItems(child) || changed
		}
	}
	return changed
}
