package llm_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"gateway/config"
	"gateway/internal/agent/llm"
	"gateway/test/sim/modelsim"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

func models(m mode, sims ...*modelsim.Server) (all []config.Model) {
	for _, sim := range sims {
		all = append(all, m.model(sim.URL()))
	}
	return all
}

func TestResultsFollowTheirCalls(t *testing.T) {
	inEachMode(t, func(t *testing.T, m mode) {
		sim, c := m.start(t, modelsim.Options{})
		r := m.ask("go")
		r.Messages = append(r.Messages,
			llm.Message{Role: llm.Assistant, Calls: []llm.Call{{ID: "f.a:0", Name: "a.b", Arguments: `{"x`}, {ID: "b", Name: "b", Arguments: "{}"}}},
			llm.Message{Role: llm.User, Text: "meanwhile"},
			llm.Message{Role: llm.Tool, CallID: "f.a:0", Text: "done"},
			llm.Message{Role: llm.Tool, CallID: "stray", Text: "lost"})
		complete(t, c, r)
		equal(t, sim.Requests()[0].Messages[1:], []modelsim.Message{
			{Role: "assistant", Calls: []modelsim.Call{{ID: "call00001", Name: "a_b", Arguments: "{}"}, {ID: "call00002", Name: "b", Arguments: "{}"}}},
			{Role: "tool", CallID: "call00001", Text: "done"},
			{Role: "tool", CallID: "call00002", Text: "The call was interrupted, and its outcome is unknown."},
			{Role: "assistant", Text: "(This turn ended without an answer from me.)"},
			{Role: "user", Text: "meanwhile"},
		})
	})
}

func TestAnyHistoryIsAcceptedAndLeftUnchanged(t *testing.T) {
	id := rapid.SampledFrom([]string{"", "call_0", "call_1", "call_2", "é:0", strings.Repeat("x", 70)})
	text := rapid.SampledFrom([]string{"", " \n", "words", "{}", `{"a":`, "null", "[1]"})
	call := rapid.Custom(func(t *rapid.T) llm.Call {
		return llm.Call{ID: id.Draw(t, "id"), Name: id.Draw(t, "name"), Arguments: text.Draw(t, "arguments")}
	})
	message := rapid.Custom(func(t *rapid.T) llm.Message {
		m := llm.Message{Role: rapid.SampledFrom([]llm.Role{llm.User, llm.Assistant, llm.Tool}).Draw(t, "role"), Text: text.Draw(t, "text")}
		switch m.Role {
		case llm.Assistant:
			m.Calls = rapid.SliceOfN(call, 0, 3).Draw(t, "calls")
		case llm.Tool:
			m.CallID = id.Draw(t, "id")
		default:
			m.Images = rapid.SliceOfN(rapid.Just(llm.NewImage("image/png", strings.NewReader("x"), 1)), 0, 1).Draw(t, "images")
		}
		return m
	})
	for _, m := range []mode{modes[0], modes[2], modes[4]} {
		_, c := m.start(t, modelsim.Options{NoImages: true, NoRecord: true})
		rapid.Check(t, func(rt *rapid.T) {
			r := m.ask("hi")
			r.Messages = append(rapid.SliceOfN(message, 0, 12).Draw(rt, "history"), r.Messages...)
			before := fmt.Sprint(r.Messages)
			if reply, err := c.Complete(t.Context(), r); reply.Text != "echo: hi" || fmt.Sprint(r.Messages) != before {
				rt.Fatalf("got %+v, %v", reply, err)
			}
		})
	}
}
