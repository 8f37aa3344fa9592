package local

import (
	"slices"
	"strings"

	"gateway/shell"
)

// Reach is what a command can do with files.
type Reach struct {
	Write []string // nothing else can be changed
	// Read is readable even inside Private. A look-only command reads only this and what runs programs.
	Read     []string
	Private  []string // names and sizes show, and contents do not
	LookOnly bool
}

// Describe returns the reach of a confined or look-only command under o, whose Home it does not need.
// It comes from the policy that the fence is built from, and reads no file.
func Describe(o Options, mode shell.Mode) Reach {
	p := o.fence([]string{"$HOME", "$TMPDIR"}, []string{"the gateway user's real home"})
	r := Reach{Write: p.Write, Read: p.Read, LookOnly: mode == shell.LookOnly}
	for _, name := range slices.Concat(p.Homes, p.Private, p.Hide) {
		if !slices.ContainsFunc(r.Private, func(dir string) bool { return strings.HasPrefix(name+"/", dir+"/") }) {
			r.Private = append(r.Private, name)
		}
	}
	if r.LookOnly {
		r.Write = nil
	}
	return r
}

// String says it in sentences, for a model or a person.
func (r Reach) String() string {
	list := func(names []string) string { return strings.Join(names, ", ") }
	if r.LookOnly {
		return "It can change nothing. It sees the names and sizes of files everywhere, but reads only programs, /proc, /sys, " +
			list(r.Read) + ". A search of any other file finds nothing, so do not hide its errors."
	}
	return "It can write only in " + list(r.Write) + ". It cannot read the files in " + list(r.Private) +
		", though it sees their names and sizes. It can read the rest, and " + list(r.Read) + ", as far as file modes allow."
}
