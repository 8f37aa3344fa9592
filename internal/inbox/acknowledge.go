package inbox

import (
	"slices"
	"time"

	"gateway/channels"
	"gateway/internal/outbox"
	"gateway/internal/store"
)

// briefWait is how long a turn may have run for a message behind it to need no word.
const briefWait = time.Second

// acknowledge tells someone that their message waits behind the open turns, unless that is plain already.
func (in *Inbox) acknowledge(tx *store.Tx, a *arrival, row store.Turn, open []store.OpenTurn) error {
	told := slices.ContainsFunc(open[1:], func(t store.OpenTurn) bool { return t.Sender == row.Sender })
	adapter := in.Current.Newest().Adapters[row.Channel]
	_, edits := adapter.(channels.Editor)
	_, types := adapter.(channels.Typist)
	if told || !edits && !types { // by mail, nobody expects a prompt answer
		return nil
	}
	if _, err := tx.LastRequest(open[0].ID); err != nil && time.Since(open[0].Received) < briefWait {
		return nil
	}
	return in.Outbox.Say(tx, outbox.To(a.Source, row.ID),
		"I will get to this once the work above is done. "+channels.Span(a.policy.Channel.Platform.Prefix+"stop")+" ends both.")
}
