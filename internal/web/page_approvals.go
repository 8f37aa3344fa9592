package web

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"gateway/approval"
	"gateway/channels"
	"gateway/internal/store"
	"gateway/shell"
)

const (
	pendingPerPage = 50
	settledPerPage = 25
)

// cardView is a card, with where its buttons lead.
type cardView struct {
	channels.Card
	Action   string
	Reasons  bool // a denial there can give one
	Deadline time.Time
	Warn     bool
}

// requestView is a request at any point in its life.
type requestView struct {
	Card          cardView
	Created       time.Time
	Requester     string
	Headline      string // the command, cut to a line
	Outcome, Tone string
	Why           string
	Result        *store.Result
}

func viewRequest(r *store.Request) requestView {
	card := cardView{Card: approval.Card(r), Action: "/approve/" + r.ID + "/decide", Reasons: true, Warn: r.Action.Mode == string(shell.Unconfined)}
	if r.State == store.Pending {
		card.Deadline = r.Deadline
	}
	v := requestView{
		Card: card, Created: r.Created, Requester: approval.Requester(r.Origin), Why: r.Why, Result: r.Result,
		Headline: strings.ReplaceAll(channels.Cut(card.Command, 200), "\n", " ↵ "),
	}
	if r.Reason != "" {
		v.Why = r.Reason
	}
	if r.Result != nil {
		r.Result.Took = r.Result.Took.Round(time.Millisecond)
	}
	v.Outcome, v.Tone = outcome(r)
	return v
}

func outcome(r *store.Request) (label, tone string) {
	switch {
	case r.State == store.Approved, r.State == store.Started:
		return "running", "busy"
	case r.State == store.Denied:
		return "denied", "bad"
	case r.State == store.Unknown:
		return "outcome unknown", "warn"
	case r.Result == nil:
		return strings.ReplaceAll(string(r.State), "_", " "), ""
	case r.Result.ExitCode < 0:
		return "stopped", "warn"
	case r.Action.Script == "" && r.Result.ExitCode == 0:
		return "done", "good"
	case r.Action.Script == "":
		return "failed", "warn"
	case r.Result.ExitCode == 0:
		return "exit 0", "good"
	}
	return fmt.Sprint("exit ", r.Result.ExitCode), "warn"
}

type approvalsView struct {
	Pending, Settled []requestView
	More, Next       int    // how many wait beyond this page, and where they start
	Older            string // the request below which the history goes on
}

func (p pages) approvals(r *http.Request) (view, error) {
	read := p.Store.Read(r.Context())
	backlog, err := read.Backlog()
	if err != nil {
		return view{}, err
	}
	from, _ := strconv.Atoi(r.URL.Query().Get("from"))
	if from < 0 || from >= backlog.Pending {
		from = 0
	}
	body := approvalsView{Next: from + pendingPerPage, More: max(backlog.Pending-from-pendingPerPage, 0)}
	for request, err := range read.EachPending(from, pendingPerPage) {
		if err != nil {
			return view{}, err
		}
		body.Pending = append(body.Pending, viewRequest(&request))
	}
	settled, err := read.SettledRequests(r.URL.Query().Get("before"), settledPerPage+1)
	if len(settled) > settledPerPage {
		settled, body.Older = settled[:settledPerPage], settled[settledPerPage-1].ID
	}
	for _, request := range settled {
		body.Settled = append(body.Settled, viewRequest(&request))
	}
	return view{"approvals", "Approvals", body}, err
}

func (p pages) request(r *http.Request) (view, error) {
	request, err := p.Store.Read(r.Context()).Request(r.PathValue("id"))
	if errors.Is(err, store.ErrNotFound) {
		return view{}, approval.ErrNoRequest
	}
	return view{"request", "Request " + request.ID, viewRequest(&request)}, err
}
