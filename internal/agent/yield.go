package agent

import (
	"slices"

	"gateway/internal/agent/skills"
	"gateway/internal/tools"
)

// yielding lists the built-in tools that are newer than some configs. A
// configured tool or command keeps such a name, so that an upgrade does not change what it does.
var yielding = []string{skills.ToolName, JobOutput, StopJob}

// Yields reports whether name is that of a built-in tool which gives way to a configured one.
func Yields(name string) bool { return slices.Contains(yielding, name) }

func yields(t tools.Tool) bool { return t.Source == tools.BuiltinSource && Yields(t.Name) }

func yieldingLast(a, b tools.Tool) int {
	switch {
	case yields(a) == yields(b):
		return 0
	case yields(a):
		return 1
	}
	return -1
}
