package upgrade_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gateway/test/rig"
)

func TestAReleasedExportVerifies(t *testing.T) {
	t.Parallel()
	r := released{Rig: rig.New(t, nil)}
	whole, err := os.ReadFile("testdata/audit.jsonl")
	r.Must(err)
	_, pruned, _ := strings.Cut(string(whole), "\n")
	file := filepath.Join(r.Dir, "audit.jsonl")
	for content, want := range map[string][]string{
		string(whole): {"holds from entry 1 to"},
		pruned:        {"holds from entry 3 to", "Entry 2 is not checked"},
	} {
		r.Must(os.WriteFile(file, []byte(content), 0o600))
		r.cli([]string{"audit", "verify", file}, want...)
	}
}
