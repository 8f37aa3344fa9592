//go:build !linux

package fence

// Explain says that every path is open, since nothing is confined here.
func Explain(Policy) func(name string) Access {
	return func(name string) Access { return Access{Path: name, Read: true, Write: true, Connect: true} }
}
