package turn

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"gateway/approval"
	"gateway/channels"
	"gateway/config"
	"gateway/internal/agent"
	"gateway/internal/agent/llm"
	"gateway/internal/store"
	"gateway/internal/tools"
)

const sumUp = "[You have used all the steps that one message may take. Call no more tools. " +
	"Say briefly what you have found and done, and what is left.]"

// think has the model take one step.
func (t *turn) think(ctx context.Context) error {
	limit := t.agent.Settings.MaxSteps
	lastStep := t.transcript.count(llm.Assistant) >= limit
	if lastStep && t.transcript[len(t.transcript)-1].Role != llm.User {
		t.transcript = append(t.transcript, entry{Role: llm.User, Text: sumUp})
	}
	if len(t.unsaved.steps) > 0 { // save a result before calling the model, so that a crash cannot lose it
		if err := t.save(store.Running, nil); err != nil {
			return err
		}
	}
	if err := t.hook(ctx, tools.Event{Kind: tools.BeforeModel, Text: t.transcript[len(t.transcript)-1].Text}); err != nil {
		return &ending{Denied, channels.Escape(err.Error())}
	}
	reply, err := t.step(ctx)
	if errors.Is(err, llm.ErrNoModel) {
		return notice(noModel(err, t.policy.Channel))
	} else if err != nil {
		return err
	}
	_ = t.hook(ctx, tools.Event{Kind: tools.AfterModel, Text: reply.Text}) // it can only observe

	text := strings.TrimSpace(reply.Text)
	if lastStep { // any calls are dropped, and with them the reasoning that led to them
		text += fmt.Sprintf("\n\nI have stopped at the limit of %d steps for one message (`max_steps`). Tell me if I should go on.", limit)
		t.transcript = append(t.transcript, entry{Role: llm.Assistant, Text: strings.TrimSpace(text)})
		return notice(strings.TrimSpace(text))
	}
	if text == "" && len(reply.Calls) == 0 {
		return notice("The model gave an empty answer. Please try again.")
	}
	t.transcript = append(t.transcript, entry{Role: llm.Assistant, Text: text, Calls: reply.Calls, Reasoning: reply.Reasoning})
	switch {
	case len(reply.Calls) == 0 && reply.Truncated:
		return &ending{Answered, text + "\n\n(The model reached its output limit here.)"}
	case len(reply.Calls) == 0:
		return &ending{Answered, text}
	case text != "":
		t.reply.sayInPlaceOf(t.reply.closeDraft(), text)
	}
	return nil
}

// step calls the model, with less of the past each time that it finds the request too long.
func (t *turn) step(ctx context.Context) (llm.Reply, error) {
	past, err := t.history(ctx)
	if err != nil {
		return llm.Reply{}, err
	}
	if past.overgrown() {
		t.condense(ctx, past.comfortable())
	}
	now := t.transcript.messages()
	images, done := t.images(t.transcript[0].Files)
	defer done()
	now[0].Images = images
	for {
		var reply llm.Reply
		messages := append(past.messages(), now...)
		err := t.spend(ctx, messages, func() (_ llm.Usage, err error) {
			reply, err = t.agent.Step(ctx, agent.Prompt{
				Summary: past.summary, Messages: messages, Mask: t.generation.Mask.Mask, OnText: t.reply.openDraft(ctx).Stream,
				Brief: t.brief, Project: t.generation.Library().Instructions, Offer: t.mayUse,
			})
			return reply.Usage, err
		})
		switch {
		case !errors.Is(err, llm.ErrContextFull):
			return reply, err
		case len(past.turns) > 0:
			t.condense(ctx, len(past.turns)/3)
		case shortenResults(now):
		case past.summary != "":
			past.summary = ""
		default:
			return reply, notice("That is more than the model can read at once. Please send something shorter.\n" +
				channels.Escape(t.generation.Mask.Mask(err.Error())))
		}
	}
}

func (t *turn) brief() string { return t.policy.Brief() + t.policy.BriefServers(t.asker.Person) }

// mayUse reports whether the requester could have a tool used at all. The model is told of no other.
func (t *turn) mayUse(tool agent.Tool) bool {
	call := approval.Call{Names: tool.Names(), Dangerous: tool.Risk != tools.Safe}
	if tool.Source == agent.NamedSource {
		call.Named = t.policy.Channel.Command(tool.Name)
	}
	return t.policy.Offers(t.asker, call)
}

// stamp tells the model who is asking and when. It is stored with the question, since it would spoil the cached instructions.
func (t *turn) stamp() string {
	text := fmt.Sprintf("\n\n[From %s, on %s.", t.asker.Person, t.row.Received.Format("Monday 2 January 2006 at 15:04 MST (-07:00)"))
	asker := approval.Asker{Person: t.asker.Person, Stale: t.stale, Woken: t.question.Woken, Steered: t.question.Forwards()}
	if t.policy.AutoApproves(asker) {
		text += " Their sandboxed commands need no approval."
	}
	return text + "]"
}

// shortenResults halves the long tool results, and reports whether there were any.
func shortenResults(messages []llm.Message) (shortened bool) {
	for i, m := range messages {
		if n := channels.Units(m.Text); m.Role == llm.Tool && n > 400 {
			messages[i].Text, shortened = channels.Cut(m.Text, n/2), true
		}
	}
	return shortened
}

func noModel(err error, ch *config.Channel) string {
	cause := err.Error()
	text := channels.Escape(strings.ToUpper(cause[:1])+cause[1:]+".") + "\n\n" +
		"To add a model, start me again with its key set, or run `gateway auth login`. For a local one, set `model: ollama/NAME` under `agent` in the config."
	if ch.Shell.Allow {
		text += " `" + ch.Platform.Prefix + "run COMMAND` works without one."
	}
	return text
}
