package replicas_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"gateway/test/rig"
	"gateway/test/sim/modelsim"
	"gateway/test/sim/pgtest"
	"gateway/test/sim/slacksim"
)

func TestReplicasShareAHooksLimitAndABudget(t *testing.T) {
	t.Parallel()
	const token = "tok-4be07a1c9d3f"
	shared := database(pgtest.Database(t), "5s")
	f := newFleet(t, slacksim.New(), 2, 1, shared)
	for _, r := range f.replicas {
		r.Reconfigure(rig.Config{Gateway: shared, Channel: `owner_user_id: "$U0"`, Top: `
agent: {budget: {daily_tokens: 3000}}
hooks: [{path: in, auth: ` + token + `, deliver_to: "chat:$G0", max_per_hour: 3}]`})
	}
	f.Model.Handle(func(context.Context, modelsim.Request) modelsim.Reply {
		return modelsim.Reply{Text: "Looked.", Usage: modelsim.Usage{Input: 900, Output: 100}}
	})
	var wg sync.WaitGroup
	var stored atomic.Int32
	for n := range 20 { // each of 10 events goes to both
		wg.Go(func() {
			url := fmt.Sprintf("http://127.0.0.1:%d/hooks/in", f.replicas[n%2].Port)
			req, _ := http.NewRequestWithContext(f.Context(), http.MethodPost, url, strings.NewReader(fmt.Sprint(n/2)))
			req.Header.Set("Authorization", "Bearer "+token)
			resp, err := http.DefaultClient.Do(req)
			if err != nil {
				t.Error(err)
			} else if resp.Body.Close(); resp.StatusCode == http.StatusAccepted {
				stored.Add(1)
			}
		})
	}
	wg.Wait()
	f.Await(0, "max_per_hour", "7 in all")
	for mark, n := 0, 0; n < 3; n++ {
		mark = f.Await(mark, "Looked.").Seq
	}
	f.Await(f.Tell(0, "hello"), "budget of 3000 tokens")
	if stored.Load() != 10 || f.Model.Count() != 3 {
		t.Errorf("%d events were stored and the model was asked %d times, want 10 and 3", stored.Load(), f.Model.Count())
	}
}
