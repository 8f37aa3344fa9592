package tools

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"
)

const (
	maxArguments = 4 << 20
	maxNesting   = 32
	maxComplaint = 600
)

// Validator checks a call's arguments. It is safe for concurrent use.
type Validator struct {
	schemas []schema
}

type schema struct {
	resolved *jsonschema.Resolved
	outline  outline
}

// NewValidator returns a Validator that requires all of schemas to hold.
// Empty ones are skipped. A reference must point within its own schema.
func NewValidator(schemas ...json.RawMessage) (*Validator, error) {
	v := &Validator{}
	for _, raw := range schemas {
		if len(raw) == 0 {
			continue
		}
		s, err := compile(raw)
		if err != nil {
			return nil, fmt.Errorf("invalid JSON Schema: %w", err)
		}
		v.schemas = append(v.schemas, s)
	}
	return v, nil
}

func compile(raw json.RawMessage) (schema, error) {
	var parsed jsonschema.Schema
	if err := json.Unmarshal(raw, &parsed); err != nil {
		return schema{}, err
	}
	o, err := outlineOf(&parsed)
	if err != nil {
		return schema{}, err
	}
	// The library knows two drafts, and refuses every value under any other.
	draft7 := strings.Contains(parsed.Schema, "/draft-0")
	if parsed.Schema = ""; draft7 {
		parsed.Schema = "http://json-schema.org/draft-07/schema#"
	}
	resolved, err := parsed.Resolve(nil)
	return schema{resolved, o}, err
}

// Check returns nil if arguments, a JSON object or nothing at all, may be
// used, and otherwise what the model should change. It refuses whatever two
// JSON parsers could read differently, so what passes is what a tool gets.
func (v *Validator) Check(arguments string) error {
	object, err := parseArguments(arguments)
	if err != nil {
		return err
	}
	for _, s := range v.schemas {
		if err := s.outline.checkCase([]any{s.outline.root}, object); err != nil {
			return err
		}
		if err := s.resolved.Validate(object); err != nil {
			return s.explain(err)
		}
	}
	return nil
}

func parseArguments(arguments string) (map[string]any, error) {
	if len(arguments) > maxArguments {
		return nil, fmt.Errorf("the arguments are larger than %d MiB; do the work in smaller calls", maxArguments>>20)
	}
	raw := orEmptyObject([]byte(arguments))
	// Unlike encoding/json, this decoder refuses repeated keys and broken Unicode.
	strict := jsontext.NewDecoder(strings.NewReader(string(raw)))
	for {
		_, err := strict.ReadToken()
		var syntax *jsontext.SyntacticError
		switch {
		case errors.Is(err, io.ErrUnexpectedEOF):
			return nil, errors.New("the arguments are cut off; send one complete JSON object")
		case errors.Is(err, jsontext.ErrDuplicateName) && errors.As(err, &syntax):
			return nil, fmt.Errorf("the key %.80q is given twice; give it once", syntax.JSONPointer.LastToken())
		case errors.As(err, &syntax):
			return nil, fmt.Errorf("the arguments are not valid JSON at byte %d: %w", syntax.ByteOffset, syntax.Err)
		case err != nil:
			return nil, fmt.Errorf("the arguments are not valid JSON: %w", err)
		case strict.StackDepth() > maxNesting:
			return nil, fmt.Errorf("the arguments are nested more than %d deep", maxNesting)
		}
		if strict.StackDepth() == 0 {
			break
		}
	}
	var object map[string]any
	if err := json.Unmarshal(raw, &object); err != nil || object == nil {
		return nil, errors.New(`the arguments must be one JSON object, such as {"name": "value"}`)
	}
	return object, nil
}

func orEmptyObject(arguments []byte) []byte {
	if strings.TrimSpace(string(arguments)) == "" {
		return []byte("{}")
	}
	return arguments
}

// explain turns the library's trail of schema locations into an argument's name.
func (s schema) explain(err error) error {
	message, location := err.Error(), ""
	for strings.HasPrefix(message, "validating ") {
		step, rest, found := strings.Cut(strings.TrimPrefix(message, "validating "), ": ")
		if message = rest; !found {
			return err
		}
		if strings.Contains(step, "/properties/") {
			location = step
		}
	}
	if len(message) > maxComplaint { // it quotes the value, and ends with the rule
		message = strings.ToValidUTF8(message[:maxComplaint/2]+"…"+message[len(message)-maxComplaint/2:], "")
	}
	var path []string
	for _, part := range strings.Split(location, "/properties/")[1:] {
		name, _, _ := strings.Cut(part, "/")
		path = append(path, name)
	}
	if len(path) > 0 {
		return fmt.Errorf("argument %q: %s", strings.Join(path, "."), message)
	}
	if known := s.resolved.Schema().Properties; strings.HasPrefix(message, "unexpected additional") {
		return fmt.Errorf("%s; the arguments are %q", message, slices.Sorted(maps.Keys(known)))
	}
	return errors.New(message)
}
