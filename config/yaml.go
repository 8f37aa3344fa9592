package config

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"
)

const (
	maxDepth = 64
	// aliasBudget bounds what aliases may copy: a node costs one, and one more for each 16 bytes.
	aliasBudget = 200_000
	// maxMarks bounds the values of a file before it is parsed, since each costs half a kilobyte.
	maxMarks = 100_000
)

// ReadYAML reads the file at path with [ReadFile] and parses it with [ParseYAML].
func ReadYAML(path string, findings *Findings) *Value {
	data, err := ReadFile(path)
	if err != nil {
		findings.Errorf(Pos{File: path}, "cannot read the file: %v", cause(err))
		return &Value{Pos: Pos{File: path}, src: &source{findings: findings}}
	}
	return ParseYAML(path, data, findings)
}

// ParseYAML parses one document, following aliases and merge keys. Problems go
// to findings, now and as the values are read. The result is absent if data is
// empty or does not parse. Variables are not expanded.
func ParseYAML(name string, data []byte, findings *Findings) *Value {
	return parse(&source{name: name, findings: findings}, data)
}

func parse(src *source, data []byte) *Value {
	nothing := &Value{Pos: Pos{File: src.name}, src: src}
	if countMarks(data) > maxMarks {
		src.findings.Errorf(Pos{src.name, 1, 1}, "the file has over 100,000 list items, keys and commas; shorten it, or move long text to a {file:PATH}")
		return nothing
	}
	var doc yaml.Node
	dec := yaml.NewDecoder(bytes.NewReader(data))
	err := dec.Decode(&doc)
	for err == nil {
		var extra yaml.Node
		if err = dec.Decode(&extra); err == nil && extra.Content[0].Tag != "!!null" {
			src.findings.Errorf(Pos{src.name, extra.Line, extra.Column}, "a second YAML document starts here; remove the `---` or split the file")
			return nothing
		}
	}
	if !errors.Is(err, io.EOF) {
		line, message := explainSyntax(err, data)
		src.findings.Errorf(Pos{src.name, line, 1}, "invalid YAML: %s", message)
		return nothing
	}
	if len(doc.Content) == 0 || doc.Content[0].Tag == "!!null" {
		return nothing
	}
	c := converter{src: src, budget: aliasBudget}
	root := c.convert(doc.Content[0], "the file", 0, false)
	if c.budget < 0 {
		root.Errorf("the file nests too deeply, or its aliases expand too far; write the values out")
		return nothing
	}
	return root
}

// countMarks counts the characters that can start a value, wherever they stand.
func countMarks(data []byte) (n int) {
	for i, c := range data {
		joined := i+1 < len(data) && data[i+1] > ' ' && data[i+1] < utf8.RuneSelf
		if c == ',' || c == '[' || c == '{' || !joined && (c == '-' || c == ':' || c == '?') {
			n++
		}
	}
	return n
}

// explainSyntax finds the line of a parser error and adds the likely remedy.
func explainSyntax(err error, data []byte) (line int, message string) {
	line, message = 1, strings.TrimPrefix(err.Error(), "yaml: ")
	if rest, ok := strings.CutPrefix(message, "line "); ok {
		number, text, _ := strings.Cut(rest, ": ")
		line, _ = strconv.Atoi(number)
		message = text
	}
	lineOf := func(offset int) int { return 1 + bytes.Count(data[:max(offset, 0)], []byte("\n")) }
	switch {
	case !utf8.Valid(data):
		return lineOf(bytes.IndexRune(data, utf8.RuneError)), "the text is not UTF-8; save the file in that encoding"
	case strings.HasPrefix(message, "unknown anchor '"): // the name may be a secret
		name, _, _ := strings.Cut(strings.TrimPrefix(message, "unknown anchor '"), "'")
		return lineOf(bytes.Index(data, []byte("*"+name))), "an alias names no anchor; quote a value that starts with *"
	case bytes.HasPrefix(data, []byte("```")):
		return 1, "the text is inside a Markdown fence; remove the ``` lines"
	case bytes.Contains(data, []byte(":\u00a0")):
		return lineOf(bytes.Index(data, []byte(":\u00a0"))), "a no-break space follows the colon, as in text copied from a page; type a plain space"
	case strings.Contains(message, "cannot start any token"), strings.Contains(message, "tab character"):
		message += "; indent with spaces, and quote a value that starts with @, % or `"
	case strings.Contains(message, "expected ','"):
		message += "; close the bracket, and quote ${...} and {file:...} inside brackets"
	case strings.Contains(message, "expected alphabetic or numeric"):
		message += "; quote a value that starts with * or &"
	case strings.Contains(message, "mapping values are not allowed"):
		message += `; check the indentation, and quote a value that holds ": "`
	}
	return line, message
}

// A converter turns the parser's nodes into Values. Scalars stay text, since
// YAML's own typing would turn the id 0123 into 83.
type converter struct {
	src    *source
	budget int
}

func (c *converter) convert(n *yaml.Node, key string, depth int, aliased bool) *Value {
	v := &Value{Key: key, Pos: Pos{c.src.name, n.Line, n.Column}, src: c.src, shape: null}
	v.keyPos = v.Pos
	if aliased {
		c.budget -= 1 + (len(key)+len(n.Value))/16
	}
	if depth > maxDepth {
		c.budget = -1
	}
	if c.budget < 0 {
		return v
	}
	if n.Tag != "" && !strings.HasPrefix(n.Tag, "!!") {
		v.Errorf("%s has a YAML tag, which is not supported; quote a value that starts with !", v.name())
	}
	switch {
	case n.Kind == yaml.AliasNode:
		return c.convert(n.Alias, key, depth+1, true)
	case n.Kind == yaml.SequenceNode:
		v.shape = sequence
		for _, item := range n.Content {
			v.children = append(v.children, c.convert(item, key, depth+1, aliased))
		}
	case isBareReference(n):
		v.setText("{" + n.Content[0].Value + "}")
	case n.Kind == yaml.MappingNode:
		v.shape = mapping
		c.fill(v, n, depth, aliased)
	case n.Tag != "!!null":
		v.setText(n.Value)
		v.tag = n.Tag
	}
	return v
}

// isBareReference spots an unquoted {env:NAME} or {file:PATH}, which YAML reads as a mapping.
func isBareReference(n *yaml.Node) bool {
	if n.Kind != yaml.MappingNode || n.Style&yaml.FlowStyle == 0 || len(n.Content) != 2 || n.Content[1].Tag != "!!null" {
		return false
	}
	return strings.HasPrefix(n.Content[0].Value, "env:") || strings.HasPrefix(n.Content[0].Value, "file:")
}

func (c *converter) fill(v *Value, n *yaml.Node, depth int, aliased bool) {
	seen := make(map[string]int, len(n.Content)/2)
	var merged []*Value
	for i := 0; i+1 < len(n.Content) && c.budget >= 0; i += 2 {
		k := n.Content[i]
		child := c.convert(n.Content[i+1], k.Value, depth+1, aliased)
		child.keyPos = Pos{c.src.name, k.Line, k.Column}
		switch first, repeated := seen[k.Value]; {
		case k.Kind != yaml.ScalarNode:
			c.src.findings.Errorf(child.keyPos, "a key must be plain text")
		case k.Tag == "!!merge" && child.shape == sequence:
			merged = append(merged, child.children...)
		case k.Tag == "!!merge":
			merged = append(merged, child)
		case repeated:
			c.src.findings.Errorf(child.keyPos, "%q is already set on line %d; keep one", clip(k.Value), first)
		default:
			seen[k.Value] = k.Line
			v.children = append(v.children, child)
			if comment := k.LineComment; child.shape == null && len(comment) > 1 && !strings.ContainsAny(comment, " \t") {
				child.Warnf("%s is empty, since # starts a comment; quote a value that starts with #", child.name())
			}
		}
	}
	for _, m := range merged {
		for _, child := range m.Entries() {
			if _, ok := seen[child.Key]; !ok {
				seen[child.Key] = child.keyPos.Line
				v.children = append(v.children, child)
			}
		}
	}
}
