package proxy

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/url"
	"sync"

	"gateway/shell/egress"
)

const (
	maxPassword = 64
	// maxHeld is how many of one command's connections may wait for a person. Further ones are refused.
	maxHeld = 256
)

// Supervisor is the daemon's end of one proxy. It is safe for concurrent use.
type Supervisor struct {
	address  string
	fallback egress.Policy
	commands sync.Map // by password, a *Pass
}

// NewSupervisor returns one for the proxy at the given host:port. The fallback is for connections
// that belong to no running command, such as those of a detached process. Nobody is asked about them.
func NewSupervisor(address string, fallback egress.Policy) *Supervisor {
	return &Supervisor{address: address, fallback: fallback}
}

// Pass is one command's way through the proxy.
type Pass struct {
	egress.Tally
	Env []string // the variables that the command needs, as NAME=value

	policy egress.Policy
	ask    egress.AskFunc
	life   context.Context
	held   chan struct{}
}

// Admit returns a pass, which holds until end is called or ctx ends. ask may be nil.
func (s *Supervisor) Admit(ctx context.Context, policy egress.Policy, ask egress.AskFunc) (pass *Pass, end func()) {
	password := rand.Text()
	life, cancel := context.WithCancel(ctx)
	pass = &Pass{policy: policy, ask: ask, life: life, held: make(chan struct{}, maxHeld)}
	address := (&url.URL{Scheme: "http", User: url.UserPassword("gateway", password), Host: s.address}).String()
	for _, name := range []string{"http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"} {
		pass.Env = append(pass.Env, name+"="+address)
	}
	pass.Env = append(pass.Env, "no_proxy=localhost,127.0.0.1", "NO_PROXY=localhost,127.0.0.1",
		"GIT_HTTP_PROXY_AUTHMETHOD=basic") // or git would first try without the password
	s.commands.Store(password, pass)
	return pass, func() {
		s.commands.Delete(password)
		cancel()
	}
}

// Serve answers the proxy until its output ends.
func (s *Supervisor) Serve(fromProxy io.Reader, toProxy io.Writer) {
	var (
		asking  sync.WaitGroup
		writing sync.Mutex
	)
	defer asking.Wait()
	send := func(r reply) {
		writing.Lock()
		defer writing.Unlock()
		_ = json.NewEncoder(toProxy).Encode(r) // if the proxy has gone, the reading ends too
	}
	for lines := bufio.NewScanner(fromProxy); lines.Scan(); {
		var m message
		if json.Unmarshal(lines.Bytes(), &m) != nil {
			return
		}
		pass := s.pass(m.Password)
		if m.Question == nil || !pass.hold() {
			send(pass.note(m))
			continue
		}
		asking.Go(func() {
			allowed := pass.ask(pass.life, *m.Question)
			<-pass.held
			send(reply{ID: m.ID, Allowed: allowed})
		})
	}
}

func (s *Supervisor) pass(password string) *Pass {
	if pass, ok := s.commands.Load(password); ok {
		return pass.(*Pass)
	}
	return &Pass{policy: s.fallback}
}

// hold reports whether there is someone to ask, and room for one more connection to wait.
func (p *Pass) hold() bool {
	if p.ask == nil {
		return false
	}
	select {
	case p.held <- struct{}{}:
		return true
	default:
		return false
	}
}

// note answers a message for which nobody is asked.
func (p *Pass) note(m message) reply {
	switch {
	case m.Reached != "":
		p.Reach(m.Reached)
	case m.Refused != "":
		p.Refuse(m.Refused)
	case m.Question == nil:
		return reply{ID: m.ID, Policy: p.policy}
	}
	return reply{ID: m.ID}
}
