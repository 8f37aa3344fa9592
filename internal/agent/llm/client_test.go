package llm_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"

	"gateway/config"
	"gateway/config/secret"
	"gateway/internal/agent/llm"
	"gateway/test/sim/modelsim"
)

const key = "sk-test-0123456789"

var shell = llm.ToolSpec{
	Name: "execute_command", Description: "Runs a command.",
	Schema: json.RawMessage(`{"type":"object","properties":{"command":{"type":"string"}},"additionalProperties":false}`),
}

// mode is one of the ways to call a model.
type mode struct {
	provider config.Provider
	stream   bool
	api      config.API
}

var modes = []mode{
	{config.OpenAI, false, ""}, {config.OpenAI, true, ""}, {config.Anthropic, false, ""}, {config.Anthropic, true, ""},
	{config.OpenAI, false, config.Responses}, {config.OpenAI, true, config.Responses},
}

func (m mode) String() string { return fmt.Sprintf("%s%s,stream=%t", m.provider, m.api, m.stream) }

func (m mode) model(url string) config.Model {
	return config.Model{Provider: m.provider, Name: "m1", BaseURL: url, APIKey: secret.New(key), API: m.api}
}

func (m mode) ask(text string) llm.Request {
	r := llm.Request{Messages: []llm.Message{{Role: llm.User, Text: text}}, Tools: []llm.ToolSpec{shell}}
	if m.stream {
		r.OnText = func(string) {}
	}
	return r
}

func (m mode) start(t testing.TB, o modelsim.Options) (*modelsim.Server, llm.Client) {
	sim := modelsim.Start(o)
	t.Cleanup(func() {
		sim.Close()
		if v := sim.Violations(); len(v) > 0 {
			t.Errorf("the API's rules were broken: %q", v)
		}
	})
	return sim, newClient(m.model(sim.URL()))
}

func newClient(models ...config.Model) llm.Client { return llm.New(models, time.Minute, zap.NewNop()) }

func inEachMode(t *testing.T, test func(*testing.T, mode)) {
	t.Parallel()
	for _, m := range modes {
		t.Run(m.String(), func(t *testing.T) {
			t.Parallel()
			test(t, m)
		})
	}
}

// script gives the replies in turn, and then the last for ever.
func script(replies ...modelsim.Reply) modelsim.Options {
	var n atomic.Int64
	return modelsim.Options{Handler: func(context.Context, modelsim.Request) modelsim.Reply {
		return replies[min(int(n.Add(1)), len(replies))-1]
	}}
}

func complete(t testing.TB, c llm.Client, r llm.Request) llm.Reply {
	t.Helper()
	reply, err := c.Complete(t.Context(), r)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func TestACallAndItsResultGoBothWays(t *testing.T) {
	inEachMode(t, func(t *testing.T, m mode) {
		sim, c := m.start(t, modelsim.Options{Key: key})
		r := m.ask("please run echo é")
		r.System, r.Temperature = "Be brief.", new(0.5)
		reply := complete(t, c, r)
		equal(t, reply.Calls, []llm.Call{{ID: "call_1", Name: shell.Name, Arguments: `{"command":"echo é"}`}})

		r.Messages = append(r.Messages, llm.Message{Role: llm.Assistant, Calls: reply.Calls}, llm.Message{Role: llm.Tool, CallID: "call_1", Text: "é"})
		equal(t, complete(t, c, r).Text, "result: é")
		got := sim.Requests()[1]
		equal(t, []any{got.Model, got.System, got.Stream, got.Temperature}, []any{"m1", r.System, m.stream, r.Temperature})
		equal(t, got.Tools, []modelsim.ToolSpec{modelsim.ToolSpec(shell)})
		if m.provider == config.Anthropic {
			equal(t, strings.Count(string(got.Body), `"cache_control":{"type":"ephemeral"}`), 2)
		}
	})
}

func TestUsageIncludesCachedTokens(t *testing.T) {
	inEachMode(t, func(t *testing.T, m mode) {
		_, c := m.start(t, script(modelsim.Reply{Usage: modelsim.Usage{Input: 100, Output: 7, Cached: 80}}))
		equal(t, complete(t, c, m.ask("hi")), llm.Reply{Usage: llm.Usage{Input: 100, Output: 7, Cached: 80}})
	})
}

func TestSeedAndZeroTemperatureAreSent(t *testing.T) {
	m := mode{provider: config.Ollama}
	sim, _ := m.start(t, modelsim.Options{})
	r := m.ask("hi")
	r.Seed, r.Temperature = new(0), new(0.0)
	complete(t, newClient(config.Model{Provider: config.Ollama, Name: "llama3", BaseURL: strings.TrimSuffix(sim.URL(), "v1")}), r)
	if got := sim.Requests()[0]; got.Seed == nil || got.Temperature == nil || *got.Temperature > 1e-6 || got.Key != "" {
		t.Errorf("sent %s", got.Body)
	}
}

func TestTextArrivesWhileTheModelWrites(t *testing.T) {
	for _, m := range []mode{modes[1], modes[3], modes[5]} {
		gate := make(chan struct{}, 2)
		_, c := m.start(t, script(modelsim.Reply{Text: "one", Chunks: []modelsim.Chunk{{Gate: gate, Text: " two"}}}))
		var seen []string
		r := m.ask("hi")
		r.OnText = func(s string) {
			seen = append(seen, s)
			gate <- struct{}{}
		}
		complete(t, c, r)
		equal(t, seen, []string{"one", "one two"})
	}
}

func TestCallsOfAReplyCutShortAreMarked(t *testing.T) {
	inEachMode(t, func(t *testing.T, m mode) {
		filtered := map[config.Provider]string{config.OpenAI: "content_filter", config.Anthropic: "refusal"}[m.provider]
		calls := []modelsim.Call{{Name: "a", Arguments: `{}`}, {Name: "b", Arguments: `{"command":"rm -r build/ca`}}
		_, c := m.start(t, script(modelsim.Reply{Calls: calls, Truncated: true}, modelsim.Reply{Calls: calls, Finish: filtered}))
		for range 2 {
			if r := complete(t, c, m.ask("hi")); !r.Truncated || !r.Calls[0].Truncated || !r.Calls[1].Truncated {
				t.Errorf("got %+v", r)
			}
		}
	})
}

func TestAnEndlessReplyIsCut(t *testing.T) {
	inEachMode(t, func(t *testing.T, m mode) {
		_, c := m.start(t, script(modelsim.Reply{Text: strings.Repeat("x", 1<<20+1)}))
		r := complete(t, c, m.ask("hi"))
		equal(t, []any{len(r.Text), r.Truncated}, []any{1 << 20, true})
	})
}

func TestAModelThatRefusesImagesGetsTheText(t *testing.T) {
	inEachMode(t, func(t *testing.T, m mode) {
		sim, c := m.start(t, modelsim.Options{NoImages: true})
		r := m.ask("what is this?")
		r.Messages[0].Images = []llm.Image{llm.NewImage("image/png", strings.NewReader("\x89P"), 2)}
		equal(t, complete(t, c, r).Text, "echo: what is this?")
		equal(t, sim.Requests()[0].Last().Images, []modelsim.Image{{MIME: "image/png", Data: []byte("\x89P")}})
	})
}

func TestARefusedSettingIsDroppedForGood(t *testing.T) {
	m := modes[1]
	sim, c := m.start(t, script(
		modelsim.Fail(400, "Unknown field stream_options"), modelsim.Fail(422, "seed: extra inputs are not permitted"), modelsim.Reply{Text: "ok"}))
	r := m.ask("hi")
	r.Seed = new(7)
	complete(t, c, r)
	complete(t, c, r)
	equal(t, sim.Count(), 4)

	reasoner := m.model(sim.URL())
	reasoner.Name, r.Temperature = "o3-mini", new(0.2)
	complete(t, newClient(reasoner), r)
	equal(t, sim.Requests()[4].Temperature, nil)
}

func TestAModelWithoutItsKeyIsNotAsked(t *testing.T) {
	keyless := config.Model{Provider: config.Anthropic, Name: "claude"}
	_, err := newClient(keyless).Complete(t.Context(), modes[0].ask("hi"))
	if !errors.Is(err, llm.ErrNoModel) || !strings.Contains(err.Error(), "ANTHROPIC_API_KEY") {
		t.Errorf("got %v", err)
	}
	sim, _ := modes[0].start(t, modelsim.Options{})
	complete(t, newClient(keyless, modes[0].model(sim.URL())), modes[0].ask("hi"))
}

func TestKeysAreNotTakenFromTheEnvironment(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", key)
	t.Setenv("OPENAI_API_KEY", key)
	for _, m := range modes {
		sim, _ := m.start(t, modelsim.Options{})
		complete(t, newClient(config.Model{Provider: m.provider, Name: "m1", BaseURL: sim.URL()}), m.ask("hi"))
		equal(t, sim.Requests()[0].Key, "")
	}
}

func TestASecondBurstOpensNoConnections(t *testing.T) {
	const turns = 256
	for _, m := range modes {
		sim, c := m.start(t, modelsim.Options{NoRecord: true})
		for burst := 1; burst <= 2; burst++ {
			sim.Handle(func(ctx context.Context, _ modelsim.Request) modelsim.Reply {
				_ = sim.AwaitCount(ctx, burst*turns)
				return modelsim.Reply{Text: "ok"}
			})
			var wg sync.WaitGroup
			for range turns {
				wg.Go(func() {
					if _, err := c.Complete(t.Context(), m.ask("hi")); err != nil {
						t.Error(err)
					}
				})
			}
			wg.Wait()
		}
		// A loaded machine loses a few to the bound on draining.
		if n := sim.Connections(); n > turns*3/2 {
			t.Errorf("%s: %d connections", m, n)
		}
	}
}
