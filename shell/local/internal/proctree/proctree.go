// Package proctree reads this process's descendants from Linux's /proc.
package proctree

import (
	"bytes"
	"os"
	"strconv"
	"strings"
)

// Process is a process, or a thread, as it was when read.
type Process struct {
	ID, Parent, Group int
	Name              string
	Threads           int
	Zombie            bool
}

// Read reports false if there is no such process or thread.
func Read(id int) (Process, bool) {
	stat, err := os.ReadFile(Path(id, "stat"))
	// The name is the process's own choice, and may hold brackets and spaces.
	start, end := bytes.IndexByte(stat, '('), bytes.LastIndexByte(stat, ')')
	if err != nil || start < 0 || end < start {
		return Process{}, false
	}
	fields := strings.SplitN(string(stat[end+1:]), " ", 20)
	if len(fields) < 20 {
		return Process{}, false
	}
	p := Process{ID: id, Name: string(stat[start+1 : end]), Zombie: fields[1] == "Z"}
	p.Parent, _ = strconv.Atoi(fields[2])
	p.Group, _ = strconv.Atoi(fields[3])
	p.Threads, _ = strconv.Atoi(fields[18])
	return p, true
}

// Path names a file in a process's folder.
func Path(id int, file string) string { return "/proc/" + strconv.Itoa(id) + "/" + file }

// IsDescendant reports whether p descends from this process.
func (p Process) IsDescendant() bool {
	self := os.Getpid()
	for ok := true; ok; p, ok = Read(p.Parent) {
		if p.Parent == self {
			return true
		}
	}
	return false
}

// Descendants lists all that descends from this process, parents first.
func Descendants() []Process {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)

	children := map[int][]Process{}
	for _, name := range names {
		if id, err := strconv.Atoi(name); err == nil {
			if p, ok := Read(id); ok {
				children[p.Parent] = append(children[p.Parent], p)
			}
		}
	}
	self := os.Getpid()
	found := children[self]
	delete(children, self)
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].ID]...)
		delete(children, found[i].ID)
	}
	return found
}
