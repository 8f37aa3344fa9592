package web

import (
	"context"
	"net/http"

	"gateway/approval"
)

// role is a kind of caller. Roles are bits, so that a route can name several.
type role uint8

const (
	nobody        role = 1 << iota // has shown nothing
	metricsToken                   // may scrape /metrics
	readingToken                   // may read status, pending requests and the audit log
	person                         // of one channel, logged in as themselves
	operatorLogin                  // a browser that was let in with the control token
	controlToken

	operator = operatorLogin | controlToken
	people   = operator | person
	readers  = operator | readingToken
	known    = people | readingToken | metricsToken
	anyone   = known | nobody
)

// caller is whoever made an HTTP request, as they are at that moment.
type caller struct {
	role role
	// who is the one whom a decision is recorded under. It is zero for a token that only reads.
	who approval.Person
	// policy is that of a person's channel, and else zero.
	policy approval.Policy
}

func theOperator(by role) caller {
	return caller{role: by, who: approval.Person{Via: approval.ViaControl}}
}

type callerKey struct{}

// callerOf returns who made r. On a route that is open to anyone, that is always nobody.
func callerOf(r *http.Request) caller {
	if c, ok := r.Context().Value(callerKey{}).(caller); ok {
		return c
	}
	return caller{role: nobody}
}

func withCaller(r *http.Request, c caller) *http.Request {
	return r.WithContext(context.WithValue(r.Context(), callerKey{}, c))
}

// is reports whether the caller has one of the roles.
func (c caller) is(roles role) bool { return c.role&roles != 0 }

// channel returns the name of a person's channel, and "" for any other caller.
func (c caller) channel() string {
	if !c.is(person) {
		return ""
	}
	return c.policy.Channel.Name
}

// sees reports whether the caller may know of a request.
// A person may know of their own, and of those that needed approval and that they may decide.
func (c caller) sees(r *approval.Request) bool {
	if !c.is(person) {
		return c.is(readers)
	}
	return c.owns(r) || r.Backend != "" && c.policy.MayDecide(r, c.who, false) == nil
}

// owns reports whether the caller may also read a request's output, which in chat only its requester gets.
func (c caller) owns(r *approval.Request) bool {
	from := r.Source.From
	return c.is(operator) || c.is(person) && r.Source.Channel == c.channel() && from.Via == approval.ViaChat && from.ID == c.who.ID
}

// watches reports whether the caller may read a command's output while it runs, and stop it.
func (c caller) watches(r *approval.Request) bool {
	return c.is(operator) || c.is(person) && c.policy.MayWatch(r, c.who)
}

// refusal says why the caller may not use a route that is for others.
func (c caller) refusal(allowed role) *Error {
	switch {
	case c.is(readingToken | metricsToken):
		return failure(http.StatusForbidden, "this token's scope does not cover that; `gateway tokens create --help` says what each scope opens")
	case c.is(operatorLogin) && allowed&controlToken != 0:
		return failure(http.StatusForbidden, "this needs the token itself, not a login")
	}
	return failure(http.StatusForbidden, "Only the operator can open this. You are logged in as %s.", c.who.Called())
}
