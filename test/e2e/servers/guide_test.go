package servers

import (
	"os"
	"path/filepath"
	"testing"

	"gateway/test/sim/sshdtest"
)

// The steps are those of docs/servers.md, with the daemon running throughout.
func TestTheGuideLeadsFromOneServerToThree(t *testing.T) {
	d := newDesk(t)
	d.Start()
	run := func(command, onCard string, answer ...string) {
		t.Helper()
		mark := d.Tell(0, command)
		d.Press(d.AwaitCard(mark, onCard), 0, "Approve")
		d.Await(mark, answer...)
	}

	web1, web2, db := d.machine(sshdtest.Options{}), d.machine(sshdtest.Options{}), d.machine(sshdtest.Options{})
	d.add("web-1", web1.Login(), "--tags", "web")
	run("/run --on web-1 uname -s", "sandboxed, network by approval", "Linux", "On web-1: exit code 0.")

	d.add("web-2", web2.Login(), "--tags", "web")
	d.add("db", db.Login(), "--via", "web-1") // to which the daemon is logged in already
	d.expect("", []string{"check"}, 0, "web-1", "web-2", "db")

	for _, s := range []*sshdtest.Server{web1, web2} {
		d.Must(s.WriteFile(".local/share/gateway-node/workspace/shop", ""))
	}
	const folded = "db: exit code 1\nweb-1, web-2: exit code 0\n  present\n"
	run("/run --on web,db test -e shop && echo present", "# on: web-1, web-2, db", folded, "On 3 servers: 2 done, 1 failed.")

	// An upgrade replaces the binary under a node that the daemon is still connected to.
	newer := filepath.Join(d.Dir, "newer")
	d.Must(os.WriteFile(newer, []byte(d.read(d.Binary)+"\n"), 0o600))
	d.expect("", []string{"add", "web-1", web1.Login(), "--binary", newer, "--yes"}, 0, "this replaces", "has it already")
	run("/run --on web-1,db echo upgraded", "# on: web-1, db", "upgraded", "On web-1, db: exit code 0.")
}
