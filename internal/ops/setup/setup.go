// Package setup writes a first config, for `gateway init`.
//
// Start at [Run]. Nothing is written until the platform and the model have
// answered, and no file that exists is ever replaced. The checks themselves
// are package doctor's.
package setup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"gateway/channels"
	"gateway/channels/terminal"
	"gateway/config"
	"gateway/config/secret"
	"gateway/shell"
)

// Options are the flags, and what setup needs from outside.
type Options struct {
	File string // where the config goes; empty for the usual place

	// Platform, when set, turns the questions off. Otherwise the rest are their defaults.
	Platform, Model, Owner string
	APIURL, BaseURL        string
	// FileOf returns the value of a flag that names the file of a secret. The usual variable stands in for it.
	FileOf func(flag string) string

	Pair       bool // wait for the owner's message, even with no questions
	SkipChecks bool
	LookOnly   bool // look-only calls run unasked, and may read the logs

	Out       io.Writer
	Platforms channels.Platforms
}

// wizard is one run, with the answers so far.
type wizard struct {
	Options
	place    place
	terminal *terminal.Terminal // nil when there are no questions

	platform channels.Platform
	conn     config.Connection
	model    config.Model
	typed    map[string]secret.Value // by variable, for a second try
}

// Run gathers and checks the answers, writes the files, and pairs the owner.
func Run(ctx context.Context, o Options) (err error) {
	w := &wizard{Options: o, typed: map[string]secret.Value{}}
	if w.place, err = findPlace(o.File); err != nil {
		return err
	}
	if err := errors.Join(w.place.checkFree(), checkURL("--api-url", o.APIURL), checkURL("--base-url", o.BaseURL), checkOwner(o.Owner)); err != nil {
		return err
	}
	if o.Platform == "" {
		if w.terminal = terminal.Open(os.Stdin, os.Stdout, os.Stdout); !w.terminal.Typed() {
			return errors.New("there is no terminal to ask questions on; give --platform and the other flags of `gateway init --help`")
		}
		w.say("This writes %s. Ctrl-C stops it.\n", w.place.config)
	}
	for _, step := range []func(context.Context) error{w.choosePlatform, w.connect, w.chooseModel, w.offerLookOnly} {
		if err := step(ctx); err != nil {
			return fmt.Errorf("%w; nothing was written", err)
		}
	}
	if err := w.write(ctx); err != nil {
		return err
	}
	if w.Owner == "" && (w.Pair || w.terminal != nil && !w.SkipChecks) {
		err = w.pair(ctx)
	}
	w.sayWhatIsNext()
	return err
}

func (w *wizard) say(format string, args ...any) { fmt.Fprintf(w.Out, format+"\n", args...) }

func (w *wizard) sayWhatIsNext() {
	start, sudo, flag := "gateway start", "", ""
	switch {
	case w.place.service != nil:
		start, sudo = "sudo systemctl enable --now gateway", "sudo "
	case w.File != "":
		flag = " --config " + shell.Quote(w.place.config)
	}
	w.say("\nStart it with:\n\n  %s%s\n", start, flag)
	if w.Owner == "" {
		w.say("Then write to the bot. It answers with the line that makes you its owner:\n\n  %sgateway pair approve CODE --owner%s\n", sudo, flag)
	} else {
		w.say("Then write to the bot: run uptime")
	}
	w.say("If anything is amiss, run: %sgateway doctor%s", sudo, flag)
}
