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
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

const (
	maxArguments = 4 << 20
	maxNesting   = 32
	maxComplaint = 600
	// maxAlternatives bounds the subschemas that may apply to one value. Schemas also come from MCP servers.
	maxAlternatives = 2000
)

// Validator checks a call's arguments. It is safe for concurrent use.
type Validator struct {
	schemas []*jsonschema.Schema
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

// Check returns nil if arguments, a JSON object or nothing at all, may be
// used, and otherwise what the model should change. It refuses whatever two
// JSON parsers could read differently, so what passes is what a tool gets.
func (v *Validator) Check(arguments string) error {
	object, err := parseArguments(arguments)
	if err != nil {
		return err
	}
	for _, s := range v.schemas {
		if err := checkCase(object, s); err != nil {
			return err
		}
		if err := s.Validate(object); err != nil {
			return explain(s, err)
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

// checkCase refuses a key that differs from a declared one by case alone. The
// schema would not constrain it, yet a tool written in Go would take its value.
func checkCase(value any, schemas ...*jsonschema.Schema) error {
	schemas, err := applicable(schemas...)
	if err != nil {
		return fmt.Errorf("the schema cannot be applied: %w", err)
	}
	var items []*jsonschema.Schema
	declared := map[string][]*jsonschema.Schema{}
	for _, s := range schemas {
		draft7, _ := s.Items.(*jsonschema.Schema)
		items = append(items, s.Items2020, draft7)
		for name, property := range s.Properties {
			declared[name] = append(declared[name], property)
		}
	}
	list, _ := value.([]any)
	for _, item := range list {
		if err := checkCase(item, items...); err != nil {
			return err
		}
	}
	object, _ := value.(map[string]any)
	for key, member := range object {
		for name := range declared {
			if declared[key] == nil && strings.EqualFold(key, name) {
				return fmt.Errorf("the key %q must be spelt %q, and given once", key, name)
			}
		}
		if err := checkCase(member, declared[key]...); err != nil {
			return err
		}
	}
	return nil
}

// explain tells the model which arguments to change.
func explain(s *jsonschema.Schema, err error) error {
	text := describe(err, "argument")
	if slices.ContainsFunc(causes(err), func(e *jsonschema.ValidationError) bool {
		_, unknown := e.ErrorKind.(*kind.AdditionalProperties)
		return unknown && len(e.InstanceLocation) == 0
	}) {
		text += fmt.Sprintf("; the arguments are %q", slices.Sorted(maps.Keys(s.Properties)))
	}
	return errors.New(text)
}

// describe puts a failed validation on one line, and calls each value that is at fault by noun and its path.
func describe(err error, noun string) string {
	var complaints []string
	for _, cause := range causes(err) {
		complaint := cause.BasicOutput().Error.String()
		if path := cause.InstanceLocation; len(path) > 0 {
			complaint = fmt.Sprintf("%s %q: %s", noun, strings.Join(path, "."), complaint)
		}
		complaints = append(complaints, complaint)
	}
	slices.Sort(complaints) // the library's order varies
	text := strings.Join(slices.Compact(complaints), "; ")
	if len(text) > maxComplaint { // it quotes the value, and ends with the rule
		text = strings.ToValidUTF8(text[:maxComplaint/2]+"…"+text[len(text)-maxComplaint/2:], "")
	}
	return text
}

// causes returns the rules that failed, without the groups and references that lead to them.
func causes(err error) (found []*jsonschema.ValidationError) {
	failure, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return nil
	}
	if len(failure.Causes) == 0 {
		return []*jsonschema.ValidationError{failure}
	}
	for _, cause := range failure.Causes {
		found = append(found, causes(cause)...)
	}
	return found
}
