package cloud

import (
	"fmt"
	"time"

	"gateway/shell/box"
)

// Lease is how long a cloud sandbox outlives a gateway that has crashed.
const Lease = 5 * box.RenewEvery

// LeaseHolder returns a main program for a sandbox whose vendor has no lifetime
// that can be extended. It exits once [LeaseRenewal] has not run for a [Lease].
func LeaseHolder(name string) []string {
	script := fmt.Sprintf(`idle=0; while [ $((idle += 1)) -le %d ]; do sleep 60; rm "$0" 2>/dev/null && idle=0; done; exit 0`, Lease/time.Minute)
	return []string{"/bin/sh", "-c", script, leaseFile(name)}
}

// LeaseRenewal returns the program that keeps a [LeaseHolder] running.
func LeaseRenewal(name string) []string {
	return []string{"/bin/sh", "-c", `: >"$0"`, leaseFile(name)}
}

func leaseFile(name string) string { return "/tmp/." + name + ".lease" }
