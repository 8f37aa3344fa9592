package doctor

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"gateway/channels"
	"gateway/config/secret"
)

// Status is how a check came out.
type Status string

// The statuses. Only a failure makes the whole unhealthy.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failed  Status = "failed"
)

// Check is one thing that was looked at. All but a passed one have a remedy.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

func pass(name, detail string) Check         { return Check{name, OK, detail, ""} }
func warn(name, detail, remedy string) Check { return Check{name, Warning, detail, remedy} }
func fail(name, detail, remedy string) Check { return Check{name, Failed, detail, remedy} }

// failWith takes the remedy from the end of a message that reads "cause; remedy".
func failWith(name, message, otherwise string) Check {
	if i := strings.LastIndex(message, "; "); i >= 0 {
		return fail(name, message[:i], message[i+2:])
	}
	return fail(name, message, otherwise)
}

// Checks is a report, in the order in which to read it.
type Checks []Check

// Count returns how many have the status.
func (cs Checks) Count(status Status) int {
	return len(slices.DeleteFunc(slices.Clone(cs), func(c Check) bool { return c.Status != status }))
}

// Masked returns the checks without the secrets that a server may have quoted.
func (cs Checks) Masked(secrets ...secret.Value) Checks {
	masker, masked := secret.NewMasker(secrets...), slices.Clone(cs)
	for i, c := range masked {
		masked[i].Detail, masked[i].Remedy = masker.Mask(c.Detail), masker.Mask(c.Remedy)
	}
	return masked
}

// Print writes a line for each check, and another for its remedy.
func (cs Checks) Print(w io.Writer) {
	line := func(text string) string { return channels.Visible(strings.Join(strings.Fields(text), " ")) }
	for _, c := range cs {
		label := cmp.Or(map[Status]string{Failed: "FAIL", Warning: "warn"}[c.Status], "ok")
		fmt.Fprintf(w, "%-4s  %s: %s\n", label, line(c.Name), line(c.Detail))
		if c.Remedy != "" {
			fmt.Fprintf(w, "      fix: %s\n", line(c.Remedy))
		}
	}
}
