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
	p := poller{Adapter: &Adapter{log: zap.New(core)}}
	f.Must(p.deliver(f.Ctx, updates))
	if logged.FilterField(zap.Int64("new", -10042)).Len() != 1 {
		t.Errorf("logged %v", logged.All())
	}
}
