package limits_test

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAResultArrivesWithoutItsFileWhenTheDiskHasNoRoom(t *testing.T) {
	r := newRig(t)
	free := smallDisk(r)
	r.Start()
	filler := filepath.Join(r.State, "filler")
	r.Must(os.WriteFile(filler, make([]byte, free()-9<<20), 0o600))
	r.Await(r.Tell(owner, "/run seq 1500000"), "1500000", "Exit code 0", "not attached", "disk is nearly full")

	r.Must(os.Remove(filler))
	r.Await(r.Tell(owner, "/run seq 100000"), "goes to the chat as")
}
