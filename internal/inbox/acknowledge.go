package inbox

import (
	"slices"
	"time"

	"gateway/approval"
	"gateway/channels"
	"gateway/internal/outbox"
	"gateway/internal/store"
)

// A message that queues behind a turn younger than briefWait gets no notice, since that turn may soon end.
const briefWait = time.Second

// acknowledge tells someone that their message waits behind the open turns, unless that is plain already.
func (in *Inbox) acknowledge(tx *store.Tx, a *arrival, row store.Turn, open []store.OpenTurn) error {
	adapter := in.Current.Newest().Adapters[row.Channel]
	_, edits := adapter.(channels.Editor)
	_, types := adapter.(channels.Typist)
	if !edits && !types { // by mail, nobody expects a prompt answer
		return nil
	}
	r, err := tx.LastRequest(open[0].ID)
	if err != nil && time.Since(open[0].Received) < briefWait {
		return nil
	}
	text, since := "I will get to this once the work above is done. ", time.Time{}
	if err == nil && r.State == approval.Pending { // that may take hours, so it is news even to someone who was told before
		text, since = text+"That is waiting for approval: to move on, an approver must approve or deny it. ", r.Created
	}
	told := func(t store.OpenTurn) bool {
		return t.Sender == row.Sender && t.Received.UnixMilli() >= since.UnixMilli()
	}
	if slices.ContainsFunc(open[1:], told) {
		return nil
	}
	effect := " ends both."
	if reach := a.reach(); reach != "" && reach != open[0].Sender {
		effect = " takes back only your own messages."
	}
	return in.Outbox.Say(tx, outbox.To(a.Source, row.ID), text+channels.Span(a.policy.Channel.Platform.Prefix+"stop")+effect)
}
