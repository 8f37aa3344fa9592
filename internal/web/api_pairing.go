package web

import (
	"errors"
	"net/http"
	"time"

	"gateway/approval"
	"gateway/channels"
	"gateway/internal/broker"
	"gateway/internal/inbox"
	"gateway/internal/outbox"
	"gateway/internal/store"
	"gateway/routing"
)

// Pairing is a person who was let in by code, or waits to be.
type Pairing struct {
	Channel string    `json:"channel"`
	User    string    `json:"user_id"`
	Name    string    `json:"name"`
	Code    string    `json:"code,omitempty"` // empty once approved
	Owner   bool      `json:"owner"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"` // of the code
	// Request is set in the answer that makes a channel's first owner.
	Request *OwnersRequest `json:"request,omitempty"`
}

// OwnersRequest is what a channel's first owner had asked for when they were given their code.
type OwnersRequest struct {
	ID       string `json:"request_id"`
	Command  string `json:"command"`
	Approved bool   `json:"approved"` // just now; if not, it was no longer pending
}

func pairingOf(p routing.Pairing, expires time.Time) Pairing {
	return Pairing{Channel: p.Channel, User: p.User, Name: p.Name, Code: p.Code, Owner: p.Owner, Created: p.Created, Expires: expires}
}

// Who names the person.
func (p Pairing) Who() string {
	return approval.Person{ID: p.User, Name: p.Name}.String()
}

// Pairings are those who hold a live code, and those who are in.
type Pairings struct {
	Pending []Pairing `json:"pending"`
	Paired  []Pairing `json:"paired"`
}

func (a api) pairings(r *http.Request) (any, error) {
	now, read := time.Now(), a.Store.Read(r.Context())
	all, err := read.Pairings("")
	claims, claimsErr := read.Claims(now)
	list := Pairings{[]Pairing{}, []Pairing{}}
	for _, p := range all {
		if expires := p.Created.Add(routing.CodeLife); p.Code == "" {
			list.Paired = append(list.Paired, pairingOf(p, time.Time{}))
		} else if now.Before(expires) {
			list.Pending = append(list.Pending, pairingOf(p, expires))
		}
	}
	for _, c := range claims {
		list.Pending = append(list.Pending, pairingOf(c.Pairing, c.Expires))
	}
	return list, errors.Join(err, claimsErr)
}

type pairBody struct {
	Code    string `json:"code"`
	Owner   bool   `json:"owner"`
	Channel string `json:"channel,omitempty"` // if set, the code must be this channel's
}

func (a api) pair(r *http.Request) (any, error) {
	body, err := decode[pairBody](r)
	if err != nil {
		return nil, err
	}
	var paired Pairing
	err = a.Store.Write(r.Context(), func(tx *store.Tx) (err error) {
		if paired, err = a.redeem(tx, body); err != nil {
			return err
		}
		return a.Outbox.Say(tx, outbox.Recipient{Channel: paired.Channel, Address: channels.Address{Chat: paired.User}, Direct: true}, welcome(paired))
	})
	switch {
	case errors.Is(err, inbox.ErrNoCode):
		err = failure(http.StatusNotFound, "%v", err)
	case errors.Is(err, broker.ErrNotAsOwner), errors.Is(err, broker.ErrHasOperator):
		err = failure(http.StatusConflict, "%v", err)
	}
	return paired, err
}

// redeem takes either kind of code: that of a channel's first owner, or a stranger's.
func (a api) redeem(tx *store.Tx, body pairBody) (Pairing, error) {
	claimed, err := a.Broker.Claim(tx, body.Channel, body.Code, body.Owner, time.Now())
	if errors.Is(err, broker.ErrNoClaim) {
		p, err := inbox.Pair(tx, a.Daemon.Config(), body.Channel, body.Code, body.Owner, time.Now())
		return pairingOf(p, time.Time{}), err
	}
	owner := pairingOf(claimed.Owner, time.Time{})
	if r := claimed.Request; r.ID != "" {
		owner.Request = &OwnersRequest{ID: r.ID, Command: r.Subject(), Approved: claimed.Approved}
	}
	return owner, err
}

func welcome(p Pairing) string {
	text := "You are in"
	if p.Owner {
		text += ", as the owner"
	}
	if p.Request != nil && p.Request.Approved {
		return text + ", and your request is approved."
	}
	return text + ". Send your message again, or `!help` to see what I can do."
}

type unpairBody struct {
	Channel string `json:"channel"`
	User    string `json:"user_id"`
}

func (a api) unpair(r *http.Request) (any, error) {
	body, err := decode[unpairBody](r)
	if err != nil {
		return nil, err
	}
	var removed routing.Pairing
	err = a.Store.Write(r.Context(), func(tx *store.Tx) (err error) {
		removed, err = inbox.Unpair(tx, body.Channel, body.User)
		return err
	})
	if errors.Is(err, store.ErrNotFound) {
		err = failure(http.StatusNotFound, "user %.100q is not paired with channel %.100q; `gateway pair list` shows who is", body.User, body.Channel)
	}
	a.ReviewLogins(r.Context())
	return pairingOf(removed, time.Time{}), err
}
