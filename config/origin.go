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
