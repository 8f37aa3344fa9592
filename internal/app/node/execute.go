package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"gateway/config/secret"
	"gateway/shell"
	"gateway/shell/egress"
	"gateway/shell/ssh/wire"
)

// execute judges a request, logs it, and runs it if it may.
func (n *Node) execute(ctx context.Context, request wire.Run, output io.Writer, ask egress.AskFunc) wire.Ending {
	r, err := n.currentRules()
	if err != nil {
		return n.refuse(nil, request, err)
	}
	c, err := r.admit(request)
	if err != nil {
		return n.refuse(r, request, err)
	}
	masked := r.mask.Writer(output)
	if c.Output = masked; request.Network.Asks {
		c.Network.Ask = ask
	}

	mask := logMask(r, request)
	unlogged := n.log.add(commandEntry("start", c, mask))
	exit, err := n.runner(r, r.narrowed(request.Sandbox)).Run(ctx, c)
	masked.Close()
	ending := endingOf(exit, err, r.mask)
	if ending.TimedOut && c.Timeout != request.Timeout { // the gateway would name its own limit
		ending.Hints = append(ending.Hints, fmt.Sprintf("The time limit was the server's own, of %v; timeout in %s sets it.", c.Timeout, r.file()))
	}
	_ = n.log.add(endEntry(request.Origin, ending, context.Cause(ctx), mask))
	if unlogged != nil { // as on a full disk, which must not stop the command that would mend it
		ending.Hints = append(ending.Hints, "The server could not log this command: "+unlogged.Error()+".")
	}
	return ending
}

// refuse logs a request that will not run. Its rules are nil if the file is broken.
func (n *Node) refuse(r *rules, request wire.Run, why error) wire.Ending {
	mask := logMask(r, request)
	entry := commandEntry("refuse", shell.Command{
		Script: request.Script, Args: request.Args, Dir: request.Dir, Env: request.Env, Mode: request.Mode, Detach: request.Detach,
		Origin: request.Origin,
	}, mask)
	entry.Reason = mask.Mask(why.Error())
	_ = n.log.add(entry) // it is refused either way
	return wire.Ending{Outcome: wire.Refused, Reason: entry.Reason}
}

// logMask hides the node's secrets, and those of the gateway's that the request holds.
func logMask(r *rules, request wire.Run) *secret.Masker {
	if r != nil && len(request.Secrets) == 0 {
		return r.mask
	}
	var secrets []secret.Value
	if r != nil {
		secrets = append(secrets, r.Secrets...)
	}
	for _, value := range request.Secrets {
		secrets = append(secrets, secret.New(value))
	}
	return secret.NewMasker(secrets...)
}

func endingOf(exit shell.Exit, err error, mask *secret.Masker) wire.Ending {
	switch {
	case errors.Is(err, shell.ErrOutcomeUnknown):
		reason := strings.TrimPrefix(err.Error(), shell.ErrOutcomeUnknown.Error()+": ") // the gateway adds that again
		return wire.Ending{Outcome: wire.Unknown, Reason: mask.Mask(reason)}
	case err != nil:
		return wire.Ending{Outcome: wire.NotStarted, Reason: mask.Mask(err.Error())}
	}
	return wire.Ending{
		Outcome: wire.Ran, Code: exit.Code, TimedOut: exit.TimedOut, Stopped: exit.Stopped,
		Killed: mask.MaskAll(exit.Killed), Hints: mask.MaskAll(exit.Hints),
		Reached: mask.MaskAll(exit.Reached), Refused: mask.MaskAll(exit.Refused),
	}
}
