package modelsim

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// check applies the rules that both APIs have.
func check(r Request) error {
	if r.Model == "" || len(r.Messages) == 0 {
		return errors.New("model and messages are required")
	}
	for i, t := range r.Tools {
		if !isIdentifier(t.Name) || len(t.Name) > 64 {
			return fmt.Errorf("tool name %q does not match [A-Za-z0-9_-]{1,64}", t.Name)
		}
		if slices.ContainsFunc(r.Tools[:i], func(u ToolSpec) bool { return u.Name == t.Name }) {
			return fmt.Errorf("tool name %q is used twice", t.Name)
		}
		if !isObject(t.Schema) {
			return fmt.Errorf("the schema of tool %q is not an object", t.Name)
		}
	}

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
			if c.ID == "" || !isIdentifier(c.Name) || !isObject([]byte(c.Arguments)) {
				return fmt.Errorf("message %d has a malformed call: %+v", i, c)
			}
			open = append(open, c.ID)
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
