package fence

import (
	"slices"
	"strings"
)

// Explain returns a function that says how p treats a path, as the file system now stands.
// It reads the same layout from which [New] makes its rules.
func Explain(p Policy) func(name string) Access {
	v := newView(p.Write)
	l := newLayout(p, v)
	sockets := v.trusted(p.Sockets)
	return func(name string) Access {
		name, _ = v.resolve(name)
		a := Access{Path: name, Write: withinAny(name, l.write) || slices.Contains(strings.Fields(devices), name)}
		a.Read = a.Write || slices.ContainsFunc(l.read, func(dir string) bool {
			return within(name, dir) && !withinAny(name, beneath(dir, l.withheld))
		})
		a.Connect = !p.LookOnly && (a.Write || slices.Contains(sockets, name))
		a.Hidden = !a.Read && withinAny(name, l.hidden)
		a.Private = !a.Read && withinAny(name, l.withheld)
		a.Gateways = !a.Read && withinAny(name, v.all(p.Private))
		return a
	}
}
