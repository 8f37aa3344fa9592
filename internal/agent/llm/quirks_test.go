package llm_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"gateway/config"
	"gateway/internal/agent/llm"
	"gateway/test/sim/modelsim"
)

// recording is a server that keeps what one client sends it, one request at a time.
type recording struct {
	*httptest.Server
	bodies []string
	last   *http.Request
}

func recorder(t *testing.T, answer func(body string) (status int, reply string)) *recording {
	s := &recording{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.bodies, s.last = append(s.bodies, string(body)), r
		status, reply := answer(string(body))
		w.WriteHeader(status)
		_, _ = io.WriteString(w, reply)
	}))
	t.Cleanup(s.Close)
	return s
}

// refusing is a server that answers 400 to a request that holds some text.
func refusing(t *testing.T, text, said string) *recording {
	return recorder(t, func(body string) (int, string) {
		if strings.Contains(body, text) {
			return 400, fmt.Sprintf(`{"error":{"message":%q}}`, said)
		}
		return 200, thoughtful
	})
}

func TestEffortAndOutputCapArePassedOn(t *testing.T) {
	inEachMode(t, func(t *testing.T, m mode) {
		sim, _ := m.start(t, modelsim.Options{})
		model := m.model(sim.URL())
		model.ReasoningEffort, model.MaxTokens = "high", 900
		complete(t, newClient(model), m.ask("hi"))
		equal(t, []any{sim.Requests()[0].Effort, sim.Requests()[0].MaxTokens}, []any{"high", 900})
	})
}

func TestARefusalIsLearntFromOnce(t *testing.T) {
	for _, tt := range []struct {
		mode
		refused, said, then string
	}{
		{modes[0], `"max_tokens"`, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.", `"max_completion_tokens":900`},
		{modes[0], `"reasoning_effort"`, "Unrecognized request argument supplied: reasoning_effort", `"max_tokens":900`},
		{modes[2], `"adaptive"`, "adaptive thinking is not supported on this model", `"max_tokens":900`},
		{modes[2], `"ephemeral"},"messages"`, "cache_control: Extra inputs are not permitted", `"text":"hi","cache_control"`},
		{modes[4], `"include"`, "Encrypted content is not supported with this model.", `"strict":false`},
	} {
		server := refusing(t, tt.refused, tt.said)
		model := tt.model(server.URL)
		model.ReasoningEffort, model.MaxTokens = "high", 900
		c := newClient(model)
		complete(t, c, tt.ask("hi"))
		complete(t, c, tt.ask("hi"))
		if len(server.bodies) != 3 || !strings.Contains(server.bodies[2], tt.then) {
			t.Errorf("after %q, sent %s", tt.said, server.bodies)
		}
	}
}

func TestAModelThatNeedsResponsesSaysSo(t *testing.T) {
	m := modes[0]
	_, c := m.start(t, script(
		modelsim.Fail(400, "Function tools with reasoning_effort are not supported in /v1/chat/completions. Please use /v1/responses instead."),
		modelsim.Fail(400, "'reasoning_effort' does not support 'none' with this model.")))
	failsWith(t, c, m.ask("hi"), "Function tools", "set `api: responses`")
}

func TestToolsThatCannotBeSentAreLeftOutWithAWarning(t *testing.T) {
	m := modes[0]
	r := m.ask("hi")
	for i := range 140 {
		r.Tools = append(r.Tools, llm.ToolSpec{Name: fmt.Sprint("mcp_", i), Schema: shell.Schema})
	}
	for _, tt := range []struct{ refused, said, kept string }{
		{`"mcp_127"`, "Invalid 'tools': array too long. Expected an array with maximum length 128.", `"mcp_126"`},
		{`"mcp_7"`, "Invalid schema for function 'mcp_7': no.", `"mcp_139"`},
		{`"mcp_7"`, "tools.8.custom.input_schema: JSON schema is invalid.", `"mcp_139"`},
		{`"mcp_7"`, "Invalid value at 'tools[0].function_declarations[8].parameters'", `"mcp_139"`},
	} {
		server := refusing(t, tt.refused, tt.said)
		core, logs := observer.New(zap.WarnLevel)
		c := llm.New([]config.Model{m.model(server.URL)}, time.Minute, zap.New(core))
		complete(t, c, r)
		learnt := len(server.bodies)
		complete(t, c, r)
		last, warnings := server.bodies[learnt], logs.FilterMessageSnippet("left out").All()
		if len(server.bodies) != learnt+1 || !strings.Contains(last, shell.Name) || !strings.Contains(last, tt.kept) ||
			len(warnings) != 1 || !strings.Contains(fmt.Sprint(warnings[0].ContextMap()), strings.Trim(tt.refused, `"`)) {
			t.Errorf("%s: %d requests, and warnings %v", tt.said, len(server.bodies), warnings)
		}
	}
}

func TestSchemasAreAdaptedToTheModel(t *testing.T) {
	const schema = `{"$schema":"x","type":"object","additionalProperties":false,"required":["$filter"],
		"$defs":{"tree":{"type":"object","properties":{"kids":{"type":"array","items":{"$ref":"#/$defs/tree"}}}}},
		"properties":{"$filter":{"const":"a"},"exclusiveMinimum":{"type":"integer","exclusiveMinimum":0},
		"n":{"type":["number","null"],"exclusiveMaximum":1.5},"tree":{"oneOf":[{"$ref":"#/$defs/tree"},{"type":"null"}]}}}`
	for name, want := range map[string]string{
		"m1": `{"$defs":{"tree":{"properties":{"kids":{"items":{"$ref":"#/$defs/tree"},"type":"array"}},"type":"object"}},"$schema":"x",` +
			`"additionalProperties":false,"properties":{"_filter":{"const":"a"},"exclusiveMinimum":{"minimum":1,"type":"integer"},` +
			`"n":{"maximum":1.5,"type":["number","null"]},"tree":{"oneOf":[{"$ref":"#/$defs/tree"},{"type":"null"}]}},"required":["_filter"],"type":"object"}`,
		"google/gemini-3": `{"properties":{"_filter":{"enum":["a"],"type":"string"},"exclusiveMinimum":{"minimum":1,"type":"integer"},` +
			`"n":{"maximum":1.5,"nullable":true,"type":"number"},"tree":{"nullable":true,` +
			`"properties":{"kids":{"items":{"type":"object"},"type":"array"}},"type":"object"}},"required":["_filter"],"type":"object"}`,
	} {
		sim, _ := modes[0].start(t, modelsim.Options{})
		r := modes[0].ask("go")
		r.Tools = []llm.ToolSpec{{Name: "tool", Schema: json.RawMessage(schema)}}
		complete(t, newClient(named(modes[0].model(sim.URL()), name)), r)
		equal(t, string(sim.Requests()[0].Tools[0].Schema), want)
	}
}

func TestOverflowIsKnownInEachServersWords(t *testing.T) {
	for said, status := range map[string]int{
		"The number of tokens to keep from the initial prompt is greater than the context length":        400,
		"Trying to keep the first 9000 tokens when context the overflows":                                400,
		"Your request exceeded model token limit: 262144 (requested: 265424)":                            400,
		"The input (9000 tokens) is longer than the model's context length (8192 tokens).":               400,
		"Input length (9000 tokens) exceeds the maximum allowed length (8186 tokens).":                   400,
		"Input validation error: `inputs` tokens + `max_new_tokens` must be <= 8192":                     422,
		"model_context_window_exceeded":                                                                  400,
		"too many tokens: size limit exceeded by 808 tokens":                                             400,
		"prompt token count of 9000 exceeds the limit of 8192":                                           400,
		"prompt too long; exceeded max context length by 808 tokens":                                     500,
		"Request too large for m1 in organization o on tokens per min (TPM): Limit 8000, Requested 9000": 429,
	} {
		sim, c := modes[0].start(t, script(modelsim.Fail(status, said)))
		if _, err := c.Complete(t.Context(), modes[0].ask("hi")); !errors.Is(err, llm.ErrContextFull) || sim.Count() != 1 {
			t.Errorf("got %v after %d requests", err, sim.Count())
		}
	}
}

func TestErrorsGiveTheirCauseAndARemedyThatFits(t *testing.T) {
	const failedCall = `{"error":{"code":"tool_use_failed","message":"Failed to call a function.","status_code":400}}`
	for _, tt := range []struct {
		mode
		status, requests int
		body, want       string
	}{
		{modes[0], 400, 1, `{"error":{"message":"Provider returned error","metadata":{"raw":"{\"error\":{\"message\":\"no such region\"}}"}}}`, "Provider returned error: no such region;"},
		{modes[0], 400, 1, `{"error":{"message":"Provider returned error","metadata":{"raw":"prompt is too long"}}}`, "too long for the model"},
		{modes[0], 400, 1, `[{"error":{"code":400,"message":"API key not valid.","status":"INVALID_ARGUMENT"}}]`, "400: API key not valid; check the API key"},
		{modes[0], 400, 2, failedCall, "Failed to call a function; ask again"},
		{modes[1], 200, 2, "event: error\ndata: " + failedCall, "Failed to call a function; ask again"},
		{modes[1], 200, 1, `data: {"error":{"code":402,"message":"Insufficient credits"}}`, "add credit"},
		{modes[3], 200, 1, `data: {"type":"error","error":{"type":"invalid_request_error","message":"no"}}`, "HTTP 400: no;"},
		{modes[5], 200, 1, `data: {"type":"error","code":"insufficient_quota","message":"no"}`, "add credit"},
		{modes[5], 200, 1, `data: {"type":"response.failed","response":{"error":{"code":"context_length_exceeded","message":"no"}}}`, "too long"},
		{modes[0], 400, 1, `{"error":{"code":"model_decommissioned","message":"It is gone."}}`, "retired model in the agent's `model`"},
		{modes[0], 400, 1, `{"error":{"message":"m1 does not support tools"}}`, "set `model` to one that can call tools"},
		{modes[4], 404, 1, "404 page not found", "set `api: chat`"},
	} {
		server := recorder(t, func(string) (int, string) { return tt.status, tt.body })
		failsWith(t, newClient(tt.model(server.URL)), tt.ask("hi"), tt.want)
		if len(server.bodies) != tt.requests {
			t.Errorf("%s: %d requests, want %d", tt.body, len(server.bodies), tt.requests)
		}
	}
}

func TestAnAddressKeepsItsQuery(t *testing.T) {
	server := recorder(t, func(string) (int, string) { return 200, thoughtful })
	for base, want := range map[string]string{
		"/openai/deployments/a%2Fb/?api-version=1":             "/openai/deployments/a%2Fb/chat/completions?api-version=1",
		"/openai/deployments/a/chat/completions?api-version=1": "/openai/deployments/a/chat/completions?api-version=1",
		"/openai/responses?api-version=1":                      "/openai/responses?api-version=1",
	} {
		complete(t, newClient(modes[0].model(server.URL+base)), modes[0].ask("hi"))
		equal(t, []string{server.last.RequestURI, server.last.Header.Get("Api-Key")}, []string{want, key})
	}
}
