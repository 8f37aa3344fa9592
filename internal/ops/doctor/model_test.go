package doctor_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"gateway/config"
	"gateway/internal/ops/doctor"
	"gateway/test/sim/modelsim"
)

func TestAModelIsTriedWithAWholeToolCall(t *testing.T) {
	refuse := func(when func(modelsim.Request) bool, said string) modelsim.Handler {
		return func(ctx context.Context, r modelsim.Request) modelsim.Reply {
			if when(r) {
				return modelsim.Fail(400, said)
			}
			return modelsim.Default(ctx, r)
		}
	}
	for _, tt := range []struct {
		handler modelsim.Handler
		status  doctor.Status
		want    string
	}{
		{modelsim.Default, doctor.OK, "called a tool and answered"},
		{refuse(func(r modelsim.Request) bool { return r.Last().Role == modelsim.Tool }, "no"), doctor.Failed, "given a tool's result"},
		{refuse(func(r modelsim.Request) bool { return r.Effort != "" }, "no reasoning_effort"), doctor.Warning, "refuses reasoning_effort: low"},
		{func(context.Context, modelsim.Request) modelsim.Reply { return modelsim.Reply{Text: "ready"} }, doctor.Warning, "did not call"},
	} {
		for _, api := range []config.API{config.Chat, config.Responses} {
			options := modelsim.Options{Handler: tt.handler}
			if tt.status == doctor.OK {
				options.Reasoner = modelsim.DeepSeek
			}
			sim := modelsim.Start(options)
			got := doctor.Model(t.Context(), config.Model{Provider: config.OpenAI, Name: "m", BaseURL: sim.URL(), API: api, ReasoningEffort: "low"})
			sim.Close()
			if got.Status != tt.status || !strings.Contains(fmt.Sprint(got), tt.want) || sim.Violations() != nil {
				t.Errorf("%s: got %+v and violations %q, want %q", api, got, sim.Violations(), tt.want)
			}
		}
	}
}
