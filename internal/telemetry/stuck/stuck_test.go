package stuck

import (
	"errors"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"gateway/config/secret"
)

func TestWhatSticksIsLoggedOnceAndListedUntilItMoves(t *testing.T) {
	core, logged := observer.New(zap.InfoLevel)
	l := New(secret.NewMasker(secret.New("hunter22")), zap.New(core))
	l.Clear(Outbox, "slack")
	l.Report(Outbox, "slack", errors.New("504"), "wait")
	l.Report(Outbox, "slack", errors.New("hunter22 timed out"), "wait")
	if items := l.Items(); logged.Len() != 1 || len(items) != 1 || items[0].Cause != secret.Masked+" timed out" {
		t.Errorf("%d lines, and %+v", logged.Len(), items)
	}
	l.Clear(Outbox, "slack")
	if logged.Len() != 2 || len(l.Items()) != 0 {
		t.Errorf("%d lines, and %+v", logged.Len(), l.Items())
	}
}
