package web

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"gateway/approval"
	"gateway/internal/store"
)

const maxAuditPage = 1000

type auditList struct {
	Entries []store.AuditEntry `json:"entries"`
}

func (a api) auditList(r *http.Request) (any, error) {
	filter, err := auditFilter(r.URL.Query())
	if err != nil {
		return nil, err
	}
	limit, err := strconv.Atoi(cmp.Or(r.URL.Query().Get("limit"), "100"))
	if err != nil || limit < 1 || limit > maxAuditPage {
		return nil, failure(http.StatusBadRequest, "limit must be from 1 to %d; export has every entry", maxAuditPage)
	}
	entries, err := a.Store.Read(r.Context()).AuditList(filter, limit)
	return auditList{entries}, err
}

func auditFilter(query url.Values) (f store.AuditFilter, err error) {
	get := func(name string) string { return strings.TrimSpace(query.Get(name)) }
	f = store.AuditFilter{Kind: get("kind"), Channel: get("channel"), Actor: get("actor"), Request: get("request_id")}
	if f.Before, err = strconv.ParseInt(cmp.Or(get("before"), "0"), 10, 64); err != nil {
		return f, failure(http.StatusBadRequest, "before must be the seq of an entry")
	}
	f.Period, err = auditPeriod(query)
	return f, err
}

// auditPeriod reads since and until. Where until is a date, that day is included.
func auditPeriod(query url.Values) (p store.Period, err error) {
	since, until, now := strings.TrimSpace(query.Get("since")), strings.TrimSpace(query.Get("until")), time.Now()
	if since != "" {
		p.Since, err = parseMoment("since", since, now)
	}
	if err != nil || until == "" {
		return p, err
	}
	if day, notADate := time.Parse(time.DateOnly, until); notADate == nil {
		p.Until = day.AddDate(0, 0, 1)
	} else if p.Until, err = parseMoment("until", until, now); err != nil {
		return p, err
	}
	if !p.Since.Before(p.Until) {
		err = failure(http.StatusBadRequest, "since (%s) must be earlier than until (%s)", since, until)
	}
	return p, err
}

// parseMoment reads a time, a date in UTC, or how long ago something was.
func parseMoment(name, text string, now time.Time) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil {
			return t, nil
		}
	}
	if count, ok := strings.CutSuffix(text, "d"); ok {
		if days, err := strconv.ParseUint(count, 10, 16); err == nil {
			return now.AddDate(0, 0, -int(days)), nil
		}
	}
	if ago, err := time.ParseDuration(text); err == nil && ago >= 0 && text != "0" {
		return now.Add(-ago), nil
	}
	return time.Time{}, failure(http.StatusBadRequest, "%s must be an age like 90d or 12h, a date like 2030-01-31, or an RFC 3339 time; got %.50q", name, text)
}

// Verification says whether the audit chain holds.
type Verification struct {
	OK bool `json:"ok"`
	store.AuditEnds
	BrokenSeq int64  `json:"broken_seq,omitempty"`
	Problem   string `json:"problem,omitempty"`
	// UncheckedSeq is an export's first entry, if the export lacks the hash before it.
	UncheckedSeq int64 `json:"unchecked_seq,omitempty"`
}

func (a api) auditVerify(r *http.Request) (any, error) {
	return verdict(a.Store.Read(r.Context()).VerifyAudit())
}

// VerifyExport checks what [Client.ExportAudit] wrote as JSON lines. It needs no daemon.
func VerifyExport(file io.Reader) (Verification, error) {
	ends, unchecked, err := store.VerifyExport(file)
	v, err := verdict(ends, err)
	v.UncheckedSeq = unchecked
	return v, err
}

func verdict(ends store.AuditEnds, err error) (Verification, error) {
	if broken, ok := errors.AsType[*store.BrokenChainError](err); ok {
		return Verification{AuditEnds: ends, BrokenSeq: broken.Seq, Problem: err.Error()}, nil
	}
	return Verification{OK: true, AuditEnds: ends}, err
}

func (a api) auditExport(w http.ResponseWriter, r *http.Request) error {
	period, err := auditPeriod(r.URL.Query())
	if err != nil {
		return err
	}
	name := strings.ToLower(cmp.Or(r.URL.Query().Get("format"), "jsonl"))
	format, ok := auditFormats[name]
	if !ok {
		return failure(http.StatusBadRequest, "format must be jsonl or csv; got %.50q", name)
	}
	return a.download(w, r, "audit."+name, format.contentType, func(body io.Writer) error {
		return format.write(body, a.Store.Read(r.Context()).ExportAudit(period))
	})
}

type pruneBody struct {
	Before string `json:"before"`
}

// Pruned reports a pruning of the audit log, and is the detail of the entry that records it.
type Pruned struct {
	Removed int64     `json:"removed"`
	Before  time.Time `json:"before"`
}

func (a api) auditPrune(r *http.Request) (any, error) {
	body, err := decode[pruneBody](r)
	if err != nil {
		return nil, err
	}
	var pruned Pruned
	if pruned.Before, err = parseMoment("before", body.Before, time.Now()); err != nil {
		return nil, err
	}
	if pruned.Before.After(time.Now()) {
		return nil, failure(http.StatusBadRequest, "before lies in the future; to remove every entry, say 0s")
	}
	err = a.Store.Write(r.Context(), func(tx *store.Tx) (err error) {
		if pruned.Removed, err = tx.PruneAudit(pruned.Before); err != nil || pruned.Removed == 0 {
			return err
		}
		return tx.Audit(store.AuditEntry{Kind: "pruned", Actor: string(approval.ViaControl)}, pruned)
	})
	return pruned, err
}
