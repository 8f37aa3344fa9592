package files

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gateway/config"
)

// maxGlobbed is how many names are looked at for one command's globs.
const maxGlobbed = 20_000

// Named returns the paths within the workspace that a command's words stand for, with their globs expanded
// as bash would. The command starts in dir. If there are too many names to look at, all is false.
func Named(workspace, dir string, patterns []string) (paths []string, all bool) {
	g := globber{root: config.Resolve(workspace), left: maxGlobbed}
	dir = from(g.root, dir)
	current := dir
	for i, pattern := range patterns {
		for _, folder := range slices.Compact([]string{dir, current}) { // a cd may have been in a subshell
			if inside, ok := config.Relative(g.root, from(folder, pattern)); ok {
				paths = append(paths, g.expand(inside)...)
			}
		}
		if i > 0 && patterns[i-1] == "cd" {
			current = from(current, pattern)
		}
	}
	return paths, g.left >= 0
}

// LeadsTo returns the place within the workspace that a file tool's path leads to, or "" if it is outside.
func LeadsTo(workspace, path string) string {
	root := config.Resolve(workspace)
	if inside, ok := config.Relative(root, config.Resolve(from(root, path))); ok {
		return inside
	}
	return ""
}

func from(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

type globber struct {
	root string
	left int // names that may still be looked at
}

func (g *globber) expand(pattern string) []string {
	paths := []string{"."}
	for part := range strings.SplitSeq(pattern, "/") {
		var deeper []string
		for _, dir := range paths {
			for _, name := range g.matching(dir, part) {
				deeper = append(deeper, filepath.Join(dir, name))
			}
		}
		paths = deeper
	}
	return paths
}

// matching returns the names in dir that one part of a pattern stands for.
func (g *globber) matching(dir, part string) (names []string) {
	if g.left--; g.left < 0 {
		return nil
	}
	if !strings.ContainsAny(part, "*?[") {
		return []string{part}
	}
	entries, _ := os.ReadDir(filepath.Join(g.root, dir)) // what cannot be listed matches nothing
	g.left -= len(entries)
	for _, entry := range entries {
		hidden := entry.Name()[0] == '.' && part[0] != '.'
		if matched, _ := filepath.Match(part, entry.Name()); matched && !hidden {
			names = append(names, entry.Name())
		}
	}
	return names
}
