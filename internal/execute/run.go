package turn

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"gateway/approval"
	"gateway/channels"
	"gateway/internal/store"
	"gateway/internal/telemetry/metrics"
	"gateway/shell"
	"gateway/shell/local"
	"gateway/shell/target"
)

// maxOutput is how much of a command's output the model, and the chat, are given.
const maxOutput = 16 << 10

// runCommand runs the started request's command. It ends the turn, unless a model waits for the result.
func (t *turn) runCommand(ctx context.Context) error {
	a, id, began := t.request.Action, t.request.ID, time.Now()
	output := shell.NewCapture()
	t.openDraft(ctx).Show(func() string { return progress(time.Since(began), output) })
	exit, err := t.runInPlace(ctx, a, output)
	result := &store.Result{ExitCode: exit.Code, Ending: describeExit(ctx, exit, a.Timeout), Took: time.Since(began), Output: output.Summary(maxOutput)}
	metrics.Command(a.Mode, commandOutcome(exit, err), result.Took)
	if errors.Is(err, shell.ErrOutcomeUnknown) {
		return t.outcomeUnknown(t.Mask.Mask(err.Error()))
	}
	if err != nil {
		result.ExitCode, result.Ending = -1, "not run: "+t.Mask.Mask(err.Error())
	}
	t.settleDraft(channels.Escape(fmt.Sprintf("Ran for %s: %s.", approval.Duration(result.Took.Round(100*time.Millisecond)), result.Ending)))

	footer := t.footer(a, exit, result)
	if limit := t.Outbox.UploadLimit(t.row.Channel); output.Total() > maxOutput && limit > 0 {
		t.upload(channels.File{Name: id + ".txt", Data: keptOutput(output, limit)})
		footer += "\nThe longer output goes to the chat as " + id + ".txt."
	}
	t.record(result, strings.TrimSpace(footer+"\n"+result.Output))
	t.afterTool(ctx, a, result.Output)

	outcome := Answered
	switch {
	case exit.Stopped:
		outcome = Stopped
	case err != nil, t.transcript.typed() && (exit.Code != 0 || exit.TimedOut):
		outcome = Failed
	case !t.transcript.typed():
		return nil
	}
	if result.Output == "" {
		return &ending{outcome, channels.Escape(footer)}
	}
	return &ending{outcome, channels.Code(strings.TrimSuffix(result.Output, "\n")) + "\n" + channels.Escape(footer)}
}

// footer says how a command ended, what ended with it, and what to do about a refusal.
func (t *turn) footer(a store.Action, exit shell.Exit, result *store.Result) string {
	footer := sentence(result.Ending)
	if len(exit.Killed) > 0 {
		footer += " Still running, and ended with it: " + t.Mask.Mask(strings.Join(exit.Killed, ", ")) + "."
	}
	if hint := local.Refusal(shell.Mode(a.Mode), exit, result.Output); hint != "" && target.OnHost(t.channel) && !t.channel.Sandbox.Off {
		footer += "\n" + hint
	}
	return footer
}

// runInPlace runs the action where its channel says, under the settings that it was judged by.
func (t *turn) runInPlace(ctx context.Context, a store.Action, output *shell.Capture) (shell.Exit, error) {
	masked := t.Mask.Writer(output)
	defer masked.Close()
	command := shell.Command{Script: a.Script, Args: a.Args, Dir: a.Dir, Timeout: a.Timeout, Mode: shell.Mode(a.Mode), Detach: a.Detach, Output: masked}
	if a.Named { // the request holds its script with secrets masked, and policy has just matched the two
		command.Script = t.judged.Channel.Command(a.Tool).Run
	}
	told := false
	on := target.Target{Config: t.judged.Config, Channel: t.judged.Channel, Agent: t.asker.Agent}
	runner, err := t.Places.Prepare(ctx, on, func(string) {
		if !told {
			told = true
			t.say("The environment is being prepared, which can take a few minutes. Your command runs once it is ready.")
			_ = t.save(store.Running, nil) // if it fails, the notice goes with the result
		}
	})
	if err != nil && ctx.Err() != nil {
		return shell.Exit{Code: 143, Stopped: true}, nil
	} else if err != nil {
		return shell.Exit{}, err
	}
	defer runner.Close()
	return runner.Run(ctx, command)
}

func progress(elapsed time.Duration, output *shell.Capture) string {
	if elapsed < 2*time.Second {
		return ""
	}
	text := "Running for " + approval.Duration(elapsed.Round(time.Second)) + "…"
	if lines := output.LastLines(8); lines != "" {
		text += "\n" + channels.Code(channels.Cut(lines, 1200))
	}
	return text
}

func keptOutput(output *shell.Capture, limit int64) []byte {
	if kept := output.Kept(); int64(len(kept)) <= limit {
		return kept
	}
	return []byte(output.Summary(int(limit) - 1024))
}

func describeExit(ctx context.Context, exit shell.Exit, limit time.Duration) string {
	switch {
	case exit.TimedOut:
		return "timed out after " + approval.Duration(limit)
	case exit.Stopped:
		return fmt.Sprintf("ended early: %v", context.Cause(ctx))
	}
	return fmt.Sprintf("exit code %d", exit.Code)
}

func commandOutcome(exit shell.Exit, err error) string {
	switch {
	case errors.Is(err, shell.ErrOutcomeUnknown):
		return "unknown"
	case err != nil:
		return "not_run"
	case exit.TimedOut:
		return "timed_out"
	case exit.Stopped:
		return "stopped"
	case exit.Code != 0:
		return "failed"
	}
	return "ok"
}

func sentence(phrase string) string { return strings.ToUpper(phrase[:1]) + phrase[1:] + "." }
