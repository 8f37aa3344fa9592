package tools

import (
	"os"
	"path/filepath"
)

// Example is the tool file that `gateway init` writes. It defines nothing until
// its comment marks are removed.
const Example = `"""Tools for this project.

Each public function in this folder becomes a tool, once you opt in with
--allow-local-tools or GATEWAY_ALLOW_LOCAL_TOOLS=true. The model is shown its
type hints and docstring. If a file uses @tool, only those functions count.
"""

# from praisonaiagents import tool
#
#
# @tool
# def greet(name: str) -> str:
#     """Greet someone by name."""
#     return f"Hello, {name}!"
`

// untouchedExample reports whether path is [Example] as it was written, and so
// not worth a notice. It goes by size, since no file behind a shut gate is opened.
func untouchedExample(path string) bool {
	info, err := os.Stat(path)
	return err == nil && filepath.Base(path) == "example.py" && info.Size() == int64(len(Example))
}
