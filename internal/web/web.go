// Package web is the daemon's HTTP side: the control API, the console's pages,
// and the client through which the command line reaches them.
//
// Start at [Server.Handler], whose routes are listed in routes.go, and at
// [Dial]. Each route names who may call it, and shows a person only what is
// theirs. Package broker decides; this one only carries the decision there.
package web

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"

	"go.uber.org/zap"

	"gateway/approval"
	"gateway/channels"
	"gateway/config"
	"gateway/config/secret"
	"gateway/internal/broker"
	"gateway/internal/ops/servers"
	"gateway/internal/outbox"
	"gateway/internal/store"
)

const (
	maxBody        = 4 << 20
	requestTimeout = 30 * time.Second
	// longTimeout is for what reads the whole database.
	longTimeout = time.Hour
)

// Daemon is what the supervisor shows of itself, and lets be changed.
type Daemon interface {
	// Config returns the config in force.
	Config() *config.Config
	// Status never fails: what cannot be read is listed in it as a problem.
	Status(ctx context.Context) Status
	// Identify says who a person is on a channel right now. On one that is gone, they are a stranger.
	Identify(ctx context.Context, channel string, who approval.Person) (approval.Policy, approval.Person, error)
	// LastReload returns nil before the first.
	LastReload() *Reload
	Draining() bool
	Pause(channel string) error
	Reconnect(channel string) error
	// Chat returns nil if the console has no channel.
	Chat() *Chat
	// ConsoleURL returns where a browser on this machine finds the pages, or "".
	ConsoleURL() string
}

// Server answers for one daemon, on any number of listeners.
type Server struct {
	Daemon  Daemon
	Store   *store.Store
	Broker  *broker.Broker
	Outbox  *outbox.Outbox
	Events  Events
	Servers *servers.Watch
	Mask    *secret.Masker
	Log     *zap.Logger
	Started time.Time
	// LocalToken is the one in the state folder. It always opens the socket,
	// and opens the rest unless the config names another.
	LocalToken secret.Value

	guesses  guesses
	scrapers sync.Map // the digests of the metrics tokens that were good at their last use

	hookTraffic hookTraffics
}

// Site is one listener, as far as the handler must know it.
type Site struct {
	Kind     SiteKind
	Host     string // as the config names it
	Loopback bool
}

// SiteKind says what a listener serves, and to whom.
type SiteKind int

// The kinds of listener.
const (
	Control       SiteKind = iota // everything, over TCP
	Socket                        // everything, in the state folder
	ApprovalPages                 // the login and approval pages alone
	Hooks                         // hooks alone
)

// Serve answers on l until ctx ends, and closes it.
func (s *Server) Serve(ctx context.Context, l net.Listener, site Site) {
	// Requests get a moment to finish, so that a decision that was applied is also reported.
	const grace = 2 * time.Second
	server := &http.Server{
		Handler:           s.Handler(ctx, site),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       requestTimeout,
		WriteTimeout:      2 * requestTimeout,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          zap.NewStdLog(s.Log),
	}
	channels.BoundConnections(server, s.Log.With(zap.Stringer("address", l.Addr())))
	var wg sync.WaitGroup
	wg.Go(func() {
		if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
			s.Log.Error("a listener has failed", zap.Stringer("address", l.Addr()), zap.Error(err))
		}
	})
	<-ctx.Done()
	finishing, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	_ = server.Shutdown(finishing) // Close cuts off whatever is left
	server.Close()
	wg.Wait()
}
