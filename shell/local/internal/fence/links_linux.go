package fence

import (
	"os"
	"path"
	"slices"
	"strings"
)

// maxLinkFolders bounds the search for links, which precedes a command.
const maxLinkFolders = 500

// linkSearch finds what private folders hold by way of a link, as when a
// dotfile manager keeps ~/.ssh elsewhere.
type linkSearch struct {
	*view
	withheld []string // already
	opened   []string // granted by name, together with what their links lead to
	system   []string // what every program needs

	searched int
	found    []string
}

// linkedFrom returns the further paths to withhold, since p's private folders link to them.
func linkedFrom(p Policy, withheld, tools []string, v *view) []string {
	s := linkSearch{
		view: v, withheld: withheld,
		opened: v.trusted(slices.Concat(p.Read, tools)),
		system: v.trusted(strings.Fields(programs + " " + services)),
	}
	homes := v.all(p.Homes)
	for _, dir := range v.trusted(slices.Concat(p.Homes, p.Private, p.Hide)) {
		s.in(dir, slices.Contains(homes, dir))
	}
	return slices.DeleteFunc(s.found, func(target string) bool { return withinAny(target, tools) })
}

// in searches a private folder, and the dot-folders in it. In a home, links
// without a dot are shortcuts, such as ~/www, and say nothing of their targets.
func (s *linkSearch) in(dir string, home bool) {
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() || s.isOpen(dir) {
		return
	}
	for _, entry := range s.list(dir) {
		switch name := entry.Name(); {
		case name == ".config":
			s.visit(dir, entry, 2)
		case strings.HasPrefix(name, "."):
			s.visit(dir, entry, 1)
		case !home:
			s.visit(dir, entry, 0)
		}
	}
}

// visit notes where an entry leads, and does the same for that many levels beneath it.
func (s *linkSearch) visit(dir string, entry os.DirEntry, levels int) {
	name := path.Join(dir, entry.Name())
	if entry.Type() == os.ModeSymlink {
		var trusted bool
		if name, trusted = s.resolve(name); !trusted || !s.withhold(name) {
			return
		}
	} else if !entry.IsDir() {
		return
	}
	if levels == 0 || s.searched == maxLinkFolders || s.isOpen(name) {
		return
	}
	s.searched++
	entries, _ := os.ReadDir(name) // unwatched, or a busy cache would cost each command a new fence
	for _, child := range entries {
		s.visit(name, child, levels-1)
	}
}

// withhold reports whether target is private from now on.
func (s *linkSearch) withhold(target string) bool {
	if withinAny(target, s.withheld) || withinAny(target, s.found) {
		return true
	}
	overlaps := func(needed string) bool { return within(target, needed) || within(needed, target) }
	if _, err := os.Lstat(target); err != nil || s.isOpen(target) || slices.ContainsFunc(s.system, overlaps) {
		return false
	}
	s.found = append(s.found, target)
	return true
}

func (s *linkSearch) isOpen(name string) bool {
	return withinAny(name, s.writable) || slices.Contains(s.opened, name)
}
