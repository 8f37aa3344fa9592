package llm_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"gateway/internal/agent/llm"
	"gateway/test/sim/modelsim"
)

// load is the size of an exchange.
type load struct{ history, tools, tokens int }

var loads = []load{{0, 1, 1}, {40, 10, 200}}

func (l load) request(m mode) llm.Request {
	r := m.ask("hi")
	r.System, r.Tools = strings.Repeat("Be brief. ", 30), nil
	property := `{"type":"string","description":"What this argument is for, in a sentence or so."}`
	schema := json.RawMessage(fmt.Sprintf(`{"type":"object","properties":{"a":%s,"b":%[1]s,"c":%[1]s,"d":%[1]s},"required":["a"]}`, property))
	for i := range l.tools {
		r.Tools = append(r.Tools, llm.ToolSpec{Name: fmt.Sprint("tool", i), Description: shell.Description, Schema: schema})
	}
	for i := range l.history {
		r.Messages = append(r.Messages, llm.Message{Role: []llm.Role{llm.Assistant, llm.User}[i%2], Text: strings.Repeat("word ", 40)})
	}
	return r
}

// record returns the stand-in's answer to l, which the benchmarks replay so
// that their figures are the client's alone.
func (l load) record(b *testing.B, m mode) []byte {
	sim, _ := m.start(b, script(modelsim.Reply{Chunks: slices.Repeat([]modelsim.Chunk{{Text: "word "}}, l.tokens)}))
	target, _ := url.Parse(sim.URL())
	var answer []byte
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = target.Scheme, target.Host },
		ModifyResponse: func(r *http.Response) (err error) {
			answer, err = io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(answer))
			return err
		},
	})
	defer proxy.Close()
	complete(b, newClient(m.model(proxy.URL)), l.request(m))
	return answer
}

// replay hands each connection to serve, with a function that skips a request.
func replay(b *testing.B, m mode, serve func(c net.Conn, skip func() bool)) llm.Client {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { listener.Close() })
	go func() {
		for {
			c, err := listener.Accept()
			if err != nil {
				return
			}
			context.AfterFunc(b.Context(), func() { c.Close() })
			in := bufio.NewReader(c)
			go serve(c, func() bool {
				r, err := http.ReadRequest(in)
				if err == nil {
					_, err = io.Copy(io.Discard, r.Body)
				}
				return err == nil
			})
		}
	}()
	return newClient(m.model("http://" + listener.Addr().String()))
}

func response(body []byte) []byte {
	return fmt.Appendf(nil, "HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
}

func BenchmarkComplete(b *testing.B) {
	for _, m := range modes {
		for _, l := range loads {
			b.Run(fmt.Sprintf("%s,%+v", m, l), func(b *testing.B) {
				answer, r := response(l.record(b, m)), l.request(m)
				c := replay(b, m, func(c net.Conn, skip func() bool) {
					for skip() {
						_, _ = c.Write(answer)
					}
				})
				b.ReportAllocs()
				for b.Loop() {
					complete(b, c, r)
				}
			})
		}
	}
}

// BenchmarkInFlight reports the heap and stack that a call holds in
// mid-answer, its connection included, with 300 at once.
func BenchmarkInFlight(b *testing.B) {
	const calls = 300
	for _, m := range []mode{modes[1], modes[3]} {
		for _, l := range loads {
			b.Run(fmt.Sprintf("%s,%+v", m, l), func(b *testing.B) {
				answer, r := response(l.record(b, m)), l.request(m)
				first := bytes.Index(answer, []byte("word"))
				first += bytes.Index(answer[first:], []byte("\n\n")) + 2
				c := replay(b, m, func(c net.Conn, skip func() bool) {
					skip()
					_, _ = c.Write(answer[:first])
				})
				var begun, ended sync.WaitGroup
				r.OnText = func(string) { begun.Done() }
				for b.Loop() {
					ctx, cancel := context.WithCancel(b.Context())
					before := memory()
					begun.Add(calls)
					for range calls {
						ended.Go(func() { _, _ = c.Complete(ctx, r) })
					}
					begun.Wait()
					during := memory()
					b.ReportMetric((float64(during.HeapAlloc)-float64(before.HeapAlloc))/calls, "heap-B/call")
					b.ReportMetric((float64(during.StackInuse)-float64(before.StackInuse))/calls, "stack-B/call")
					cancel()
					ended.Wait()
				}
			})
		}
	}
}

func memory() (stats runtime.MemStats) {
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats
}
