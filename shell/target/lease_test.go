package target

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"gateway/shell"
	"gateway/shell/cloud"
)

// leasedBox answers renewals from a list.
type leasedBox struct {
	shell.Runner
	answers []error
}

func (b *leasedBox) Renew(context.Context) (err error) {
	err, b.answers = b.answers[0], b.answers[1:]
	return err
}

func TestLeaseIsRenewedInTimeDespiteFailures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		down := errors.New("down")
		leased := &leasedBox{answers: []error{down, down, nil, shell.ErrNotSent}}
		began := time.Now()
		if gone := keepAlive(t.Context(), leased, zap.NewNop()); !gone || time.Since(began) >= cloud.Lease {
			t.Errorf("gone is %v after %s", gone, time.Since(began))
		}
	})
}
