//go:build !linux

package limits

// Watched is a command, which this system does not limit.
type Watched struct{}

// Admit lets every command start.
func Admit(Folder) error { return nil }

// Watch does nothing here.
func Watch(Command) *Watched { return nil }

// End has nothing to report.
func (*Watched) End(Symptoms) []string { return nil }
