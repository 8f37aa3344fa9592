package web

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"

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
	Headline string
	Facts    []channels.Field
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
		body.Entries = append(body.Entries, entryView{e, channels.Cut(Gist(e), 200), facts(e.Detail)})
	}
	return view{"audit", "Audit", body}, err
}

// facts lists the fields of an entry's detail, in the order in which they were recorded.
func facts(detail json.RawMessage) (fields []channels.Field) {
	decoder := json.NewDecoder(bytes.NewReader(detail))
	for _, err := decoder.Token(); err == nil && decoder.More(); {
		var name json.Token
		var value json.RawMessage
		if name, err = decoder.Token(); err == nil {
			err = decoder.Decode(&value)
		}
		fields = append(fields, channels.Field{Label: strings.ReplaceAll(fmt.Sprint(name), "_", " "), Value: channels.Visible(plain(value))})
	}
	return fields
}

// plain writes a string, or a list of them, without its JSON.
func plain(value json.RawMessage) string {
	list := make([]string, 1)
	if json.Unmarshal(value, &list[0]) == nil || json.Unmarshal(value, &list) == nil {
		return strings.Join(list, ", ")
	}
	return string(value)
}
