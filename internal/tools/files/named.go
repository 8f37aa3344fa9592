package files

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"gateway/config"
)

const (
	maxGlobbed = 20_000 // names that are looked at for one command
	nameSize   = 128    // a longer path counts as several names, since it takes more time and memory
)

// Named returns the paths within the workspace that a command's words stand for, with their globs expanded
// as bash would. The command starts in dir. If there are too many names to look at, all is false.
func Named(workspace, dir string, patterns []string) (paths []string, all bool) {
	g := globber{root: config.Resolve(workspace), left: maxGlobbed}
	dir = from(g.root, dir)
	current := dir
	for i, pattern := range patterns {
		if !g.spend(1, len(current)) {
			break
		}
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

// spend counts names of the given size, and reports whether they may still be looked at.
func (g *globber) spend(names, size int) bool {
	g.left -= names * (1 + size/nameSize)
	return g.left >= 0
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
	size := len(dir) + len(part)
	if !g.spend(1, size) {
		return nil
	}
	if !strings.ContainsAny(part, "*?[") {
		return []string{part}
	}
	names = firstNames(filepath.Join(g.root, dir), g.left+1)
	if !g.spend(len(names), size) {
		return nil
	}
	return slices.DeleteFunc(names, func(name string) bool {
		matched, _ := filepath.Match(part, name)
		return !matched || name[0] == '.' && part[0] != '.'
	})
}

// firstNames returns up to limit names in a folder, and none if it cannot be listed.
func firstNames(dir string, limit int) []string {
	f, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0) // a FIFO must not hang the open
	if err != nil {
		return nil
	}
	defer f.Close()
	names, _ := f.Readdirnames(limit)
	return names
}
