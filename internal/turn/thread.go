package turn

import (
	"context"
	"slices"

	"go.uber.org/zap"

	"gateway/approval"
	"gateway/channels"
	"gateway/internal/inbox"
)

// pose writes a question for the model, with what the model has not yet seen of its thread.
func (t *turn) pose(ctx context.Context, q inbox.Question) (entry, error) {
	past, err := t.history(ctx)
	if err != nil {
		return entry{}, err
	}
	var rooted, caughtUp bool
	reader, ok := t.generation.Adapters[t.row.Channel].(channels.ThreadReader)
	hasThreads := ok && t.row.Via == approval.ViaChat
	if hasThreads && !past.rooted {
		root, err := reader.ThreadRoot(ctx, q.Message)
		if rooted = err == nil; !rooted {
			t.workers.Log.Warn("the thread's first message could not be read", t.fields(zap.Error(err))...)
		}
		root.From, root.Text = t.generation.Mask.Mask(root.From), inbox.Mask(t.generation.Mask, root.Text)
		q = q.Under(root)
	}
	if hasThreads && q.Message.Addressed {
		q.Thread, err = q.ReadThread(ctx, t.generation, reader, past.known())
		if caughtUp = err == nil; !caughtUp {
			t.workers.Log.Warn("the thread's earlier messages could not be read", t.fields(zap.Error(err))...)
		}
	}
	files, err := q.SaveAttachments(ctx, t.generation, t.row.ID, t.reply.say)
	if err != nil {
		return entry{}, err
	}
	e := userEntry(q, files)
	e.Text += t.stamp()
	e.Rooted, e.CaughtUp, e.ReadOthers = rooted, caughtUp, e.ReadOthers || past.holdsOthersWords(q.Source)
	return e, nil
}

func (h *history) known() inbox.Known {
	known := inbox.Known{Messages: map[string]bool{}}
	for _, turn := range h.turns {
		if known.Messages[turn.question.Message] = true; turn.question.CaughtUp {
			known.Through = turn.question.Message
		}
	}
	return known
}

// holdsOthersWords reports whether the history has text that the requester did not write. Each question
// for the model carries the answer on, so that it outlasts a summary. A summary with no such question after it may hold anything.
func (h *history) holdsOthersWords(s approval.Source) bool {
	carried := slices.ContainsFunc(h.turns, func(turn pastTurn) bool { return !turn.typed })
	return h.summary != "" && !carried || slices.ContainsFunc(h.turns, func(turn pastTurn) bool {
		return turn.question.ReadOthers || !s.Direct() && turn.question.Sender != s.From.ID
	})
}
