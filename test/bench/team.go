package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"gateway/test/sim/modelsim"
	"gateway/test/sim/slacksim"
)

// What a team does is timed on Slack, and by the CLI and HTTP where they can do the same.

// rounds is how often something is timed that has to wait for a platform's rate between tries.
const rounds = 5

// team starts a gateway at which anyone may ask, and the first user approves.
func (b *bench) team(rest string) *subject {
	chat := slacksim.New()
	s := b.gateway(chat, "")
	s.configure(fmt.Sprintf("unknown_user_policy: allow\nallow_shell: true\nowner_user_id: %q", chat.User(0)), rest)
	s.start()
	report("", "chat", "CLI", "HTTP")
	return s
}

// play has the model make the calls, one in each step, and then say "All done".
func (s *subject) play(calls ...modelsim.Call) {
	s.model.Handle(func(_ context.Context, r modelsim.Request) modelsim.Reply {
		if made := len(r.Messages) / 2; made < len(calls) {
			return modelsim.Reply{Calls: calls[made : made+1]}
		}
		return modelsim.Reply{Text: "All done"}
	})
}

func (s *subject) askMedian(text, reply string) time.Duration {
	t, _ := s.converse(text, reply)
	return t.median()
}

func (s *subject) cliMedian(args ...string) time.Duration {
	return repeat(11, func(int) time.Duration { return s.cli(args...) }).median()
}

func (s *subject) getMedian(path string) time.Duration {
	return repeat(11, func(int) time.Duration { return timed(func() { s.get(path) }) }).median()
}

func (s *subject) post(path, body string) {
	check(s.call(http.MethodPost, path, "application/json", body).Body.Close())
}

func timed(fn func()) time.Duration {
	began := time.Now()
	fn()
	return time.Since(began)
}
