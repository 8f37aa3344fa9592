package llm_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"

	"gateway/internal/agent/llm"
	"gateway/test/sim/modelsim"
)

func busy(status int, pause time.Duration) modelsim.Reply {
	return modelsim.Reply{Error: &modelsim.Error{Status: status, RetryAfter: pause}}
}

func failsWith(t *testing.T, c llm.Client, r llm.Request, phrases ...string) {
	t.Helper()
	_, err := c.Complete(t.Context(), r)
	if err == nil || strings.Contains(err.Error(), key) {
		t.Fatalf("got %v", err)
	}
	for _, p := range phrases {
		if !strings.Contains(err.Error(), p) {
			t.Errorf("%q lacks %q", err, p)
		}
	}
}

func TestPassingFailuresAreRetried(t *testing.T) {
	inEachMode(t, func(t *testing.T, m mode) {
		for _, status := range []int{408, 409, 429, 500, 529} {
			_, c := m.start(t, script(busy(status, time.Millisecond), modelsim.Reply{Text: "ok"}))
			equal(t, complete(t, c, m.ask("hi")).Text, "ok")
		}
		sim, c := m.start(t, script(busy(503, time.Millisecond)))
		failsWith(t, c, m.ask("hi"), "m1", "HTTP 503", "try again later")
		equal(t, sim.Count(), 4)
	})
}

func TestRetryAfterIsHeeded(t *testing.T) {
	t.Parallel()
	_, c := modes[0].start(t, script(busy(429, time.Second), modelsim.Reply{}))
	start := time.Now()
	complete(t, c, modes[0].ask("hi"))
	if waited := time.Since(start); waited < time.Second {
		t.Errorf("asked again after %v", waited)
	}
}

func TestLastingFailuresAreExplainedAndNotRetried(t *testing.T) {
	inEachMode(t, func(t *testing.T, m mode) {
		for remedy, e := range map[string]modelsim.Error{
			"the key was refused; check the API key": {Status: 401, Message: "Incorrect key sk-te***789"},
			"[secret] may not; check the API key":    {Status: 403, Message: key + " may not"},
			"add credit":                             {Status: 429, Code: "insufficient_quota"},
			"rate limit":                             {Status: 429, RetryAfter: time.Hour},
			"model's name":                           {Status: 404},
			"HTTP 400: no tools here":                {Status: 400, Message: "no tools\nhere"},
		} {
			sim, c := m.start(t, script(modelsim.Reply{Error: &e}))
			failsWith(t, c, m.ask("hi"), "model m1 at 127.0.0.1", remedy)
			equal(t, sim.Count(), 1)
		}
	})
}

func TestNothingOfABrokenReplyIsKept(t *testing.T) {
	inEachMode(t, func(t *testing.T, m mode) {
		for _, how := range []modelsim.Break{modelsim.DropConnection, modelsim.EndEarly, modelsim.ErrorEvent} {
			broken := modelsim.Run("rm -r build")
			broken.Text, broken.Break = "half", how
			_, c := m.start(t, script(broken, modelsim.Reply{Text: "whole"}))
			if r := complete(t, c, m.ask("hi")); r.Text != "whole" || r.Calls != nil {
				t.Errorf("break %d: got %+v", how, r)
			}
		}
	})
}

func TestAFullContextIsLeftToTheCaller(t *testing.T) {
	inEachMode(t, func(t *testing.T, m mode) {
		small, _ := m.start(t, modelsim.Options{ContextLimit: 3})
		other, _ := m.start(t, modelsim.Options{})
		_, err := newClient(m.model(small.URL()), m.model(other.URL())).Complete(t.Context(), m.ask("too long"))
		if !errors.Is(err, llm.ErrContextFull) || small.Count() != 1 || other.Count() != 0 {
			t.Errorf("got %v after %d and %d requests", err, small.Count(), other.Count())
		}
	})
}

func TestASilentModelTimesOutOrIsCancelled(t *testing.T) {
	inEachMode(t, func(t *testing.T, m mode) {
		sim, c := m.start(t, script(modelsim.Reply{Chunks: []modelsim.Chunk{{Gate: make(chan struct{})}}}))
		failsWith(t, llm.New(models(m, sim), 50*time.Millisecond, zap.NewNop()), m.ask("hi"), "within 50ms", "GATEWAY_RUN_SYNC_TIMEOUT")

		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			_, _ = sim.Await(ctx, func(r modelsim.Request) bool { return r.Contains("again") })
			cancel()
		}()
		if _, err := c.Complete(ctx, m.ask("again")); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
}

func TestAModelThatKeepsFailingIsAskedLast(t *testing.T) {
	t.Parallel()
	m := modes[0]
	first, _ := m.start(t, script(modelsim.Fail(403, "")))
	second, _ := m.start(t, modelsim.Options{})
	c := newClient(m.model(first.URL()), modes[2].model(second.URL()))
	for range 5 {
		equal(t, complete(t, c, m.ask("hi")).Text, "echo: hi")
	}
	equal(t, first.Count(), 2)

	second.Handle(script(modelsim.Fail(404, "")).Handler)
	failsWith(t, c, m.ask("hi"), "all 2 models", "HTTP 404", "HTTP 403")
	first.Handle(script(modelsim.Reply{Text: "back"}).Handler)
	equal(t, complete(t, c, m.ask("hi")).Text, "back")
}

func TestBadRequestsDoNotCoolAModelDown(t *testing.T) {
	m := modes[0]
	first, _ := m.start(t, script(modelsim.Fail(400, "no")))
	second, _ := m.start(t, modelsim.Options{})
	c := newClient(models(m, first, second)...)
	for range 5 {
		complete(t, c, m.ask("hi"))
	}
	equal(t, first.Count(), 5)
}

// canned is a server that always answers the same.
func canned(t *testing.T, m mode, status int, contentType, body string) llm.Client {
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(s.Close)
	return newClient(m.model(s.URL))
}

func TestAnswersOfOtherServersAreExplained(t *testing.T) {
	m := modes[0]
	failsWith(t, canned(t, m, 404, "application/json", `{"error":"model 'm1' not found"}`), m.ask("hi"), "404: model 'm1' not found;")
	failsWith(t, canned(t, m, 400, "application/json", `{"message":"maximum context length is 8","code":400}`), m.ask("hi"), "too long")
	failsWith(t, canned(t, m, 200, "text/html", "<html>"), m.ask("hi"), "not JSON", "base_url")
	failsWith(t, canned(t, m, 307, "text/html", "<html>"), m.ask("hi"), "307: Temporary Redirect", "base_url")
	failsWith(t, canned(t, m, 200, "application/json", `"`+strings.Repeat("x", 9<<20)), m.ask("hi"), "too large")
}

func TestAServerThatCannotStreamIsAskedOnce(t *testing.T) {
	for m, body := range map[mode]string{
		modes[1]: `{"choices":[{"message":{"content":"ok"},"finish_reason":"stop"}]}`,
		modes[3]: `{"content":[{"type":"text","text":"ok"}],"stop_reason":"end_turn"}`,
	} {
		r, shown := m.ask("hi"), ""
		r.OnText = func(text string) { shown = text } // a second, unstreamed request would not call it
		equal(t, complete(t, canned(t, m, 200, "application/json", body), r).Text, "ok")
		equal(t, shown, "ok")
		equal(t, complete(t, canned(t, m, 200, "application/json", body+"\ndata: [DONE]\n"), m.ask("hi")).Text, "ok")
	}
}

func TestAStreamMayEndWithDoneOrAReasonAlone(t *testing.T) {
	const text = `data: {"choices":[{"delta":{"content":"ok"}}]}` + "\n\n"
	const halfACall = `data: {"choices":[{"delta":{"tool_calls":[{"id":"x","function":{"name":"a","arguments":"{"}}]}}]}` + "\n\n"
	m := modes[1]
	for body, want := range map[string]llm.Reply{
		text + "data: [DONE]\n\n":                             {Text: "ok"},
		text + "data: [DONE]":                                 {Text: "ok"},
		text + `data: {"choices":[{"finish_reason":"stop"}]}`: {Text: "ok"},
		halfACall + "data: [DONE]\n\n":                        {Truncated: true, Calls: []llm.Call{{ID: "x", Name: "a", Arguments: "{", Truncated: true}}},
	} {
		equal(t, complete(t, canned(t, m, 200, "application/json", body), m.ask("hi")), want)
	}
	for _, body := range []string{text, "data: [DONE]\n\n"} {
		failsWith(t, canned(t, m, 200, "text/event-stream", body), m.ask("hi"), "model m1")
	}
}

func TestStreamedCallsAreJoinedHoweverTheyAreNumbered(t *testing.T) {
	const a, more, b = `"function":{"name":"a","arguments":"{\"n\""}`, `"function":{"arguments":":1}"}`, `"function":{"name":"b"}`
	for name, pieces := range map[string][]string{
		"from one":       {`"index":1,"id":"x",` + a, `"index":1,` + more, `"index":2,"id":"y",` + b},
		"interleaved":    {`"index":0,"id":"x",` + a, `"index":1,"id":"x",` + b, `"index":0,` + more},
		"all zero":       {`"index":0,"id":"x",` + a, `"index":0,` + more, `"index":0,"id":"y",` + b},
		"no index":       {`"id":"x",` + a, more, `"id":"y",` + b},
		"no index or id": {a, more, b},
	} {
		t.Run(name, func(t *testing.T) {
			body := strings.Repeat(": thinking\n\n", 400)
			for _, p := range pieces {
				body += `data: {"choices":[{"delta":{"tool_calls":[{` + p + "}]}}]}\n\n"
			}
			body += `data: {"choices":[{"finish_reason":"stop"}]}` + "\n\ndata: [DONE]\n\n"
			calls := complete(t, canned(t, modes[1], 200, "text/event-stream", body), modes[1].ask("hi")).Calls
			if len(calls) != 2 || calls[0].ID == calls[1].ID || calls[0].ID == "" {
				t.Fatalf("got %+v", calls)
			}
			equal(t, calls, []llm.Call{{ID: calls[0].ID, Name: "a", Arguments: `{"n":1}`}, {ID: calls[1].ID, Name: "b", Arguments: "{}"}})
		})
	}
}

func TestAnErrorUnderStatus200IsUnderstood(t *testing.T) {
	const full = `{"id":"x","error":{"code":400,"message":"maximum context length is 8"}}`
	for m, body := range map[mode]string{modes[0]: full, modes[1]: "data: " + full + "\n\n"} {
		failsWith(t, canned(t, m, 200, "application/json", body), m.ask("hi"), "too long")
	}
	failsWith(t, canned(t, modes[0], 200, "application/json", `["m1"]`), modes[0].ask("hi"), "not in this API's form", "base_url")
}

func TestUsageAtTheEndOfAStreamReplacesThatAtItsStart(t *testing.T) {
	const body = `data: {"type":"message_start","message":{"usage":{"input_tokens":1,"cache_read_input_tokens":80}}}

data: {"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"input_tokens":20,"cache_read_input_tokens":null,"output_tokens":7}}

data: {"type":"message_stop"}`
	equal(t, complete(t, canned(t, modes[3], 200, "text/event-stream", body), modes[3].ask("hi")).Usage, llm.Usage{Input: 100, Output: 7, Cached: 80})
}

func TestStreamsThatAreNotQuiteEventStreamsAreRead(t *testing.T) {
	const text, end = `data: {"choices":[{"delta":{"content":"ok"}}]}`, `data: {"choices":[{"finish_reason":"stop"}]}`
	const full = `"error":{"code":400,"message":"maximum context length is 8"}`
	m := modes[1]
	for _, between := range []string{"\n", "\r\n", "\n \n", "\n\n "} {
		t.Run(fmt.Sprintf("%q between events", between), func(t *testing.T) {
			body := text + between + end + between + "data: [DONE]" + between
			equal(t, complete(t, canned(t, m, 200, "text/event-stream", body), m.ask("hi")).Text, "ok")
		})
	}
	for _, body := range []string{"\n \n{" + full + "}", text + "\n\n{\n" + full + "\n}\n"} {
		t.Run("a bare error", func(t *testing.T) {
			failsWith(t, canned(t, m, 200, "text/event-stream", body), m.ask("hi"), "too long")
		})
	}
}

func TestAnAnswerThatStopsEarlyIsAskedForAgain(t *testing.T) {
	for m, whole := range map[mode]string{
		modes[0]: `{"choices":[{"message":{"content":"ok"},"finish_reason":"stop"}]}`,
		modes[2]: `{"content":[{"type":"text","text":"ok"}],"stop_reason":"end_turn"}`,
	} {
		for _, first := range []string{"", "\n \n", whole[:20]} {
			t.Run(fmt.Sprintf("%s,%q", m, first), func(t *testing.T) {
				var asked atomic.Bool
				s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
					body := first
					if asked.Swap(true) {
						body = whole
					}
					_, _ = io.WriteString(w, body)
				}))
				defer s.Close()
				equal(t, complete(t, newClient(m.model(s.URL)), m.ask("hi")).Text, "ok")
			})
		}
	}
}
