package agent

import (
	"encoding/json"
	"strings"

	"gateway/config"
	"gateway/internal/tools"
)

type paramSchema struct {
	Type        string   `json:"type"`
	Description string   `json:"description,omitempty"`
	Pattern     string   `json:"pattern,omitempty"`
	Enum        []string `json:"enum,omitempty"`
	Default     *string  `json:"default,omitempty"`
}

// namedSchema returns the members of a named command's schema: its params by name, or else a list of any arguments.
func namedSchema(c *config.Command) string {
	if len(c.Params) == 0 {
		return `"properties":{"args":{"type":"array","items":{"type":"string"},"description":"Its arguments, taken literally."},` +
			tools.ReasonProperty + `}`
	}
	required, properties := []string{}, []string{}
	for _, p := range c.Params {
		schema := paramSchema{Type: "string", Description: p.Description, Enum: p.Choices, Default: p.Default}
		if p.Pattern != "" {
			schema.Pattern = p.Anchored()
		}
		if p.Default == nil {
			required = append(required, p.Name)
		}
		properties = append(properties, encode(p.Name)+":"+encode(schema))
	}
	return `"required":` + encode(required) + `,"properties":{` + strings.Join(append(properties, tools.ReasonProperty), ",") + `}`
}

func encode(value any) string {
	text, _ := json.Marshal(value) // plain data
	return string(text)
}
