package config

import "fmt"

// Pos is a place in a source. The zero value stands for a default.
type Pos struct {
	File      string
	Line, Col int
}

func (p Pos) String() string {
	switch {
	case p.File == "":
		return "default"
	case p.Line == 0:
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Col)
}

// Origin remembers where a block's settings were written.
type Origin struct {
	Block Pos
	Keys  map[string]Pos // by key within the block, such as "allow_shell" or "sandbox.escalate"
}

// Of returns where key was set, or the zero Pos if it has its default.
func (o Origin) Of(key string) Pos { return o.Keys[key] }

// origin records where each entry of a block was written, nested ones by dotted name.
func (v *Value) origin() Origin {
	o := Origin{Keys: map[string]Pos{}}
	if v.Present() {
		o.Block = v.keyPos
	}
	o.add("", v)
	return o
}

func (o Origin) add(prefix string, v *Value) {
	for _, child := range v.children {
		if child.keyPos.File != "" {
			o.Keys[prefix+child.Key] = child.keyPos
		}
		if child.shape == mapping && child.key.kind == kindBlock {
			o.add(prefix+child.Key+".", child)
		}
	}
}
