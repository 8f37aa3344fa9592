package local

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"gateway/shell"
	"gateway/shell/local/internal/fence"
	"gateway/shell/local/internal/limits"
	"gateway/shell/local/keeper"
)

// replyLimit is how long a keeper may take to start a command, or to stop one.
const replyLimit = keeper.StopLimit + 25*time.Second

var unsupported = sync.OnceValue(fence.Unsupported)

// Unsupported returns why this kernel cannot confine commands, or nil if it can.
func Unsupported() error { return unsupported() }

var cannotIntercept = sync.OnceValue(func() error { return cmp.Or(Unsupported(), fence.CannotIntercept()) })

// CannotIntercept returns why a keeper cannot see a command's connections on this host, or nil if
// it can. Without that, `network: ask` means no network, and `true` is unfiltered.
func CannotIntercept() error { return cannotIntercept() }

// child is a job that a keeper has started.
type child struct {
	pipes
	launcher *launcher
	keeper   *link
	pid      int
	reusable bool
	refused  []string // files, once it has ended
	gate     *gate
}

func (l *launcher) launch(j job) (*child, error) {
	packet, err := encode(j)
	if err != nil {
		return nil, err
	}
	k, err := l.send(packet)
	if err != nil {
		return nil, err
	}

	k.keepReady = j.keepReady
	var started keeper.Started
	_ = k.conn.SetReadDeadline(time.Now().Add(replyLimit))
	files, err := k.receive(&started)
	_ = k.conn.SetReadDeadline(time.Time{})
	switch {
	case errors.Is(err, syscall.ECONNRESET): // the keeper went with the request unread
		k.dismiss()
		return nil, errors.New("the command was not started: its keeper ended first")
	case err != nil:
		k.dismiss()
		return nil, lost(err)
	case started.Error != "":
		l.put(k)
		return nil, errors.New(started.Error)
	}
	c := &child{pipes: pipes{errors: files[0], input: files[1]}, launcher: l, keeper: k, pid: started.PID, gate: newGate(j.network)}
	rest := files[2:]
	if j.duplex {
		c.output, rest = rest[0], rest[1:]
	}
	if started.Asks {
		go c.gate.serve(rest[0])
	}
	return c, nil
}

func encode(j job) ([]byte, error) {
	request := keeper.Request{
		Path: []byte(j.path), Dir: []byte(j.dir), Argv: raw(j.argv), Env: raw(j.env),
		Detach: j.detach, Duplex: j.duplex,
	}
	if j.policy != nil {
		var err error
		if request.Policy, err = json.Marshal(j.policy); err != nil {
			return nil, err
		}
	}
	packet, err := json.Marshal(request)
	if len(packet) > keeper.MaxRequest {
		return nil, errors.New("the command's variables and arguments are too long; pass large input in a file")
	}
	return packet, err
}

func raw(list []string) [][]byte {
	out := make([][]byte, len(list))
	for i, s := range list {
		out[i] = []byte(s)
	}
	return out
}

// send hands a request to an idle keeper, passing over any that have died, or to a new one.
func (l *launcher) send(packet []byte) (*link, error) {
	for k := l.take(); k != nil; k = l.take() {
		if _, err := k.conn.Write(packet); err == nil {
			return k, nil
		}
		k.retire()
	}
	k, err := startKeeper()
	if err != nil {
		return nil, err
	}
	if _, err := k.conn.Write(packet); err != nil {
		k.retire()
		return nil, fmt.Errorf("reach the command's keeper: %w", err)
	}
	return k, nil
}

// receive reads one reply, and the files that travel with it.
func (k *link) receive(message any) (files [4]*os.File, err error) {
	control := make([]byte, syscall.CmsgSpace(4*len(files)))
	n, size, flags, _, err := k.conn.ReadMsgUnix(k.packet, control)
	if err != nil {
		return files, err
	}
	if messages, _ := syscall.ParseSocketControlMessage(control[:size]); len(messages) > 0 {
		fds, _ := syscall.ParseUnixRights(&messages[0])
		for i, fd := range fds {
			files[i] = os.NewFile(uintptr(fd), "pipe")
		}
	}
	if flags&syscall.MSG_CTRUNC != 0 {
		return files, syscall.EMFILE
	}
	return files, json.Unmarshal(k.packet[:n], message)
}

// wait returns when the child has ended, which the end of ctx brings about.
func (c *child) wait(ctx context.Context) (shell.Exit, error) {
	conn := c.keeper.conn
	undisturbed := context.AfterFunc(ctx, func() {
		_ = conn.CloseWrite()
		_ = conn.SetReadDeadline(time.Now().Add(replyLimit))
	})
	var ended keeper.Ended
	_, err := c.keeper.receive(&ended)
	c.reusable = undisturbed() && ended.Reusable
	c.refused = ended.RefusedFiles
	exit, unresolved := c.gate.finish()
	if err != nil {
		// Without its keeper, the command's own group is all that can be found.
		_ = syscall.Kill(-c.pid, syscall.SIGKILL)
		_ = c.keeper.cmd.Process.Kill()
		return exit, lost(err)
	}
	exit.Code, exit.Stopped, exit.Killed = ended.Code, ended.Stopped, ended.Killed
	exit.Hints = socketHints(ended.Refusals, unresolved)
	return exit, nil
}

// release frees the keeper, once the child's output has been read.
func (c *child) release() {
	if c.reusable {
		c.launcher.put(c.keeper)
	} else {
		c.keeper.dismiss()
	}
}

func lost(err error) error {
	return fmt.Errorf("%w: lost contact with the command's keeper: %w", shell.ErrOutcomeUnknown, err)
}

func (c *child) watch(folder limits.Folder) *limits.Watched {
	return limits.Watch(limits.Command{PID: c.pid, Keeper: c.keeper.cmd.Process.Pid, Folder: folder})
}
