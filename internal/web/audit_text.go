package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"gateway/approval"
	"gateway/channels"
	"gateway/config"
	"gateway/internal/broker"
	"gateway/internal/store"
)

// Gist says in a few words what an audit entry is about. It holds users' text.
func Gist(e store.AuditEntry) string {
	var d struct {
		broker.Record
		User, Name, Error string
		Owner             bool
		Removed           int64
		Changes           []config.Change
	}
	if json.Unmarshal(e.Detail, &d) != nil {
		return string(e.Detail)
	}
	switch {
	case d.Command != "" && cmp.Or(d.Ending, d.Reason) != "":
		return fmt.Sprintf("%s → %s", d.Command, cmp.Or(d.Ending, d.Reason))
	case d.Command != "":
		return d.Command
	case e.Kind == "fetched":
		return strings.Join(slices.Concat(d.Reached, d.Refused), ", ")
	case d.Owner:
		return Pairing{User: d.User, Name: d.Name}.Who() + ", the owner"
	case d.User != "":
		return Pairing{User: d.User, Name: d.Name}.Who()
	case e.Kind == "reload" && d.Error != "":
		return "failed: " + d.Error
	case e.Kind == "reload" && len(d.Changes) > 0:
		return "applied: " + channels.Cut(describeChanges(d.Changes, "; "), 300)
	case e.Kind == "reload":
		return "applied"
	case e.Kind == "pruned":
		return fmt.Sprintf("entries removed: %d", d.Removed)
	}
	var parts []string
	for _, field := range detailFields(e.Detail) {
		parts = append(parts, field.Label+" "+field.Value)
	}
	return strings.Join(parts, ", ")
}

// whoDecided says who asked, and who answered.
func whoDecided(r broker.Record) string {
	switch {
	case r.DeniedBy != "":
		return r.Requester + " · denied by " + r.DeniedBy
	case len(r.ApprovedBy) > 0:
		return r.Requester + " · approved by " + strings.Join(r.ApprovedBy, ", ")
	}
	return r.Requester
}

// actorOf returns who made an entry, by name if the entry has that.
func actorOf(e store.AuditEntry) string {
	if e.Actor == string(approval.ViaControl) {
		return "the operator"
	}
	var d struct {
		broker.Record
		User, Name string
		UserName   string          `json:"user_name"` // a grant's
		Approver   approval.Person // likewise
	}
	_ = json.Unmarshal(e.Detail, &d) // what does not fit names nobody
	user := approval.Person{ID: d.User, Name: cmp.Or(d.Name, d.UserName)}
	for _, name := range append([]string{d.Requester, d.DeniedBy, d.Approver.String(), user.String()}, d.ApprovedBy...) {
		if strings.HasSuffix(name, " ("+e.Actor+")") {
			return name
		}
	}
	return e.Actor
}

// detailFields lists the fields of an entry's detail, in the order in which they were recorded.
func detailFields(detail json.RawMessage) (fields []channels.Field) {
	decoder := json.NewDecoder(bytes.NewReader(detail))
	for _, err := decoder.Token(); err == nil && decoder.More(); {
		var name json.Token
		var value json.RawMessage
		if name, err = decoder.Token(); err == nil {
			err = decoder.Decode(&value)
		}
		text := plain(value)
		var results []approval.ServerResult
		if name == "results" && json.Unmarshal(value, &results) == nil {
			text = describeResults(results)
		}
		var changes []config.Change
		if name == "changes" && json.Unmarshal(value, &changes) == nil {
			text = describeChanges(changes, "\n")
		}
		fields = append(fields, channels.Field{Label: strings.ReplaceAll(fmt.Sprint(name), "_", " "), Value: channels.Visible(text)})
	}
	return fields
}

func describeChanges(changes []config.Change, separator string) string {
	lines := make([]string, len(changes))
	for i, change := range changes {
		lines[i] = change.String()
	}
	return strings.Join(lines, separator)
}

// plain writes a string, a list of them or a person without its JSON.
func plain(value json.RawMessage) string {
	list := make([]string, 1)
	if json.Unmarshal(value, &list[0]) == nil || json.Unmarshal(value, &list) == nil {
		return strings.Join(list, ", ")
	}
	if who := (approval.Person{}); json.Unmarshal(value, &who) == nil && who.Via != "" {
		return who.String()
	}
	return string(value)
}

func describeResults(results []approval.ServerResult) string {
	lines := make([]string, len(results))
	for i, r := range results {
		lines[i] = r.Server + ": " + r.Ending
	}
	return strings.Join(lines, "\n")
}
