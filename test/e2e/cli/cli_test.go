// Package cli_test holds transcripts of the subcommands that need no daemon.
package cli_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"gateway/test/rig"
)

func TestTranscripts(t *testing.T) {
	r := rig.New(t, nil)
	root, err := rig.Root()
	r.Must(err)
	testscript.Run(t, testscript.Params{Dir: "testdata", Setup: func(e *testscript.Env) error {
		e.Setenv("PATH", filepath.Dir(r.Binary)+string(os.PathListSeparator)+e.Getenv("PATH"))
		e.Setenv("HOME", filepath.Join(e.WorkDir, "home"))
		e.Setenv("ROOT", root)
		e.Setenv("GORACE", "atexit_sleep_ms=0")
		return nil
	}})
}
