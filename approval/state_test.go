package approval

import (
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"gateway/channels"
	"gateway/config"
)

func TestOnlyItsOwnRoutesDecideARequest(t *testing.T) {
	hooked := policy("slack", func(p *Policy) { p.Channel.Approval.WebhookURL = "url" })
	for _, tt := range []struct {
		via  Via
		p    Policy
		want error
	}{
		{ViaControl, policy("slack"), nil},
		{ViaWebhook, hooked, nil},
		{ViaWebhook, policy("slack"), ErrNotApprover},
		{ViaSchedule, policy("slack"), ErrNotApprover},
		{ViaWorkflow, policy("slack"), ErrNotApprover},
		{"", policy("slack"), ErrNotApprover},
	} {
		by := Person{Via: tt.via, ID: "owner", Direct: true, Standing: Admitted}
		if err := tt.p.MayDecide(requestUnder(tt.p), by, true); !errors.Is(err, tt.want) {
			t.Errorf("via %q: got %v, want %v", tt.via, err, tt.want)
		}
	}
}

func TestNoOrderOfDecisionsApprovesWithoutAQuorumOrSettlesTwice(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	people, choices := []string{"a", "b", "c", "mate", "other"}, []channels.Choice{channels.Approve, channels.Approve, channels.Deny, "nonsense"}
	approved := 0
	for i := range 5000 {
		p := policy("slack", cardsTo("group"), approvers("a", "b", "c", "mate"))
		p.Channel.Approval = config.Approval{Chat: "group", Users: p.Channel.Approval.Users, Quorum: 1 + random.IntN(3), Timeout: time.Minute}
		r, votes := requestUnder(p), map[string]bool{}
		for step := range 8 {
			d := Decision{Choice: choices[random.IntN(len(choices))], By: in("group", admitted(people[random.IntN(len(people))]))}
			at, before := now.Add(time.Duration(step)*10*time.Second), r.State
			err := p.Decide(r, d, at)
			if err == nil && (before != Pending || !at.Before(r.Deadline) || d.By.ID == "other" || d.Choice == "nonsense") {
				t.Fatalf("case %d: %+v took effect on a request that was %s", i, d, before)
			}
			if r.State != before && (err != nil || !before.LeadsTo(r.State)) {
				t.Fatalf("case %d: went from %s to %s, with %v", i, before, r.State, err)
			}
			if err == nil && d.Choice == channels.Approve {
				votes[d.By.ID] = true
			}
		}
		if votes["mate"] || (r.State == Approved) != (len(votes) == r.Quorum) {
			t.Fatalf("case %d: %s with the votes %v, of %d", i, r.State, votes, r.Quorum)
		}
		if r.State == Approved {
			approved++
		}
	}
	if approved == 0 {
		t.Error("no case was approved, so the test shows nothing")
	}
}
