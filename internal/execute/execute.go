package turn

import (
	"context"
	"encoding/json"
	"time"

	"gateway/approval"
	"gateway/channels"
	"gateway/internal/agent"
	"gateway/internal/store"
	"gateway/internal/tools"
)

// execute makes the call that has just been committed as started, from its stored bytes.
func (t *turn) execute(ctx context.Context) error {
	if r := t.request; r.Action.Script == "" {
		tool, _ := t.agent.Tool(r.Action.Tool)
		result := t.useTool(ctx, tool, r.Action)
		t.record(&result, result.Output)
		return nil
	}
	return t.runCommand(ctx)
}

// record has the result stored with the next save, in the request and in the transcript.
func (t *turn) record(result *store.Result, forModel string) {
	id := t.request.ID
	t.request = nil
	t.transcript.answer(forModel)
	t.withNextSave(func(tx *store.Tx) error { return t.Broker.Finish(tx, id, result) })
}

// outcomeUnknown ends the turn, since a model that went on might run the command again.
func (t *turn) outcomeUnknown(why string) error {
	subject := channels.Cut(approval.Subject(t.request.Action), 500)
	t.record(nil, "Outcome unknown: "+why+". It may have run, in whole or in part. Do not run it again unless asked.")
	return notice("Outcome unknown: " + channels.Escape(why) + ". It may have run, in whole or in part, and I will not run it again unless you ask.\n" + channels.Code(subject))
}

func (t *turn) useTool(ctx context.Context, tool agent.Tool, a store.Action) store.Result {
	run, began := tool.Run, time.Now()
	if tool.Name == agent.SendFile {
		run = t.sendFile
	}
	result := store.Result{Ending: "done"}
	text, err := run(ctx, json.RawMessage(a.Arguments))
	if err != nil {
		result.ExitCode, result.Ending, text = 1, "failed", "Error: "+err.Error()
	}
	result.Took, result.Output = time.Since(began), t.Mask.Mask(text)
	t.afterTool(ctx, a, result.Output)
	return result
}

func (t *turn) afterTool(ctx context.Context, a store.Action, result string) {
	tool, _ := t.agent.Tool(a.Tool)
	_ = t.hook(ctx, tools.Event{Kind: tools.AfterTool, Tool: tool.Name, Arguments: json.RawMessage(a.Arguments), Text: result}) // it can only observe
}
