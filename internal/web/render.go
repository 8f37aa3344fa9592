package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"time"

	"gateway/channels"
)

//go:embed templates static
var files embed.FS

// templates are parsed at the first visit, which keeps them out of the daemon's start.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"asset":   assetURL,
		"visible": channels.Visible,
		"join":    strings.Join,
		"utc":     func(t time.Time) string { return t.UTC().Format(timeLayout) },
		"iso":     func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
	}).ParseFS(files, "templates/*.html"))
})

// assetURL changes with the file, so that browsers may keep it for good.
func assetURL(name string) (string, error) {
	data, err := fs.ReadFile(files, "static/"+name)
	return fmt.Sprintf("/static/%s?v=%.6x", name, sha256.Sum256(data)), err
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	http.ServeFileFS(w, r, files, "static/"+r.PathValue("name"))
}

// pages holds the routes that answer browsers.
type pages struct{ *gate }

// view is a page: the template of that name, filled with Body.
type view struct {
	Name, Title string
	Body        any
}

// frame is a view with what surrounds it.
type frame struct {
	view
	LoggedIn bool
	Whole    bool // the site has more than the approval pages
	Pending  int
	Now      int64 // in Unix milliseconds, since the browser's clock may be off
}

// show serves the view that build returns, or a page that says why not.
func (p pages) show(build func(*http.Request) (view, error)) http.HandlerFunc {
	return p.respond(requestTimeout, func(w http.ResponseWriter, r *http.Request) error {
		status := http.StatusOK
		v, err := build(r)
		if err != nil {
			problem := p.explain(r, err)
			status, v = problem.Status, view{"problem", http.StatusText(problem.Status), problem.Message}
		}
		backlog, _ := p.Store.Read(r.Context()).Backlog() // the count is an ornament
		return render(w, status, frame{v, true, p.site.Kind != ApprovalPages, backlog.Pending, time.Now().UnixMilli()})
	})
}

func render(w http.ResponseWriter, status int, f frame) error {
	var page bytes.Buffer
	if err := templates().ExecuteTemplate(&page, f.Name, f); err != nil {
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
	if _, err := p.chatFor(r); err == nil && len(p.Daemon.Config().Channels) == 1 {
		target = "/chat"
	}
	http.Redirect(w, r, target, http.StatusSeeOther)
}
