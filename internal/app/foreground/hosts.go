package foreground

import (
	"context"
	"errors"

	"gateway/approval"
	"gateway/channels"
	"gateway/internal/store"
)

// askWhilePending is [terminal.Terminal.Ask] that ends early if the request is
// settled meanwhile, as a connection's is when its command ends.
func (h *Host) askWhilePending(ctx context.Context, card channels.Card) (channels.Choice, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	h.running.Go(func() {
		if _, err := h.core.Broker.Await(ctx, card.RequestID); err == nil {
			cancel()
		}
	})
	return h.terminal.Ask(ctx, card)
}

// promptForHost asks the person at the terminal whether a workflow's command may connect.
func (s *step) promptForHost(ctx context.Context, id string) {
	s.prompting.Lock()
	defer s.prompting.Unlock()
	r, err := s.core.Store.Read(ctx).Request(id)
	if err != nil || r.State != approval.Pending {
		return
	}
	d := approval.Decision{By: approval.Person{Via: approval.ViaControl}}
	if d.Choice, err = s.askWhilePending(ctx, approval.Card(&r)); errors.Is(err, context.Canceled) {
		return
	} else if err != nil {
		s.nobodyForHost(ctx, id, err)
		return
	}
	// If this fails, the request is settled already, or will be at its deadline.
	_, _ = s.core.Broker.Decide(ctx, id, approval.Policy{}, d)
}

// nobodyForHost withdraws the request for a connection, since nobody has denied it.
func (h *Host) nobodyForHost(ctx context.Context, id string, cause error) {
	h.Note("Not connected: " + cause.Error() + ".")
	_ = h.core.Store.Write(ctx, func(tx *store.Tx) error { return h.core.Broker.Cancel(tx, id, "", cause.Error()) })
}

func (h *Host) isForHost(ctx context.Context, id string) bool {
	r, err := h.core.Store.Read(ctx).Request(id)
	return err == nil && r.Kind == approval.Connection
}
