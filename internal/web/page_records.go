package web

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"

	"gateway/channels"
	"gateway/internal/store"
)

const entriesPerPage = 50

func (p pages) channels(r *http.Request) (view, error) {
	return view{"channels", "Channels", p.Daemon.Status(r.Context())}, nil
}

type auditView struct {
	Query   url.Values
	Kinds   []string
	Entries []entryView
	Older   string // the address of the next page
}

type entryView struct {
	store.AuditEntry
	Headline, Facts string
}

func (p pages) audit(r *http.Request) (view, error) {
	body := auditView{Query: r.URL.Query(), Kinds: []string{
		"requested", "voted", "approved", "denied", "timed_out", "cancelled", "started", "finished", "unknown",
		"granted", "revoked", "paired", "unpaired", "reload", "pruned", "restored",
	}}
	filter, err := auditFilter(body.Query)
	if err != nil {
		return view{}, err
	}
	entries, err := p.Store.Read(r.Context()).AuditList(filter, entriesPerPage+1)
	if len(entries) > entriesPerPage {
		entries = entries[:entriesPerPage]
		next := r.URL.Query()
		next.Set("before", fmt.Sprint(entries[entriesPerPage-1].Seq))
		body.Older = "/audit?" + next.Encode()
	}
	for _, e := range entries {
		body.Entries = append(body.Entries, entryView{e, channels.Cut(Gist(e), 200), readable(e.Detail)})
	}
	return view{"audit", "Audit", body}, err
}

// readable lays JSON out for people, without its escapes for HTML.
func readable(detail json.RawMessage) string {
	var facts any
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if json.Unmarshal(detail, &facts) != nil || encoder.Encode(facts) != nil {
		return string(detail)
	}
	return text.String()
}
