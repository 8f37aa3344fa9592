package box

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"gateway/shell"
)

func TestCommandThatCannotBeEndedCondemnsItsBox(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		deaf := func(ctx context.Context, _ Process) error {
			<-ctx.Done()
			return Lost(ctx.Err())
		}
		_, err := (&Runner{Spawn: deaf}).Run(t.Context(), shell.Command{Timeout: time.Minute})
		if !errors.Is(err, ErrStuck) || !errors.Is(err, shell.ErrOutcomeUnknown) {
			t.Errorf("got %v", err)
		}
	})
}
