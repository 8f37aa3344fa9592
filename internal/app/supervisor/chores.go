package supervisor

import (
	"context"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
	"go.uber.org/zap"

	"gateway/internal/store"
	"gateway/internal/wait"
)

// chores returns the daemon's background work. Each runs until its context ends.
func (s *supervisor) chores() []func(context.Context) {
	alone := func(name string, chore func(context.Context)) func(context.Context) {
		return func(ctx context.Context) { s.core.Store.Hold(ctx, name, chore) }
	}
	return []func(context.Context){
		alone("webhooks", s.core.Broker.ServeWebhooks),
		alone("notifications", s.core.Broker.ServeNotifications),
		alone("hooks", s.core.Inbox.ServeEvents),
		alone("pruning", s.prune),
		alone("indexing", s.indexAudit),
		s.followAuditHead,
		s.watchStore,
		s.feedWatchdog,
		paceCollector,
	}
}

func (s *supervisor) prune(ctx context.Context) {
	for pause := time.Second; wait.Sleep(ctx, pause); pause = min(time.Hour, max(s.config().Gateway.Retention, time.Second)) {
		if err := s.core.Inbox.Prune(ctx, time.Now()); err != nil && ctx.Err() == nil && s.core.Store.Broken() == nil {
			s.Log.Error("old conversations could not be pruned", zap.Error(err))
		}
	}
}

// indexAudit keeps the audit log's search index within a page of its end. A search does the rest.
func (s *supervisor) indexAudit(ctx context.Context) {
	s.core.Store.Follow(ctx, store.AuditGrew, func([]string, bool) (time.Time, error) {
		for pause := time.Second; wait.Sleep(ctx, pause); pause = time.Millisecond { // the pause lets turns write
			left, err := s.core.Store.Read(ctx).AuditUnindexed()
			if err != nil || left < store.AuditPage {
				return time.Time{}, err
			}
			if indexed, err := s.core.Store.IndexAudit(ctx); err != nil || !indexed {
				return time.Time{}, err
			}
		}
		return time.Time{}, nil
	})
}

// followAuditHead copies the head of the audit chain to the log, where someone
// who can rewrite the database cannot follow.
func (s *supervisor) followAuditHead(ctx context.Context) {
	s.core.Store.Follow(ctx, store.AuditGrew, func([]string, bool) (time.Time, error) {
		s.logAuditHead(ctx)
		wait.Sleep(ctx, time.Second)
		return time.Time{}, nil
	})
}

func (s *supervisor) logAuditHead(ctx context.Context) {
	if ends, err := s.core.Store.Read(ctx).AuditEnds(); err == nil && ends.HeadSeq > 0 {
		s.Log.Info("audit head", zap.Int64("seq", ends.HeadSeq), zap.String("hash", ends.HeadHash))
	}
}

// feedWatchdog shows systemd that the daemon is not wedged. A database that
// answers with an error is no reason for a restart; one that never answers is.
func (s *supervisor) feedWatchdog(ctx context.Context) {
	interval, err := daemon.SdWatchdogEnabled(false)
	for err == nil && interval > 0 && wait.Sleep(ctx, interval/3) {
		checking, cancel := context.WithTimeout(ctx, interval/3)
		_ = s.core.Store.Check(checking)
		cancel()
		s.links.states()
		s.notify(daemon.SdNotifyWatchdog)
	}
}

func (s *supervisor) notify(state string) {
	if _, err := daemon.SdNotify(false, state); err != nil {
		s.Log.Warn("systemd could not be notified", zap.Error(err))
	}
}
