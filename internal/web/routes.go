package web

import (
	"context"
	"net/http"
	"sync"
)

// Handler returns what a site serves. Streams end with ctx.
func (s *Server) Handler(ctx context.Context, site Site) http.Handler {
	g := &gate{Server: s, site: site}
	routes := sync.OnceValue(func() http.Handler { return g.routes(ctx) })
	return g.screen(func(w http.ResponseWriter, r *http.Request) { routes().ServeHTTP(w, r) })
}

func (g *gate) routes(ctx context.Context) http.Handler {
	open, guarded := http.NewServeMux(), http.NewServeMux()
	open.Handle("/", g.guard(guarded))
	a, p := api{g.Server}, pages{g}

	open.HandleFunc("GET /static/{name}", serveAsset)
	open.Handle("GET /login", g.respond(requestTimeout, p.loginPage))
	open.Handle("POST /login", g.respond(requestTimeout, p.login))

	guarded.HandleFunc("GET /{$}", p.home)
	guarded.Handle("POST /logout", g.respond(requestTimeout, p.logout))
	guarded.Handle("GET /events", g.respond(streamLife, p.events(ctx)))
	guarded.Handle("GET /approvals", p.show(p.approvals))
	guarded.Handle("GET /approve/{id}", p.show(p.request))
	guarded.Handle("POST /approve/{id}/decide", g.json(a.decide))
	if g.site.Kind == ApprovalPages {
		return open
	}

	open.Handle("GET /health", g.json(a.health))
	open.Handle("GET /live", g.json(a.live))
	open.Handle("GET /ready", g.respond(requestTimeout, a.ready))

	guarded.Handle("GET /chat", p.show(p.chat))
	guarded.Handle("POST /chat", g.json(p.post))
	guarded.Handle("POST /chat/press/{id}", g.json(p.press))
	guarded.Handle("GET /chat/files/{id}", g.respond(requestTimeout, p.file))
	guarded.Handle("GET /channels", p.show(p.channels))
	guarded.Handle("GET /audit", p.show(p.audit))

	guarded.Handle("GET /api/status", g.json(a.status))
	guarded.Handle("GET /info", g.json(a.status))
	guarded.Handle("GET /metrics", g.respond(requestTimeout, a.metrics))
	guarded.Handle("GET /api/channels", g.json(a.channels))
	guarded.Handle("POST /api/channels/{name}/{action}", g.json(a.steer))

	guarded.Handle("GET /api/approval/pending", g.respond(requestTimeout, a.pending))
	guarded.Handle("POST /api/approval/resolve", g.json(a.resolve))
	guarded.Handle("GET /api/approval/allow-list", g.json(a.grants))
	guarded.Handle("POST /api/approval/allow-list", g.json(a.refuseGrant))
	guarded.Handle("DELETE /api/approval/allow-list", g.json(a.revokeGrants))

	guarded.Handle("GET /api/pairing/pending", g.json(a.pairings))
	guarded.Handle("POST /api/pairing/approve", g.json(a.pair))
	guarded.Handle("POST /api/pairing/revoke", g.json(a.unpair))

	guarded.Handle("GET /api/audit", g.json(a.auditList))
	guarded.Handle("GET /api/audit/verify", g.respond(longTimeout, asJSON(a.auditVerify)))
	guarded.Handle("GET /api/audit/export", g.respond(longTimeout, a.auditExport))
	guarded.Handle("POST /api/audit/prune", g.respond(longTimeout, asJSON(a.auditPrune)))

	guarded.Handle("GET /api/backup", tokenOnly(g.respond(longTimeout, a.backup)))
	guarded.Handle("POST /api/console/link", tokenOnly(g.json(a.loginLink)))
	return open
}
