package inbox

import (
	"cmp"
	"fmt"

	"gateway/approval"
	"gateway/internal/store"
)

// What one person may have waiting. Each person is counted alone, so that a flood costs nobody else a message.
const (
	maxQueued = 100  // in one conversation
	maxReady  = 1000 // for a worker, in all conversations
)

// Hire returns the owner to store a turn under if a worker is free for it, or else "".
type Hire func(store.Demand) (owner string)

// enterLine sets the state in which a turn is stored, given the open turns of its conversation. If its sender
// has too many waiting, it is dropped. Only the first that is dropped behind the same turns gets a notice.
func enterLine(tx *store.Tx, row *store.Turn, agent string, open []store.OpenTurn, hire Hire) (notice string, err error) {
	var line store.Line
	state, limit := store.Queued, maxQueued+1 // with the one at work
	for _, t := range open {
		if t.Sender == row.Sender {
			line = store.Line{Length: line.Length + 1, Oldest: cmp.Or(line.Oldest, t.ID)}
		}
	}
	if len(open) == 0 {
		state, limit = store.Ready, maxReady
		row.Owner = hire(store.Demand{Channel: row.Channel, Sender: row.Sender, Agent: agent, NeedsModel: row.NeedsModel})
		if row.Owner != "" {
			state = store.Running
		} else if line, err = tx.ReadyLine(row.Channel, row.Sender); err != nil {
			return "", err
		}
	}
	if line.Length < limit || row.Via == approval.ViaHook { // never drop an event: max_per_hour limits those
		row.State, row.Remembered = state, true
		return "", nil
	}
	row.Halt = store.Dropped
	if told, err := tx.DroppedSince(line.Oldest, row.Channel, row.Sender); told || err != nil {
		return "", err
	}
	waiting := fmt.Sprintf("%d messages are already waiting here", maxQueued)
	if state == store.Ready {
		waiting = fmt.Sprintf("%d of your messages are already waiting", maxReady)
	}
	return waiting + ", so I have dropped this one. Until there is room I will drop your next ones too, with no further notice. " +
		"Send them again once I have caught up.", nil
}
