package telegram

import (
	"encoding/json"
	"strings"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

func TestTheLogAndTheCheckGiveAGroupsNewID(t *testing.T) {
	f := setUp(t)
	f.sim.Migrate("-42", "-10042")
	checks := f.adapter.Check(f.Ctx, []string{"-42"})
	if last := checks[len(checks)-1]; !strings.Contains(last.Remedy, "-10042") {
		t.Errorf("got %+v", last)
	}

	core, logged := observer.New(zap.WarnLevel)
	var updates []update
	f.Must(json.Unmarshal([]byte(`[{"message": {"chat": {"id": -42}, "migrate_to_chat_id": -10042}}]`), &updates))
	p := poller{Adapter: &Adapter{log: zap.New(core)}, receiver: f.Bot}
	f.Must(p.rememberMoves(f.Ctx, append(updates, updates...)))
	if logged.FilterField(zap.Int64("new", -10042)).Len() != 1 {
		t.Errorf("logged %v", logged.All())
	}
}

func TestASupergroupsMessagesCarryItsOldIDAlsoAfterARestart(t *testing.T) {
	const supergroup = `"from": {"id": 7}, "chat": {"id": -10042, "type": "supergroup"}`
	const said = `{"update_id": 2, "message": {` + supergroup + `, "text": "hi"}}`
	for name, notice := range map[string]string{
		"told in the old group": `"from": {"id": 7}, "chat": {"id": -42, "type": "group"}, "migrate_to_chat_id": -10042`,
		"told in the new group": supergroup + `, "migrate_from_chat_id": -42`,
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			parentAfter := func(batch string) string {
				var updates []update
				f.Must(json.Unmarshal([]byte("["+batch+"]"), &updates))
				p := poller{Adapter: f.adapter, receiver: f.Bot}
				_, err := p.deliverWhole(f.Ctx, updates)
				f.Must(err)
				return f.Delivery().Parent
			}
			before := parentAfter(said)
			atOnce := parentAfter(`{"update_id": 1, "message": {` + notice + `}},` + said)
			later, another := parentAfter(said), parentAfter(strings.ReplaceAll(said, "-10042", "-10043"))
			if before != "" || atOnce != "-42" || later != "-42" || another != "" {
				t.Errorf("before %q, at once %q, later %q, in another group %q", before, atOnce, later, another)
			}
		})
	}
}
