package fence

// Access is what a fence lets a command do with one path. The file's own mode applies as well.
type Access struct {
	Path                 string // with its links followed
	Read, Write, Connect bool

	// Why it cannot be read, if it is not just for lying outside what a look-only command gets.
	Private  bool
	Hidden   bool // by [Policy.Hide]
	Gateways bool // it is among [Policy.Private], the gateway's own files
}
