package llm_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"gateway/config"
	"gateway/internal/agent/llm"
	"gateway/test/sim/modelsim"
)

// reasoners are model names, and the provider that each stands for.
var reasoners = map[string]modelsim.Reasoner{
	"deepseek-v4": modelsim.DeepSeek, "gemini-3": modelsim.Gemini, "vendor/routed": modelsim.OpenRouter,
}

func named(m config.Model, name string) config.Model {
	m.Name = name
	return m
}

// stored returns a reply as it comes back from a transcript.
func stored(reply llm.Reply) (m llm.Message) {
	data, _ := json.Marshal(llm.Message{Role: llm.Assistant, Text: reply.Text, Calls: reply.Calls, Reasoning: reply.Reasoning})
	_ = json.Unmarshal(data, &m)
	return m
}

// answered appends a reply, and a result for each of its calls.
func answered(r llm.Request, reply llm.Reply) llm.Request {
	r.Messages = append(slices.Clone(r.Messages), stored(reply))
	for _, c := range reply.Calls {
		r.Messages = append(r.Messages, llm.Message{Role: llm.Tool, CallID: c.ID, Text: "done"})
	}
	return r
}

func TestReasoningGoesBackToItsModelAlone(t *testing.T) {
	inEachMode(t, func(t *testing.T, m mode) {
		for name, reasoner := range reasoners {
			calls := modelsim.Run("a", "b")
			calls.Text = "Let me look."
			options := script(calls, modelsim.Reply{Text: "ok"})
			options.Reasoner = reasoner
			sim, _ := m.start(t, options)
			elsewhere, _ := m.start(t, modelsim.Options{Reasoner: reasoner})
			model := named(m.model(sim.URL()), name)

			r, shown := m.ask("go"), ""
			if m.stream {
				r.OnText = func(text string) { shown += text }
			}
			reply := complete(t, newClient(model), r)
			equal(t, reply.Text, "Let me look.")
			r = answered(r, reply)
			for _, next := range []config.Model{model, named(model, name+"-mini"), named(m.model(elsewhere.URL()), name)} {
				complete(t, newClient(next), r)
			}
			var holds []bool
			for _, got := range append(sim.Requests(), elsewhere.Requests()...) {
				holds = append(holds, strings.Contains(string(got.Body), modelsim.ThoughtMark))
			}
			equal(t, append(holds, strings.Contains(shown, modelsim.ThoughtMark)), []bool{false, true, false, false, false})
		}
	})
}

// The stand-ins refuse a wrong order of roles, a foreign id or thought, and a missing one.
func TestAnyConversationIsValidForEveryModelAndOnlyGrows(t *testing.T) {
	t.Parallel()
	type server struct {
		mode
		*modelsim.Server
		client llm.Client
	}
	var servers []server
	for _, m := range modes {
		for _, name := range []string{"deepseek-v4", "gemini-3", "vendor/routed", "plain"} {
			sim, _ := m.start(t, modelsim.Options{Reasoner: reasoners[name]})
			servers = append(servers, server{m, sim, newClient(named(m.model(sim.URL()), name))})
		}
	}
	events := []string{"question", "command", "denial", "stop", "crash", "time-out", "/run", "summary", "change of model"}
	rapid.Check(t, func(rt *rapid.T) {
		var turns [][]llm.Message
		var before []json.RawMessage
		at := servers[0]
		ask := func(turn []llm.Message) llm.Message {
			r := at.ask("")
			r.Messages = append(slices.Concat(turns...), turn...)
			reply, err := at.client.Complete(t.Context(), r)
			if err != nil {
				rt.Fatal(err)
			}
			var sent struct{ Messages, Input []json.RawMessage }
			_ = json.Unmarshal(at.Requests()[at.Count()-1].Body, &sent)
			now := slices.Concat(sent.Messages, sent.Input)
			if len(now) <= len(before) || fmt.Sprintf("%s", now[:len(before)]) != fmt.Sprintf("%s", before) {
				rt.Fatalf("the request\n%s\ndoes not start with the one before it\n%s", now, before)
			}
			before = now
			return stored(reply)
		}
		for _, event := range append([]string{"change of model"}, rapid.SliceOfN(rapid.SampledFrom(events), 1, 10).Draw(rt, "events")...) {
			turn := []llm.Message{{Role: llm.User, Text: "run true"}}
			result := func(text string) {
				turn = append(turn, llm.Message{Role: llm.Tool, CallID: turn[1].Calls[0].ID, Text: text})
			}
			switch event {
			case "change of model":
				at, before = servers[rapid.IntRange(0, len(servers)-1).Draw(rt, "model")], nil
				continue
			case "summary":
				turns, before = turns[len(turns)/2:], nil
				continue
			case "question":
				turn[0].Text = "hello"
				turn = append(turn, ask(turn))
			case "time-out":
				ask(turn)
			case "/run":
				turn = append(turn, llm.Message{Role: llm.Assistant, Calls: []llm.Call{{ID: "typed_1", Name: shell.Name, Arguments: "{}"}}})
				result("")
			case "crash":
				turn = append(turn, ask(turn))
			case "denial":
				turn = append(turn, ask(turn))
				result("Denied.")
			case "stop", "command":
				turn = append(turn, ask(turn))
				result("Exit code 0.")
				if last := ask(turn); event == "command" {
					turn = append(turn, last)
				}
			}
			turns = append(turns, turn)
		}
		ask([]llm.Message{{Role: llm.User, Text: "and now?"}})
	})
}

func TestStandInsAreLearntFromARefusal(t *testing.T) {
	for _, reasoner := range []modelsim.Reasoner{modelsim.DeepSeek, modelsim.Gemini} {
		sim := modelsim.Start(modelsim.Options{Reasoner: reasoner})
		defer sim.Close()
		c, r := newClient(modes[0].model(sim.URL())), modes[0].ask("/run true")
		r.Tools = nil
		r = answered(r, llm.Reply{Calls: []llm.Call{{ID: "typed", Name: shell.Name, Arguments: "{}"}}})
		complete(t, c, r)
		complete(t, c, r)
		equal(t, []int{sim.Count(), len(sim.Violations())}, []int{2, 1})
	}
}

func TestReasoningThatIsRefusedIsLeftOut(t *testing.T) {
	for said, m := range map[string]mode{
		"messages.1.content.0: Invalid `signature` in `thinking` block":                         modes[3],
		"The encrypted content for item rs_1 could not be verified.":                            modes[5],
		"for 'role:assistant' the following must be satisfied: 'reasoning_content' unsupported": modes[1],
		"words that nobody has seen":                                                            modes[1],
	} {
		server := recorder(t, func(body string) (int, string) {
			if strings.Contains(body, "secret plan") {
				return 400, fmt.Sprintf(`{"error":{"message":%q}}`, said)
			}
			return 200, thoughtful
		})
		c := newClient(m.model(server.URL))
		equal(t, complete(t, c, answered(m.ask("go"), complete(t, c, m.ask("go")))).Text, "ok")
		equal(t, len(server.bodies), 3)
	}
}

// thoughtful is a reply with reasoning, in all three APIs at once.
const thoughtful = `{"choices":[{"message":{"content":"ok","reasoning_content":"secret plan"}}],
	"stop_reason":"end_turn","content":[{"type":"thinking","thinking":"secret plan","signature":"s"},{"type":"text","text":"ok"}],
	"status":"completed","output":[{"type":"reasoning","encrypted_content":"secret plan"},{"type":"message","content":[{"text":"ok"}]}]}`

func TestReasoningGoesBackInTheShapeThatItCameIn(t *testing.T) {
	delta := func(pieces ...string) (stream string) {
		for _, p := range pieces {
			stream += `data: {"choices":[{"delta":` + p + "}]}\n\n"
		}
		return stream + "data: [DONE]\n\n"
	}
	for name, tt := range map[string]struct {
		mode
		reply, want string
	}{
		"details in pieces": {modes[1], delta(
			`{"reasoning":"a","reasoning_details":[{"type":"reasoning.text","index":0,"text":"a","signature":""}]}`,
			`{"reasoning":"b","reasoning_details":[{"type":"reasoning.text","index":0,"text":"b"}]}`,
			`{"reasoning_details":[{"type":"reasoning.text","index":0,"signature":"s"},{"type":"reasoning.encrypted","index":0,"data":"d"}]}`,
			`{"content":"ok"}`),
			`"content":"ok","reasoning_details":[{"index":0,"signature":"s","text":"ab","type":"reasoning.text"},{"data":"d","index":0,"type":"reasoning.encrypted"}]}`},
		"parts of the content": {modes[1], delta(
			`{"content":[{"type":"thinking","thinking":[{"type":"text","text":"hm"}]}]}`, `{"content":[{"type":"text","text":"o"}]}`, `{"content":"k"}`),
			`"content":[{"type":"thinking","thinking":[{"type":"text","text":"hm"}]},{"type":"text","text":"ok"}]`},
		"withheld and redacted": {modes[2],
			`{"stop_reason":"end_turn","content":[{"type":"thinking","thinking":"","signature":"s"},{"type":"redacted_thinking","data":"d"},{"type":"text","text":"ok"}]}`,
			`[{"type":"thinking","thinking":"","signature":"s"},{"type":"redacted_thinking","data":"d"},{"type":"text","text":"ok"}]`},
		"no status, a phase, and a thought that was not sent": {modes[4],
			`{"output":[{"type":"reasoning","id":"rs_1"},{"type":"message","id":"msg_1","phase":"final_answer","content":[{"text":"ok"}]}]}`,
			`"content":"go"},{"role":"assistant","content":"ok","phase":"final_answer"}`},
	} {
		t.Run(name, func(t *testing.T) {
			server := recorder(t, func(string) (int, string) { return 200, tt.reply })
			c := newClient(tt.model(server.URL))
			reply := complete(t, c, tt.ask("go"))
			complete(t, c, answered(tt.ask("go"), reply))
			if reply.Text != "ok" || !strings.Contains(server.bodies[1], tt.want) {
				t.Errorf("read %q, and sent %s", reply.Text, server.bodies[1])
			}
		})
	}
}
