package web

import (
	"cmp"
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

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

var errOldLink = failure(http.StatusForbidden, "that link has been used, or is over %s old", approval.Duration(store.LinkLife))

// loginPage shows the form, or takes the code of a login link. A link that was sent in chat
// is only spent by a press on its page, since platforms and scanners fetch what they carry.
func (p pages) loginPage(w http.ResponseWriter, r *http.Request) error {
	code, next := r.URL.Query().Get("code"), r.URL.Query().Get("next")
	if code == "" || r.Method == http.MethodHead {
		return render(w, http.StatusOK, frame{view: loginView(next, "")})
	}
	holder, err := p.Store.Read(r.Context()).Login(store.Digest(code), time.Now())
	if err == nil {
		return render(w, http.StatusOK, frame{view: confirmLoginView(personOf(holder), holder.Channel, code)})
	}
	return p.followLink(w, r, p.digest(forLink, code), next)
}

// login takes the control token, or the code of a person's link.
func (p pages) login(w http.ResponseWriter, r *http.Request) error {
	r.Body = http.MaxBytesReader(w, r.Body, 16<<10) // anyone may post here
	next := r.PostFormValue("next")
	if code := r.PostFormValue("code"); code != "" {
		return p.followLink(w, r, store.Digest(code), next)
	}
	c, err := p.checkToken(r, strings.TrimSpace(r.PostFormValue("token")))
	if err == nil && !c.is(controlToken) {
		err = failure(http.StatusForbidden, "that token only reads the API, and cannot log in")
	}
	if err != nil {
		return askLogin(w, p.explain(r, err), next)
	}
	return p.admit(w, r, operatorHolder, "", next)
}

// followLink logs in the holder of the link that has a digest.
func (p pages) followLink(w http.ResponseWriter, r *http.Request, link, next string) error {
	holder, err := p.Store.Read(r.Context()).Login(link, time.Now())
	if err == nil {
		if _, err := p.standing(r.Context(), holder); err != nil {
			return askLogin(w, p.explain(r, err), next)
		}
		err = p.admit(w, r, holder, link, next)
	}
	switch {
	case err == nil:
		return nil
	case !errors.Is(err, store.ErrNotFound):
		return errCannotCheck
	}
	if _, err := p.checkSession(r); err != nil {
		return askLogin(w, errOldLink, next)
	}
	http.Redirect(w, r, localPath(next), http.StatusSeeOther) // they have opened it again
	return nil
}

// admit starts a session, and spends the link if there is one. The key goes in the fragment, which no server is sent.
func (p pages) admit(w http.ResponseWriter, r *http.Request, holder store.Holder, link, next string) error {
	session, now := rand.Text(), time.Now()
	err := p.Store.Write(r.Context(), func(tx *store.Tx) error {
		record := loginRecord{With: "token", From: r.RemoteAddr}
		if link != "" {
			record.With = "link"
			if _, err := tx.TakeLogin(link, now); err != nil {
				return err
			}
		}
		return cmp.Or(tx.AddLogin(p.digest(forSession, session), holder, now, now.Add(sessionLife)), recordLogin(tx, "login", holder, record))
	})
	if err != nil {
		return err
	}
	p.setSession(w, r, session, int(sessionLife.Seconds()))
	http.Redirect(w, r, localPath(next)+"#key="+p.digest(forKey, session), http.StatusSeeOther)
	return nil
}

func (p pages) logout(w http.ResponseWriter, r *http.Request) error {
	if cookie, err := r.Cookie(cookieName(r)); err == nil {
		err := p.Store.Write(r.Context(), func(tx *store.Tx) error {
			holder, err := tx.TakeLogin(p.digest(forSession, cookie.Value), time.Now())
			if err != nil {
				return err
			}
			return recordLogin(tx, "logout", holder, loginRecord{From: r.RemoteAddr})
		})
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	p.setSession(w, r, "", -1)
	return writeJSON(w, http.StatusOK, struct{}{})
}

// setSession is Lax so that a link from chat opens its request.
func (p pages) setSession(w http.ResponseWriter, r *http.Request, session string, seconds int) {
	public := p.publicURL(r)
	http.SetCookie(w, &http.Cookie{
		Name: cookieName(r), Value: session, Path: "/", MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.Header.Get("X-Forwarded-Proto") == "https" || public != nil && public.Scheme == "https",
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
