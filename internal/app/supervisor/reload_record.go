package supervisor

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"go.uber.org/zap"

	"gateway/channels"
	"gateway/config"
	"gateway/internal/outbox"
	"gateway/internal/store"
	"gateway/internal/web"
)

// This note holds a digest of the failure that the owners were last told of.
const failureScope, failureNote = "reload", "told"

// recordReload puts a reload in the audit log, with what it changed since old, and tells the owners if it failed.
func (s *supervisor) recordReload(ctx context.Context, outcome *web.Reload, old *config.Config) {
	cfg := s.config()
	detail := struct {
		*web.Reload
		Fingerprint string          `json:"fingerprint"` // of the config that serves from now on
		Changes     []config.Change `json:"changes,omitempty"`
	}{outcome, cfg.Fingerprint, cfg.Changes(old)}
	var failure string
	var owners []outbox.Recipient
	if outcome.Error != "" {
		// Replicas may keep one config in different folders.
		failure = fmt.Sprintf("%x", sha256.Sum256([]byte(strings.ReplaceAll(outcome.Error, cfg.Dir, ""))))
		owners = s.owners(ctx)
	}
	text := "The config could not be reloaded, so the old one is still serving. Fix this, and save it again:\n" +
		channels.Code(channels.Cut(outcome.Error, 1000))

	err := s.core.Store.Write(ctx, func(tx *store.Tx) error {
		isNew, err := tx.ChangeNote(failureScope, failureNote, failure)
		for _, owner := range owners {
			if err == nil && isNew {
				err = s.core.Outbox.Say(tx, owner, text)
			}
		}
		if err != nil {
			return err
		}
		return tx.Audit(store.AuditEntry{Kind: "reload"}, detail)
	})
	if err != nil {
		s.Log.Error("the reload is missing from the audit log", zap.Error(err))
	}
}

// owners returns the direct messages of each channel's operator. The console has its banner instead.
func (s *supervisor) owners(ctx context.Context) (owners []outbox.Recipient) {
	g := s.core.Current.Newest()
	for _, ch := range g.Config.Channels {
		gate, _ := g.Gate(ctx, ch) // without the pairings, there is still an owner whom the config names
		if id := gate.Operator(); id != "" && ch.Name != config.Console && ch.Disabled == "" {
			owners = append(owners, outbox.Recipient{Channel: ch.Name, Address: channels.Address{Chat: id}, Direct: true, Person: id})
		}
	}
	return owners
}

// forgetFailedReload runs at start-up, when the config has loaded. If it fails in the same way again, the owners are told again.
func (s *supervisor) forgetFailedReload(ctx context.Context) {
	told, err := s.core.Store.Read(ctx).Note(failureScope, failureNote)
	if told != "" {
		err = s.core.Store.Write(ctx, func(tx *store.Tx) error { return tx.SetNote(failureScope, failureNote, "") })
	}
	if err != nil && ctx.Err() == nil {
		s.Log.Warn("an earlier failed reload could not be forgotten", zap.Error(err))
	}
}
