package supervisor

import (
	"context"
	"time"

	"gateway/internal/store"
	"gateway/internal/telemetry/stuck"
)

const (
	recheckEvery = 2 * time.Second
	checkTimeout = 15 * time.Second
)

// watchStore reports the store's faults to the list of what is stuck, and clears them. It checks the store after
// something has failed, so that one write that met a lock is not reported.
func (s *supervisor) watchStore(ctx context.Context) {
	const name = "database"
	db, list := s.core.Store, s.core.Stuck
	db.Follow(ctx, store.HealthChanged, func([]string, bool) (next time.Time, _ error) {
		for topic, err := range db.Stalled() {
			if queue := "queue " + string(topic); err == nil {
				list.Clear(stuck.Store, queue)
			} else {
				list.Report(stuck.Store, queue, err, "a record may be damaged; run `gateway doctor`, and restore a backup if this lasts")
			}
		}
		checking, cancel := context.WithTimeout(ctx, checkTimeout)
		defer cancel()
		switch err := db.Check(checking); {
		case ctx.Err() != nil:
		case err == nil:
			list.Clear(stuck.Store, name)
		default:
			list.Report(stuck.Store, name, err, store.Remedy(err))
			if db.Broken() == nil {
				next = time.Now().Add(recheckEvery)
			}
		}
		return next, nil
	})
}
