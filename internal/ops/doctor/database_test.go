package doctor

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gateway/config"
	"gateway/internal/store"
)

func TestOnlyDamageCallsForARestore(t *testing.T) {
	d := &doctor{cfg: &config.Config{}, stateDir: t.TempDir()}
	path := filepath.Join(d.stateDir, "gateway.db")
	s, err := store.OpenFile(t.Context(), path)
	if err != nil || s.Close() != nil {
		t.Fatal(err)
	}
	late, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	if got := d.checkDatabase(late); got.Status != Warning || !strings.Contains(got.Detail, "did not finish") {
		t.Errorf("out of time: %+v", got)
	}
	for _, size := range []int64{8192, 8191, 0} {
		if err := os.Truncate(path, size); err != nil {
			t.Fatal(err)
		}
		if got := d.checkDatabase(t.Context()); got.Status != Failed || !strings.Contains(got.Remedy, "gateway restore") {
			t.Errorf("cut to %d bytes: %+v", size, got)
		}
	}
}
