package local

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"gateway/shell"
	"gateway/shell/local/internal/limits"
)

// Reclaim empties the scratch space of the runners whose [Options.Home] matches one of patterns in dir,
// and gives back the disk space that they hold in reserve. It is for a time when none of them runs.
func Reclaim(dir string, patterns ...string) {
	for _, pattern := range patterns {
		homes, _ := fs.Glob(os.DirFS(dir), pattern) // a bad pattern matches nothing
		for _, home := range homes {
			limits.Folder(filepath.Join(dir, home)).Reclaim()
		}
	}
}

// symptoms returns the signs that a command may have met a limit.
func symptoms(exit shell.Exit, output string) limits.Symptoms {
	output = strings.ToLower(output)
	return limits.Symptoms{
		// Programs such as xargs and make turn a child's death into an exit code of their own.
		Killed:     exit.Code != 0 && !exit.Stopped && !exit.TimedOut || says(output, "killed|signal 9"),
		CannotFork: says(output, "fork: |cannot fork|can't fork|start new thread|create new os thread|native thread|pthread_create"),
		TooLarge:   exit.Code == 128+int(syscall.SIGXFSZ) || says(output, "file size limit|file too large"),
	}
}
