package web

import (
	"errors"
	"net/http"
	"time"

	"gateway/approval"
	"gateway/channels"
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
	all, err := a.Store.Read(r.Context()).Pairings("")
	list := Pairings{[]Pairing{}, []Pairing{}}
	for _, p := range all {
		if p.Code == "" {
			list.Paired = append(list.Paired, Pairing(p))
		} else if time.Since(p.Created) < routing.CodeLife {
			list.Pending = append(list.Pending, Pairing(p))
		}
	}
	return list, err
}

type pairOrder struct {
	Code    string `json:"code"`
	Owner   bool   `json:"owner"`
	Channel string `json:"channel,omitempty"` // if set, the code must be this channel's
}

func (a api) pair(r *http.Request) (any, error) {
	order, err := decode[pairOrder](r)
	if err != nil {
		return nil, err
	}
	cfg := a.Daemon.Config()
	var paired routing.Pairing
	err = a.Store.Write(r.Context(), func(tx *store.Tx) (err error) {
		if paired, err = inbox.Pair(tx, cfg, order.Channel, order.Code, order.Owner, time.Now()); err != nil {
			return err
		}
		return a.Outbox.Say(tx, outbox.Recipient{Channel: paired.Channel, Address: channels.Address{Chat: paired.User}, Direct: true}, welcome(paired.Owner))
	})
	if errors.Is(err, inbox.ErrNoCode) {
		err = failure(http.StatusNotFound, "%v", err)
	}
	return Pairing(paired), err
}

func welcome(owner bool) string {
	text := "You are in"
	if owner {
		text += ", as the owner"
	}
	return text + ". Send your message again, or `!help` to see what I can do."
}

type unpairOrder struct {
	Channel string `json:"channel"`
	User    string `json:"user_id"`
}

func (a api) unpair(r *http.Request) (any, error) {
	order, err := decode[unpairOrder](r)
	if err != nil {
		return nil, err
	}
	var removed routing.Pairing
	err = a.Store.Write(r.Context(), func(tx *store.Tx) (err error) {
		removed, err = inbox.Unpair(tx, order.Channel, order.User)
		return err
	})
	if errors.Is(err, store.ErrNotFound) {
		err = failure(http.StatusNotFound, "user %.100q is not paired with channel %.100q; `gateway pair list` shows who is", order.User, order.Channel)
	}
	return Pairing(removed), err
}
