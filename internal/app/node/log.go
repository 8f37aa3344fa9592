package node

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"gateway/config/secret"
	"gateway/shell"
	"gateway/shell/ssh/wire"
)

// maxLogSize is the size at which the log becomes the one older file that is kept.
const maxLogSize = 16 << 20

// runLog is the server's own record of what a gateway had it do, with a JSON object on each line.
// The user's node processes share it, so each entry opens the file, and is one write.
type runLog struct {
	path    string // empty for a user who has no home
	client  string // the address that sshd saw
	maxSize int64
}

func newRunLog(dir string) runLog {
	l := runLog{maxSize: maxLogSize}
	l.client, _, _ = strings.Cut(os.Getenv("SSH_CONNECTION"), " ")
	if dir != "" {
		l.path = filepath.Join(dir, "node.log")
	}
	return l
}

type entry struct {
	Time   time.Time `json:"time"`
	Event  string    `json:"event"` // start, end or refuse
	Client string    `json:"client,omitempty"`
	shell.Origin

	Command string     `json:"command,omitempty"`
	Args    []string   `json:"args,omitempty"`
	Dir     string     `json:"dir,omitempty"`
	Env     []string   `json:"env,omitempty"` // names only
	Mode    shell.Mode `json:"mode,omitempty"`
	Detach  bool       `json:"detach,omitempty"`

	Ending  string   `json:"ending,omitempty"`
	Code    *int     `json:"code,omitempty"`
	Reason  string   `json:"reason,omitempty"`
	Reached []string `json:"reached,omitempty"`
}

func commandEntry(event string, c shell.Command, mask *secret.Masker) entry {
	e := entry{
		Event: event, Origin: c.Origin, Command: mask.Mask(c.Script), Args: mask.MaskAll(c.Args), Dir: mask.Mask(c.Dir),
		Mode: c.Mode, Detach: c.Detach,
	}
	for _, pair := range c.Env {
		name, _, _ := strings.Cut(pair, "=")
		e.Env = append(e.Env, name)
	}
	return e
}

// endEntry is given why the command was stopped, if it was.
func endEntry(origin shell.Origin, ending wire.Ending, stoppedBy error, mask *secret.Masker) entry {
	e := entry{Event: "end", Origin: origin, Ending: string(ending.Outcome), Reason: mask.Mask(ending.Reason), Reached: ending.Reached}
	switch {
	case ending.TimedOut:
		e.Ending = "timed out"
	case ending.Stopped && stoppedBy != nil:
		e.Ending, e.Reason = "stopped", stoppedBy.Error()
	case ending.Outcome == wire.Ran:
		e.Ending, e.Code = "exited", &ending.Code
	}
	return e
}

func (l runLog) add(e entry) error {
	e.Time, e.Client = time.Now().UTC(), l.client
	file, err := l.open()
	if err != nil {
		return err
	}
	defer file.Close()
	encoder := json.NewEncoder(file)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(e); err != nil {
		return err
	}
	if info, err := file.Stat(); err == nil && info.Size() >= l.maxSize {
		l.rotate(file, info)
	}
	return nil
}

func (l runLog) open() (*os.File, error) {
	const flags = os.O_WRONLY | os.O_APPEND | os.O_CREATE
	file, err := os.OpenFile(l.path, flags, 0o600)
	if errors.Is(err, fs.ErrNotExist) && l.path != "" && os.MkdirAll(filepath.Dir(l.path), 0o700) == nil {
		return os.OpenFile(l.path, flags, 0o600)
	}
	return file, err
}

// rotate moves a full log aside. If two writers both did, the second would put a nearly empty file in its place.
func (l runLog) rotate(full *os.File, info fs.FileInfo) {
	if syscall.Flock(int(full.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		return
	}
	if current, err := os.Stat(l.path); err == nil && os.SameFile(current, info) {
		_ = os.Rename(l.path, l.path+".1") // the next entry tries again
	}
}
