// Package limits makes commands go first when memory, tasks or disk space run out.
//
// Start at [Watch]. It needs no privileges. Where systemd has delegated a control group, each command
// gets one of its own, and together they get less than the whole. Everywhere, the kernel is told to end
// commands before the daemon when memory runs out, and a monitor ends the command that is about to take
// the last tasks or the last of the store's disk. All this is shared by the process, as the limits are.
package limits

// Command is a command that has started, and has not yet started anything else.
type Command struct {
	PID    int
	Keeper int // its parent, from which all that it starts descends
	Folder Folder
}

// Folder is where a runner keeps its commands' own files. It shares its disk with the store.
type Folder string

// Symptoms are what a command showed of having met a limit. Where the kernel counts for all
// commands together, they keep a bystander from being told of another's trouble.
type Symptoms struct {
	Killed     bool // a process of its ended by SIGKILL, or may have
	CannotFork bool
	TooLarge   bool // a file could not grow
}
