package limits

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const unlimited = math.MaxInt64

// group is the folder of a control group, of either version.
type group string

// controller names the files of one resource. Where the versions differ, the second's comes first.
type controller struct {
	name   string
	limits []string
	events []string
	event  string // counts the times that the limit was met
}

var (
	memory = controller{"memory", []string{"memory.max", "memory.limit_in_bytes"}, []string{"memory.events", "memory.oom_control"}, "oom_kill"}
	tasks  = controller{"pids", []string{"pids.max"}, []string{"pids.events"}, "max"}
)

// lineage returns the groups that hold a process, its own first, given its /proc/PID/cgroup.
// In a container, only the upper ones may be there.
func (c controller) lineage(mount, memberships string) []group {
	var root, path string
	for line := range strings.Lines(memberships) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		names, member, _ := strings.Cut(rest, ":")
		if slices.Contains(strings.Split(names, ","), c.name) {
			root, path = filepath.Join(mount, names), member
			break
		} else if names == "" {
			root, path = mount, member
		}
	}
	var groups []group
	for ; root != "" && filepath.IsAbs(path); path = filepath.Dir(path) {
		if g := group(filepath.Join(root, path)); g.has("cgroup.procs") {
			groups = append(groups, g)
		}
		if path == "/" {
			break
		}
	}
	return groups
}

// tightest returns the lowest limit among groups, and whose it is.
func (c controller) tightest(groups []group) (owner group, limit int64) {
	limit = unlimited
	for _, g := range groups {
		if n, err := strconv.ParseInt(g.read(c.limits...), 10, 64); err == nil && n < limit {
			owner, limit = g, n
		}
	}
	return owner, limit
}

// met returns how often g has met its limit.
func (c controller) met(g group) int64 { return field(g.read(c.events...), c.event) }

func (c controller) setLimit(g group, limit int64) error {
	file := c.limits[max(0, slices.IndexFunc(c.limits, g.has))]
	return g.write(file, strconv.FormatInt(limit, 10))
}

func (g group) child(name string) group { return group(g.path(name)) }

func (g group) path(file string) string { return filepath.Join(string(g), file) }

func (g group) has(file string) bool {
	_, err := os.Stat(g.path(file))
	return err == nil
}

// read returns the content of the first of files that g has.
func (g group) read(files ...string) string {
	for _, file := range files {
		if g == "" {
			break
		}
		if data, err := os.ReadFile(g.path(file)); err == nil {
			return strings.TrimSpace(string(data))
		}
	}
	return ""
}

func (g group) write(file, value string) error { return writeSetting(g.path(file), value) }

func (g group) add(pid int) error { return g.write("cgroup.procs", strconv.Itoa(pid)) }

// writeSetting writes to a file of the kernel's, and never makes one.
func writeSetting(path, value string) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = f.WriteString(value)
	return err
}

// field returns the number on the line of text that starts with key, or 0.
func field(text, key string) int64 {
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == key {
			n, _ := strconv.ParseInt(words[1], 10, 64)
			return n
		}
	}
	return 0
}
