package control_test

import (
	"regexp"
	"testing"

	"gateway/test/rig"
)

// claim asks for a command on a channel that has no operator, and returns the code in the answer.
func (d daemon) claim(user int, command string) string {
	d.T.Helper()
	answer := d.Await(d.Tell(user, "run "+command), "gateway pair approve", "--owner")
	return regexp.MustCompile(`pair approve (\w{8})`).FindStringSubmatch(answer.Text)[1]
}

const ownerless = `allowed_users: ["$U0", "$U1"]` + "\nallow_shell: true\n"

func TestOnlyOneClaimMakesAnOwner(t *testing.T) {
	d := start(t, rig.Config{Channel: ownerless})
	mark := d.Chat.Mark()
	first, rival := d.claim(owner, "echo first >> log"), d.claim(mate, "echo rival >> log")
	d.cli(0, "pair list", first, rival)
	d.cli(1, "pair approve "+first, "needs --owner")
	d.cli(0, "pair approve "+first+" --owner", "as its owner", "echo first")
	d.Await(mark, "result:")
	d.cli(1, "pair approve "+first+" --owner", "no such pairing code")
	d.cli(1, "pair approve "+rival+" --owner", "no such pairing code")
	d.wantFile("log", "first\n")
}

func TestAClaimOutlivesItsRequestAndDoesNotRunIt(t *testing.T) {
	d := start(t, rig.Config{Channel: ownerless})
	code := d.claim(owner, "echo stopped >> log")
	d.Await(d.Tell(owner, "!stop"), "top")
	d.cli(0, "pair approve "+code+" --owner", "as its owner", "no longer pending", "echo stopped")
	d.Await(d.Tell(owner, "run echo ran >> log"), "result:")
	d.wantFile("log", "ran\n")
}

func TestAClaimEndsWhenRevokedOrOvertaken(t *testing.T) {
	d := start(t, rig.Config{Channel: ownerless})
	revoked, overtaken := d.claim(owner, "echo revoked >> log"), d.claim(mate, "echo overtaken >> log")
	d.cli(0, "pair revoke chat "+d.Chat.User(owner), "no longer paired")
	d.cli(1, "pair approve "+revoked+" --owner", "no such pairing code")
	d.Reconfigure(rig.Config{Channel: ownerless + `approval_users: ["$U0"]`})
	d.cli(1, "pair approve "+overtaken+" --owner", "nothing was changed")
	d.wantFile("log", "")
}
