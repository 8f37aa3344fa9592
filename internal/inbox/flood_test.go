package inbox

import (
	"slices"
	"testing"

	"gateway/approval"
	"gateway/internal/store"
)

// With session_key, 20 events an hour fill a conversation long before a card of 12 hours times out.
func TestAnEventIsNeverDroppedFromALongLine(t *testing.T) {
	row := store.Turn{Sender: "hook:in", Via: approval.ViaHook, State: store.Done}
	open := slices.Repeat([]store.OpenTurn{{ID: 1, Sender: row.Sender}}, 2*maxQueued)
	if notice, err := enterLine(nil, &row, "", open, nil); notice != "" || err != nil || row.State != store.Queued || row.Halt != "" {
		t.Errorf("got %q, %v and %+v", notice, err, row)
	}
}
