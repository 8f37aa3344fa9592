package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"gateway/test/rig"
	"gateway/test/sim"
	"gateway/test/sim/modelsim"
)

// open lets anyone run commands unasked, as the peer does. All else is at its default.
const open = "unknown_user_policy: allow\nallow_shell: true\nauto_approve_shell_acknowledge_exposed: true"

const controlToken = "bench-control-token"

// subject is a bot under measurement, with a platform and a model of its own.
type subject struct {
	*bench
	site   *rig.Site
	chat   sim.Platform
	model  *modelsim.Server
	port   int
	args   []string
	cmd    *exec.Cmd
	people int // how many have written so far
}

func (b *bench) subject(binary string, chat sim.Platform) *subject {
	dir := must(os.MkdirTemp("", "bench"))
	s := &subject{bench: b, site: must(rig.NewSite(binary, dir)), chat: chat, model: modelsim.Start(modelsim.Options{NoRecord: true}), port: must(rig.FreePort())}
	b.atEnd(func() {
		s.stop()
		s.model.Close()
		chat.Close()
		check(os.RemoveAll(dir))
	})
	return s
}

func (b *bench) gateway(chat sim.Platform, channel string) *subject {
	s := b.subject(b.binary, chat)
	s.args = []string{"start"}
	s.site.Env = append(s.site.Env, "OPENAI_BASE_URL="+s.model.URL(), "OPENAI_API_KEY="+rig.ModelKey, "GATEWAY_AUTH_TOKEN="+controlToken)
	s.configure(channel, "")
	return s
}

func (s *subject) configure(channel, rest string) {
	settings := strings.Join(s.chat.Settings(), "\n") + "\n" + channel
	check(s.site.WriteConfig(fmt.Sprintf("gateway: {port: %d}\nchannels:\n  chat:\n%s%s", s.port, rig.Indent(settings, 2), rest)))
}

// picoClaw sets the peer up at its fastest: turns in parallel, and nothing sent but the reply.
func (b *bench) picoClaw(chat sim.Platform) *subject {
	s := b.subject(b.peer, chat)
	s.args = []string{"gateway"}
	s.site.Env = append(s.site.Env, "PICOCLAW_HOME="+s.site.Home)
	conn := chat.Connection()
	config := fmt.Sprintf(`{"version": 3,
		"agents": {"defaults": {"workspace": %q, "model_name": "m", "max_parallel_turns": 256}},
		"model_list": [{"model_name": "m", "model": "openai/gpt-4o-mini", "api_keys": [%q], "api_base": %q}],
		"channel_list": {"telegram": {"enabled": true, "type": "telegram", "allow_from": ["*"], "typing": {"enabled": false}, "placeholder": {"enabled": false},
			"settings": {"token": %q, "base_url": %q, "streaming": {"enabled": false}}}},
		"tools": {"exec": {"enabled": true, "allow_remote": true}},
		"heartbeat": {"enabled": false},
		"gateway": {"host": "127.0.0.1", "port": %d}}`, s.site.Workdir, rig.ModelKey, s.model.URL(), conn.Token.Reveal(), conn.APIURL, s.port)
	check(os.WriteFile(filepath.Join(s.site.Home, "config.json"), []byte(config), 0o600))
	s.model.Handle(answerAfter(0))
	return s
}

// answerAfter is the default model, slowed down, with the argument that the peer's shell tool also needs.
func answerAfter(delay time.Duration) modelsim.Handler {
	return func(ctx context.Context, r modelsim.Request) modelsim.Reply {
		time.Sleep(delay)
		reply := modelsim.Default(ctx, r)
		if len(reply.Calls) > 0 && reply.Calls[0].Name == "exec" {
			reply.Calls[0].Arguments = `{"action":"run",` + reply.Calls[0].Arguments[1:]
		}
		return reply
	}
}

// start returns the time from launch until the platform has the bot listening.
func (s *subject) start() time.Duration {
	log := must(os.Create(s.logPath()))
	defer log.Close()
	s.cmd = s.site.Command(s.ctx, s.args...)
	s.cmd.Stdout, s.cmd.Stderr = log, log
	connections, began := s.chat.Connections(), time.Now()
	check(s.cmd.Start())
	ctx, cancel := context.WithTimeout(s.ctx, time.Minute)
	defer cancel()
	at, err := s.chat.AwaitConnected(ctx, connections+1)
	if err != nil {
		panic(fmt.Sprintf("%v\n%s", err, must(os.ReadFile(log.Name()))))
	}
	return at.Sub(began)
}

func (s *subject) stop() {
	if s.cmd != nil {
		_ = s.cmd.Process.Signal(syscall.SIGTERM) // it may have gone with its context
		_ = s.cmd.Wait()
		s.cmd = nil
	}
}

func (s *subject) pid() int { return s.cmd.Process.Pid }

func (s *subject) logPath() string { return filepath.Join(s.site.Dir, "log") }

// newcomer returns a person who has not written before.
func (s *subject) newcomer() string {
	s.people++
	return s.chat.User(s.people)
}

func (s *subject) await(mark int, chat, text string) sim.Post {
	return s.awaitPost(mark, func(p sim.Post) bool { return p.Chat == chat && strings.Contains(p.Text, text) })
}

func (s *subject) awaitPost(mark int, wanted func(sim.Post) bool) sim.Post {
	ctx, cancel := context.WithTimeout(s.ctx, time.Minute)
	defer cancel()
	return must(s.chat.AwaitAfter(ctx, mark, wanted))
}

// ask times one message from a newcomer, until a reply with the given text.
func (s *subject) ask(text, reply string) time.Duration {
	user, mark, began := s.newcomer(), s.chat.Mark(), time.Now()
	s.chat.Say(sim.Message{From: user, Text: text})
	return s.await(mark, s.chat.DM(user), reply).Time.Sub(began)
}

// converse times turns one after another, slowly enough to meet no rate limit. It also returns the CPU per turn.
func (s *subject) converse(text, reply string) (timings, time.Duration) {
	turn := func(int) time.Duration {
		time.Sleep(80 * time.Millisecond) // a status message and an answer each time must stay under Telegram's 30 sends a second
		return s.ask(text, reply)
	}
	repeat(10, turn)
	before := cpu(s.pid())
	t := repeat(s.turns, turn)
	return t, (cpu(s.pid()) - before) / time.Duration(s.turns)
}

// crowd has n newcomers write at once, and returns the time until all are answered in full.
func (s *subject) crowd(n int) time.Duration {
	mark, began, waiting := s.chat.Mark(), time.Now(), map[string]bool{}
	for range n {
		user := s.newcomer()
		waiting[s.chat.DM(user)] = true
		s.chat.Say(sim.Message{From: user, Text: "hello there"})
	}
	for len(waiting) > 0 {
		post := must(s.chat.AwaitAfter(s.ctx, mark, func(p sim.Post) bool { return strings.Contains(p.Text, "hello there") }))
		delete(waiting, post.Chat)
		mark = post.Seq
	}
	return time.Since(began)
}

// cli times a subcommand.
func (s *subject) cli(args ...string) time.Duration {
	began := time.Now()
	if out, err := s.site.Command(s.ctx, args...).CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v: %v\n%.2000s", args, err, out))
	}
	return time.Since(began)
}

// call sends a request to the control listener. The caller closes the response.
func (s *subject) call(method, path, contentType, body string) *http.Response {
	return s.callWith(controlToken, method, path, contentType, body)
}

func (s *subject) callWith(token, method, path, contentType, body string) *http.Response {
	req := must(http.NewRequestWithContext(s.ctx, method, fmt.Sprintf("http://127.0.0.1:%d%s", s.port, path), strings.NewReader(body)))
	req.Header.Set("Authorization", "Bearer "+token)
	req.Header.Set("Content-Type", contentType)
	resp, err := http.DefaultClient.Do(req)
	check(err)
	if resp.StatusCode >= 400 {
		panic(fmt.Sprintf("%s: %s: %s", path, resp.Status, must(io.ReadAll(resp.Body))))
	}
	return resp
}

func (s *subject) get(path string) string {
	resp := s.call(http.MethodGet, path, "", "")
	defer resp.Body.Close()
	return string(must(io.ReadAll(resp.Body)))
}
