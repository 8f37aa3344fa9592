package local

import (
	"os"
	"slices"
	"strings"

	"gateway/shell"
)

// Refusal returns advice if a command's result looks like a refusal by the
// sandbox or by the hardening of the daemon's systemd unit, and otherwise "".
func Refusal(mode shell.Mode, exit shell.Exit, output string) string {
	if exit.Code == 0 || exit.Stopped || exit.TimedOut {
		return ""
	}
	output = strings.ToLower(output)
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(output, p) })
	}
	privileges := says("no new privileges", "effective uid is not 0", "must be setuid")

	if mode == shell.Unconfined {
		switch {
		case os.Getenv("INVOCATION_ID") == "": // systemd sets it for every unit
			return ""
		case privileges:
			return "The gateway's systemd unit forbids gaining privileges, even unconfined. " +
				"The operator can relax the unit with `systemctl edit gateway` (NoNewPrivileges and the settings that imply it), " +
				"or grant this action through polkit, which needs no sudo."
		case says("read-only file system"):
			return "The gateway's systemd unit may be keeping this path read-only, even unconfined. " +
				"The operator can add it to ReadWritePaths with `systemctl edit gateway`, or relax ProtectSystem there."
		}
		return ""
	}

	if !privileges && !says("permission denied", "operation not permitted", "access denied", "eacces", "eperm",
		"read-only file system", "invalid cross-device link", "could not resolve host", "failure in name resolution",
		"couldn't connect to server", "failed to connect to bus") {
		return ""
	}
	if mode == shell.LookOnly {
		return "This looks like a refusal by the sandbox: a read-only command can change nothing, open no socket and read little. " +
			"Run it again without `read_only`, or have the operator add the path to `sandbox.read`."
	}
	return "This looks like a refusal by the sandbox. Run it again with `unconfined: true` (`/run --unconfined`), which a person must approve, " +
		"or have the operator allow it under `sandbox:` (`write`, `read`, `sockets` or `network`)."
}
