package web

import (
	"errors"
	"net/http"
	"net/url"
	"strings"

	"gateway/approval"
	"gateway/internal/store"
)

// askLogin answers a browser that was refused with the login form.
func askLogin(w http.ResponseWriter, refusal *Error, next string) error {
	problem := ""
	if refusal != errNoToken {
		problem = refusal.Message
	}
	return render(w, refusal.Status, frame{view: loginView(next, problem)})
}

// loginPage shows the form, or takes the code of a login link.
func (p pages) loginPage(w http.ResponseWriter, r *http.Request) error {
	code, next := r.URL.Query().Get("code"), r.URL.Query().Get("next")
	if code == "" || r.Method == http.MethodHead {
		return render(w, http.StatusOK, frame{view: loginView(next, "")})
	}
	err := p.spend(r.Context(), forLink, code)
	switch {
	case err == nil:
		return p.admit(w, r, next)
	case p.checkSession(r) == nil:
		http.Redirect(w, r, localPath(next), http.StatusSeeOther)
		return nil
	case errors.Is(err, store.ErrNotFound):
		return askLogin(w, failure(http.StatusForbidden, "that link has been used, or is over %s old", approval.Duration(LinkLife)), next)
	}
	return errCannotCheck
}

func (p pages) login(w http.ResponseWriter, r *http.Request) error {
	r.Body = http.MaxBytesReader(w, r.Body, 16<<10) // anyone may post here
	next := r.PostFormValue("next")
	if err := p.checkToken(r, strings.TrimSpace(r.PostFormValue("token"))); err != nil {
		return askLogin(w, p.explain(r, err), next)
	}
	return p.admit(w, r, next)
}

// admit starts a session. Its key goes in the fragment, which no server is sent.
func (p pages) admit(w http.ResponseWriter, r *http.Request, next string) error {
	session, err := p.issue(r.Context(), forSession, sessionLife)
	if err != nil {
		return err
	}
	setSession(w, r, session, int(sessionLife.Seconds()))
	http.Redirect(w, r, localPath(next)+"#key="+p.digest(forKey, session), http.StatusSeeOther)
	return nil
}

func (p pages) logout(w http.ResponseWriter, r *http.Request) error {
	if cookie, err := r.Cookie(cookieName(r)); err == nil {
		if err := p.spend(r.Context(), forSession, cookie.Value); err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	setSession(w, r, "", -1)
	return writeJSON(w, http.StatusOK, struct{}{})
}

// setSession is Lax so that a link from chat opens its request; no GET changes anything.
func setSession(w http.ResponseWriter, r *http.Request, session string, seconds int) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName(r), Value: session, Path: "/", MaxAge: seconds,
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: r.Header.Get("X-Forwarded-Proto") == "https",
	})
}

// localPath keeps a login from leading, with its key, to another site.
func localPath(next string) string {
	u, err := url.Parse(next)
	if err != nil || !strings.HasPrefix(u.Path, "/") || strings.HasPrefix(u.Path, "//") {
		return "/"
	}
	return (&url.URL{Path: u.Path, RawQuery: u.Query().Encode()}).String()
}
