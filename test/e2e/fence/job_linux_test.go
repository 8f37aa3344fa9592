package fence_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"gateway/test/sim/modelsim"
)

func TestAJobsHostCardsOutlastItsTurnAndEndWithIt(t *testing.T) {
	r, s, other := newRig(t), newSite(t), newSite(t)
	carded, letAnswer := context.WithCancel(t.Context())
	defer letAnswer()
	model := modelsim.Start(modelsim.Options{Handler: func(_ context.Context, q modelsim.Request) modelsim.Reply {
		if q.Last().Text == "fetch" {
			arguments := fmt.Sprintf(`{"command": %q, "background": true}`, other.get()+" & "+s.get())
			return modelsim.Reply{Calls: []modelsim.Call{{Name: "execute_command", Arguments: arguments}}}
		}
		<-carded.Done()
		return modelsim.Reply{Text: "that is all"}
	}})
	t.Cleanup(model.Close)
	r.Env = append(r.Env, "OPENAI_BASE_URL="+model.URL())
	r.Start()

	mark := r.Tell(mate, "fetch")
	r.Press(r.AwaitCard(mark, "Background job"), owner, "Approve")
	card, unanswered := r.AwaitCard(mark, "connect to "+s.host), r.AwaitCard(mark, "connect to "+other.host)
	letAnswer()
	r.Await(mark, "that is all")
	r.Press(card, owner, "Approve")
	r.Await(mark, "has ended", "visit 1")
	if told := r.Press(unanswered, owner, "Approve"); !strings.Contains(told, "not connected") {
		t.Errorf("an approval after the job's end was answered with %q", told)
	}
	other.wantNoVisit(t)
}
