package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"gateway/channels"
	"gateway/config"
	"gateway/config/secret"
	"gateway/internal/hook"
	"gateway/internal/inbox"
	"gateway/shell"
)

// hookTrial is what a payload would become.
type hookTrial struct {
	Skipped string      `json:"skipped,omitempty"` // why the hook would not take it
	Channel string      `json:"channel"`
	Chat    string      `json:"chat"`
	Event   *hook.Event `json:"event,omitempty"`
	Refused string      `json:"refused,omitempty"` // why its command would not run
}

func init() {
	test := &cobra.Command{
		Use:   "test PATH FILE",
		Short: "Show what a payload would become, and send nothing",
		Long: `Read a JSON payload as the hook at PATH would, and print the post and the work that would follow.
FILE may be - for standard input. No token or signature is needed, and no daemon.
The exit code is 1 if the payload, or the arguments that it gives a command, would be refused.`,
		Example: "  gateway hooks test alerts firing.json\n  gateway hooks test ci release.json --event release",
		Args:    argsAsInUse,
	}
	event := test.Flags().String("event", "", "the event's `NAME`, as its sender would put it in event_header")
	output := withOutput(test, printHookTrial)
	test.RunE = func(_ *cobra.Command, args []string) error {
		cfg, findings := config.Load(configOptions())
		if printFindings(os.Stderr, findings); cfg == nil {
			return exitError{code: 1}
		}
		trial, err := tryHook(cfg, args[0], args[1], *event)
		if err == nil {
			err = output(trial)
		}
		if err == nil && trial.Refused != "" {
			return exitError{code: 1}
		}
		return err
	}
	addFamily(setUpGroup, "hooks", "Try the hooks through which other systems start work", test)
}

func tryHook(cfg *config.Config, path, file, event string) (hookTrial, error) {
	h := cfg.Hook(strings.Trim(strings.TrimPrefix(path, "/hooks/"), "/"))
	if h == nil {
		var paths []string
		for _, h := range cfg.Hooks {
			paths = append(paths, h.Path)
		}
		return hookTrial{}, fmt.Errorf("the config has no hook %q that is on; %s", path, config.Suggest(path, paths))
	}
	body, err := readPayload(file)
	if err != nil {
		return hookTrial{}, err
	}
	trial, header := hookTrial{Channel: h.Channel, Chat: h.Chat}, http.Header{}
	header.Set(h.EventHeader, event)
	e, err := hook.Read(h, header, body, secret.NewMasker(cfg.Secrets...).Mask)
	if errors.Is(err, hook.ErrSkipped) {
		trial.Skipped = fmt.Sprintf("%v. It takes %s; --event names the event.", err, strings.Join(h.Events, ", "))
		return trial, nil
	} else if err != nil {
		return trial, fmt.Errorf("%s: %w", file, err)
	}
	if e.Alerts != nil && e.Alerts.Firing == 0 {
		e.Work = hook.Work{}
	}
	if trial.Event = &e; e.Work.Command != "" {
		if _, err := inbox.HookCall(cfg.Channel(h.Channel), e.Work); err != nil {
			trial.Refused = withoutMarkup(err.Error())
		}
	}
	return trial, nil
}

func readPayload(name string) ([]byte, error) {
	file, err := openArgument(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	body, err := io.ReadAll(io.LimitReader(file, hook.MaxBody+1))
	if len(body) > hook.MaxBody {
		return nil, fmt.Errorf("%s is over the limit of %d MiB for a payload", name, hook.MaxBody>>20)
	}
	return body, err
}

func withoutMarkup(markdown string) (text string) {
	for _, part := range channels.PlainText(0).Format(markdown) {
		text += part.Text()
	}
	return text
}

func printHookTrial(w io.Writer, t hookTrial) {
	if t.Event == nil {
		fmt.Fprintln(w, "Skipped:", t.Skipped)
		return
	}
	section := func(heading, text string) {
		fmt.Fprintf(w, "%s:\n  %s\n", heading, strings.ReplaceAll(channels.Visible(text), "\n", "\n  "))
	}
	section("Posted to "+t.Channel+":"+t.Chat, withoutMarkup(t.Event.Post))
	switch work := t.Event.Work; {
	case work.Command != "":
		section("Command", strings.TrimSpace("/"+work.Command+" "+shell.Quote(work.Args...)))
	case work.Prompt != "":
		section("The agent is asked", work.Prompt)
	}
	if t.Refused != "" {
		fmt.Fprintln(w, t.Refused)
	}
}
