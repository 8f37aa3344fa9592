package inbox

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"gateway/approval"
	"gateway/channels"
	"gateway/internal/broker"
	"gateway/internal/store"
)

// The chat commands for requests and grants: /approve, /deny, /grants and /revoke.

func (o order) decide(choice channels.Choice) (string, error) {
	id, reason := firstWord(o.command.text)
	if id == "" {
		return fmt.Sprintf("Give the id on the card, as in `%s%s apr-1a2b3c4d`.", o.prefix(), choice), nil
	}
	if choice == channels.Approve && strings.EqualFold(reason, "task") {
		choice = channels.ApproveTask
	}
	d := approval.Decision{Choice: choice, Reason: reason, By: o.asker.Person}
	r, err := o.inbox.Broker.DecideIn(o.tx, typedID(id), o.policy, d)
	if _, refused := errors.AsType[approval.Refusal](err); refused {
		return channels.Escape(err.Error()), nil
	}
	return channels.Escape(approval.Status(&r)), err
}

func (o order) grants() (string, error) {
	now := time.Now()
	grants, err := o.tx.Grants(o.policy.Channel.Name, o.reach(), now)
	if len(grants) == 0 {
		return "There are no grants.", err
	}
	var b strings.Builder
	for _, g := range grants {
		id, who := channels.Span(g.ID), channels.Escape(o.nameOf(g.User))
		scope := onServers(g.Servers) + " for another " + approval.Duration(g.Expires.Sub(now).Round(time.Minute))
		if g.Connection != nil {
			fmt.Fprintf(&b, "%s lets the commands of %s connect to %s%s.\n", id, who, channels.Span(g.Connection.String()), scope)
		} else {
			fmt.Fprintf(&b, "%s lets %s run this in %s%s:\n%s\n",
				id, who, channels.Span(cmp.Or(g.Dir, ".")), scope, channels.Code(channels.Visible(g.Command)))
		}
	}
	return b.String(), nil
}

func (o order) revoke() (string, error) {
	g, err := broker.Revoke(o.tx, typedID(o.command.text), o.policy.Channel.Name, o.reach(), o.asker.ID)
	if errors.Is(err, store.ErrNotFound) {
		return fmt.Sprintf("You have no such grant. `%sgrants` lists them.", o.prefix()), nil
	}
	return "Revoked " + channels.Span(g.ID) + ".", err
}
