package modelsim

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// check applies the rules that hold whoever wrote the messages.
func check(r Request) error {
	if r.Model == "" || len(r.Messages) == 0 {
		return errors.New("model and messages are required")
	}
	if err := checkTools(r); err != nil {
		return err
	}
	return cmp.Or(checkCalls(r), checkOrder(r.Messages))
}

func checkTools(r Request) error {
	if len(r.Tools) > 128 && r.API != Anthropic {
		return errors.New("invalid 'tools': array too long, expected an array with maximum length 128")
	}
	for i, t := range r.Tools {
		if !isIdentifier(t.Name) || len(t.Name) > 64 {
			return fmt.Errorf("tool name %q does not match [A-Za-z0-9_-]{1,64}", t.Name)
		}
		if slices.ContainsFunc(r.Tools[:i], func(u ToolSpec) bool { return u.Name == t.Name }) {
			return fmt.Errorf("tool name %q is used twice", t.Name)
		}
		var schema *struct{ Properties map[string]json.RawMessage }
		if json.Unmarshal(t.Schema, &schema) != nil || schema == nil {
			return fmt.Errorf("the schema of tool %q is not an object", t.Name)
		}
		for name := range schema.Properties {
			if !isIdentifier(strings.ReplaceAll(name, ".", "_")) || len(name) > 64 {
				return fmt.Errorf("tools.%d.input_schema.properties: %q does not match [A-Za-z0-9_.-]{1,64}", i, name)
			}
		}
	}
	return nil
}

// checkOrder has the roles alternate, as Mistral and many chat templates insist. Results stand in the user's place.
func checkOrder(messages []Message) error {
	before := Assistant
	for i, m := range messages {
		if m.Role == User && before != Assistant || m.Role == Assistant && before == Assistant {
			return fmt.Errorf("message %d: unexpected role '%s' after role '%s'", i, m.Role, before)
		}
		before = m.Role
	}
	if before == Assistant {
		return errors.New("expected last role user or tool but got assistant")
	}
	return nil
}

func checkCalls(r Request) error {
	seen := map[string]bool{}
	var open []string // calls that await their result
	for i, m := range r.Messages {
		if m.Role == Tool {
			at := slices.Index(open, m.CallID)
			if at < 0 {
				return fmt.Errorf("message %d is a result for %q, which is not an open call", i, m.CallID)
			}
			open = slices.Delete(open, at, at+1)
			continue
		}
		if len(open) > 0 {
			break
		}
		if m.Text == "" && len(m.Calls) == 0 && len(m.Images) == 0 {
			return fmt.Errorf("message %d is empty", i)
		}
		for _, c := range m.Calls {
			if c.ID == "" || seen[c.ID] || !isIdentifier(c.Name) || !isObject([]byte(c.Arguments)) {
				return fmt.Errorf("message %d has a malformed call: %+v", i, c)
			}
			open, seen[c.ID] = append(open, c.ID), true
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("calls %q are not followed at once by their results", open)
	}
	return nil
}

func isObject(data []byte) bool {
	var fields *struct{}
	return json.Unmarshal(data, &fields) == nil && fields != nil
}

func isIdentifier(s string) bool {
	for i := range len(s) {
		if !isWordByte(s[i]) {
			return false
		}
	}
	return s != ""
}

func isWordByte(c byte) bool {
	return c == '_' || c == '-' || 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9'
}

// size is what counts against the context limit.
func size(r Request) int {
	n := len(r.System)
	for _, m := range r.Messages {
		n += len(m.Text)
		for _, c := range m.Calls {
			n += len(c.Arguments)
		}
	}
	return n
}
