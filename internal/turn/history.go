package turn

import (
	"context"

	"go.uber.org/zap"

	"gateway/internal/agent/llm"
	"gateway/internal/store"
)

// History grows to these bounds, and is then summarised down to half of them.
// Between those moments each request starts as the last did, so prompt caches hit.
const (
	maxTurns = 60
	maxBytes = 120 << 10
)

// history is what the model is shown of earlier turns. It is cut only between
// turns, so a call is never parted from its result.
type history struct {
	summary string
	turns   []pastTurn
	rooted  bool // the root of the thread is in there
}

type pastTurn struct {
	id       int64
	size     int
	question entry
	typed    bool // a command, and no question for the model
	messages []llm.Message
}

func (t *turn) history(ctx context.Context) (*history, error) {
	if t.past != nil {
		return t.past, nil
	}
	read := t.workers.Store.Read(ctx)
	rows, err := read.History(t.row.Conversation, 2*maxTurns)
	if err != nil {
		return nil, err
	}
	conversation, err := read.Conversation(t.row.Conversation)
	if err != nil {
		return nil, err
	}
	h := &history{summary: conversation.Summary, rooted: conversation.Summary != ""}
	for _, row := range rows {
		stored, err := decodeTranscript(row.Transcript)
		if err != nil {
			return nil, err
		}
		h.rooted = h.rooted || stored[0].Rooted
		// Encrypted reasoning is many times the size of a step's text, and would bring a summary every few turns.
		size := row.Transcript.Size() - stored.reasoningSize()
		h.turns = append(h.turns, pastTurn{row.ID, size, stored[0], stored.typed(), stored.messages()})
	}
	t.past = h
	return h, nil
}

func (h *history) messages() []llm.Message {
	var messages []llm.Message
	for _, turn := range h.turns {
		messages = append(messages, turn.messages...)
	}
	return messages
}

// fitting returns how many of the newest turns stay within the given bounds.
func (h *history) fitting(turns, bytes int) int {
	n := 0
	for ; n < min(turns, len(h.turns)); n++ {
		if bytes -= h.turns[len(h.turns)-1-n].size; bytes < 0 {
			break
		}
	}
	return n
}

func (h *history) overgrown() bool  { return h.fitting(maxTurns, maxBytes) < len(h.turns) }
func (h *history) comfortable() int { return h.fitting(maxTurns/2, maxBytes/2) }

// condense summarises all but the newest keep turns. If the model cannot, they
// are left out of this turn's requests, and stay stored for another try.
func (t *turn) condense(ctx context.Context, keep int) {
	h := t.past
	old := history{turns: h.turns[:len(h.turns)-keep]}
	h.turns = h.turns[len(old.turns):]
	var summary string
	messages := old.messages()
	err := t.spend(ctx, messages, func() (usage llm.Usage, err error) {
		summary, usage, err = t.agent.Summarise(ctx, h.summary, messages)
		return usage, err
	})
	if err != nil {
		t.workers.Log.Warn("earlier turns could not be summarised, and are left out", t.fields(zap.Error(err))...)
		return
	}
	summary = t.generation.Mask.Mask(summary)
	h.summary = summary
	t.unsaved.add(func(tx *store.Tx) error {
		return tx.Summarise(t.row.Conversation, old.turns[len(old.turns)-1].id, summary)
	})
}
