package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"

	"maragu.dev/gomponents"
)

//go:embed static
var files embed.FS

// asset returns an address that changes with the file, so that browsers may keep it for good.
func asset(name string) string {
	data, _ := files.ReadFile("static/" + name) // one that is missing is a 404 in the browser
	return fmt.Sprintf("/static/%s?v=%.6x", name, sha256.Sum256(data))
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	http.ServeFileFS(w, r, files, "static/"+r.PathValue("name"))
}

// pages holds the routes that answer browsers.
type pages struct{ *gate }

// view is a page. Its script and its styles know it by name.
type view struct {
	name, title string
	body        gomponents.Node
}

// frame is a view with what surrounds it.
type frame struct {
	view
	caller  caller // zero on the login pages
	whole   bool   // the site has more than the approval pages
	servers bool   // the config has some
	pending int
	reload  *Reload // the last, if there has been one
}

// show serves the view that build returns, or a page that says why not.
func (p pages) show(build func(*http.Request) (view, error)) http.HandlerFunc {
	return p.respond(requestTimeout, func(w http.ResponseWriter, r *http.Request) error {
		status := http.StatusOK
		v, err := build(r)
		if err != nil {
			problem := p.explain(r, err)
			status, v = problem.Status, problemView(problem)
		}
		c := callerOf(r)
		pending, _ := c.countPending(p.Store.Read(r.Context())) // the page is of use without the count
		return render(w, status, frame{
			view: v, caller: c, whole: p.site.Kind != ApprovalPages, servers: len(p.Daemon.Config().Servers) > 0,
			pending: pending, reload: p.Daemon.LastReload(),
		})
	})
}

func render(w http.ResponseWriter, status int, f frame) error {
	var page bytes.Buffer
	if err := layout(f).Render(&page); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = page.WriteTo(w) // a caller that has left needs no answer
	return nil
}

// home opens the chat on a first run, and otherwise the approvals.
func (p pages) home(w http.ResponseWriter, r *http.Request) {
	target := "/approvals"
	if _, err := p.chatFor(r); err == nil && callerOf(r).is(operator) && len(p.Daemon.Config().Channels) == 1 {
		target = "/chat"
	}
	http.Redirect(w, r, target, http.StatusSeeOther)
}
