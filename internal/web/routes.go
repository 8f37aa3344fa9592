package web

import (
	"context"
	"net/http"
	"slices"
	"sync"
)

// route is one thing that is served, and who may call it. Its handler finds them with [callerOf].
type route struct {
	pattern string
	allowed role
	handler http.HandlerFunc
}

// Handler returns what a site serves. Streams end with ctx.
func (s *Server) Handler(ctx context.Context, site Site) http.Handler {
	g := &gate{Server: s, site: site}
	routes := sync.OnceValue(func() *http.ServeMux {
		mux := http.NewServeMux()
		for _, route := range g.routes(ctx) {
			mux.Handle(route.pattern, g.guard(route.allowed, route.handler))
		}
		return mux
	})
	return g.screen(func(w http.ResponseWriter, r *http.Request) {
		serve := routes().ServeHTTP
		if _, pattern := routes().Handler(r); pattern == "" && site.Kind != Hooks {
			serve = g.guard(known, serve) // a stranger does not learn what is not served
		}
		serve(w, r)
	})
}

func (g *gate) routes(ctx context.Context) []route {
	a, p := api{g.Server}, pages{g}
	hooks := route{"POST /hooks/{path...}", anyone, g.respond(requestTimeout, a.hook)} // each checks its own token
	if g.site.Kind == Hooks {
		return []route{hooks}
	}
	everywhere := []route{
		{"GET /static/{name}", anyone, serveAsset},
		{"GET /login", anyone, g.respond(requestTimeout, p.loginPage)},
		{"POST /login", anyone, g.respond(requestTimeout, p.login)},

		{"GET /{$}", people, p.home},
		{"POST /logout", people, g.respond(requestTimeout, p.logout)},
		{"GET /events", people, g.respond(streamLife, p.events(ctx))},
		{"GET /approvals", people, p.show(p.approvals)},
		{"GET /approve/{id}", people, p.show(p.request)},
		{"POST /approve/{id}/decide", people, g.json(a.decide)},
	}
	if g.site.Kind == ApprovalPages {
		return everywhere
	}
	return slices.Concat(everywhere, []route{
		{"GET /health", anyone, g.json(a.health)},
		{"GET /live", anyone, g.json(a.live)},
		{"GET /ready", anyone, g.respond(requestTimeout, a.ready)},
		hooks,

		{"GET /chat", operator, p.show(p.chat)},
		{"POST /chat", operator, g.json(p.post)},
		{"POST /chat/press/{id}", operator, g.json(p.press)},
		{"GET /chat/files/{id}", operator, g.respond(requestTimeout, p.file)},
		{"GET /running", people, p.show(p.runningPage)},
		{"POST /running/{id}/stop", people, g.json(a.stopJob)},
		{"GET /usage", operator, p.show(p.usage)},
		{"GET /channels", operator, p.show(p.channels)},
		{"GET /servers", operator, p.show(p.servers(ctx))},
		{"GET /audit", people, p.show(p.audit)},
		{"GET /grants", people, p.show(p.grants)},
		{"POST /grants/{id}/revoke", people, g.json(p.revokeGrant)},
		{"GET /schedules", people, p.show(p.schedules)},

		{"GET /api/status", readers, g.json(a.status)},
		{"GET /info", readers, g.json(a.status)},
		{"GET /metrics", readers | metricsToken, g.respond(requestTimeout, a.metrics)},
		{"GET /api/usage", readers, g.json(a.usage)},
		{"GET /api/channels", readers, g.json(a.channels)},
		{"POST /api/channels/{name}/{action}", operator, g.json(a.steer)},
		{"GET /api/servers", operator, g.json(a.servers(ctx))},

		{"GET /api/approval/pending", readers, g.json(a.pending)},
		{"POST /api/approval/resolve", operator, g.json(a.resolve)},
		{"GET /api/approval/allow-list", operator, g.json(a.grants)},
		{"POST /api/approval/allow-list", operator, g.json(a.refuseGrant)},
		{"DELETE /api/approval/allow-list", operator, g.json(a.revokeGrants)},

		{"GET /api/jobs", operator, g.json(a.jobs)},
		{"GET /api/jobs/{id}", operator, g.json(a.tail)},
		{"POST /api/jobs/{id}/stop", operator, g.json(a.stopJob)},

		{"GET /api/pairing/pending", operator, g.json(a.pairings)},
		{"POST /api/pairing/approve", operator, g.json(a.pair)},
		{"POST /api/pairing/revoke", operator, g.json(a.unpair)},

		{"GET /api/audit", readers, g.json(a.auditList)},
		{"GET /api/audit/verify", readers, g.respond(longTimeout, asJSON(a.auditVerify))},
		{"GET /api/audit/export", readers, g.respond(longTimeout, a.auditExport)},
		{"POST /api/audit/prune", operator, g.respond(longTimeout, asJSON(a.auditPrune))},

		// These hand out more than a login holds.
		{"GET /api/backup", controlToken, g.respond(longTimeout, a.backup)},
		{"POST /api/console/link", controlToken, g.json(a.loginLink)},
		{"GET /api/tokens", controlToken, g.json(a.tokens)},
		{"POST /api/tokens", controlToken, g.json(a.createToken)},
		{"DELETE /api/tokens/{name}", controlToken, g.json(a.revokeToken)},
	})
}
