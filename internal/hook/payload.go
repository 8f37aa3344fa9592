package hook

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"gateway/channels"
)

// payload is a sender's JSON, whose shape is theirs to choose.
type payload struct{ root any }

func parse(body []byte, mask func(string) string) (p payload, err error) {
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(body, []byte("\ufeff"))))
	decoder.UseNumber() // a long id must keep its digits
	if err = decoder.Decode(&p.root); errors.Is(err, io.EOF) {
		err = errors.New("it is empty")
	} else if err == nil {
		if _, end := decoder.Token(); !errors.Is(end, io.EOF) {
			err = errors.New("there is more after the first value")
		}
	}
	if err != nil {
		return p, fmt.Errorf("the body is not JSON (%w); send it as application/json", err)
	}
	return payload{masked(p.root, mask)}, nil
}

// masked hides secrets before any text is cut or escaped, after which they could not be found.
func masked(value any, mask func(string) string) any {
	switch v := value.(type) {
	case string:
		return mask(v)
	case []any:
		for i := range v {
			v[i] = masked(v[i], mask)
		}
	case map[string]any:
		clean := make(map[string]any, len(v))
		for name, inner := range v {
			clean[mask(name)] = masked(inner, mask)
		}
		return clean
	}
	return value
}

// at returns the value at a path such as commits.0.id, or nil. The empty path is the whole payload.
func (p payload) at(path string) any {
	value := p.root
	if path == "" {
		return value
	}
	for name := range strings.SplitSeq(path, ".") {
		switch v := value.(type) {
		case map[string]any:
			value = v[name]
		case []any:
			i, err := strconv.Atoi(name)
			if err != nil || i < 0 || i >= len(v) {
				return nil
			}
			value = v[i]
		default:
			return nil
		}
	}
	return value
}

// text returns a string as it is, a missing value as "", and any other as JSON.
func (p payload) text(path string) string {
	switch value := p.at(path).(type) {
	case nil:
		return ""
	case string:
		return value
	default:
		var b strings.Builder
		encoder := json.NewEncoder(&b)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(value) // it was JSON a moment ago
		return strings.TrimSpace(b.String())
	}
}

// placeholder matches {{ payload.a.b }} and {a.b}.
var placeholder = regexp.MustCompile(`\{\{\s*[\w.-]+\s*\}\}|\{[\w.-]+\}`)

func asItIs(value string) string { return value }

// render fills in a template in one pass, so a value that looks like a placeholder stays as it is.
// Each value is cut to that many units, and then written by write.
func (p payload) render(template string, units int, write func(string) string) string {
	return placeholder.ReplaceAllStringFunc(template, func(found string) string {
		path := strings.Trim(found, "{} \t\r\n\f")
		if strings.HasPrefix(found, "{{") || p.at(path) == nil { // a payload may have a field named payload
			if path = strings.TrimPrefix(path, "payload."); path == "payload" {
				path = ""
			}
		}
		return write(channels.Cut(p.text(path), units))
	})
}

// key returns a digest of a rendered template. It is "" if all of the template's
// values are missing, since events that have nothing in common would then share it.
func (p payload) key(template string) string {
	values, missing := 0, 0
	text := p.render(template, MaxBody, func(value string) string {
		if values++; value == "" {
			missing++
		}
		return strconv.Quote(value)
	})
	if text == "" || values > 0 && missing == values {
		return ""
	}
	return digest(text)
}
