package approval

import (
	"fmt"
	"slices"
	"strings"

	"gateway/channels"
)

// maxConfinements is how many fields of a card may say how its servers confine.
const maxConfinements = 3

// ServersHost is [Target.Host] for a command on servers.
func ServersHost(names []string) string {
	if len(names) == 1 {
		return "the server " + names[0]
	}
	return channels.Cut(fmt.Sprintf("%d servers: %s", len(names), strings.Join(names, ", ")), maxField/2)
}

// onServers ends a request's subject, so that wherever a command is shown, all its servers are.
func (r *Request) onServers() string {
	if len(r.Target.Servers) == 0 {
		return ""
	}
	return "\n# on: " + strings.Join(r.Target.Servers, ", ")
}

// confinements returns how a request is confined: as the fields of a card or, if they could not hold it, as lines below its command.
func confinements(r *Request) (fields []string, below string) {
	if len(r.Target.Servers) == 0 {
		return []string{r.Target.Confinement}, ""
	}
	fields = strings.Split(channels.Visible(r.Target.Confinement), "\n")
	tooLong := func(line string) bool { return channels.Units(line) > maxField }
	if len(fields) <= maxConfinements && !slices.ContainsFunc(fields, tooLong) {
		return fields, ""
	}
	return []string{"as the lines below the command say"}, "\n# " + strings.Join(fields, "\n# ")
}

// taskServers ends the line that says what `Approve task` would cover.
func taskServers(r *Request) string {
	switch covered := len(r.Task.Pins); {
	case covered == 0:
		return ""
	case covered > len(r.Target.Servers):
		return ", on the gateway's host, these servers, and those approved for this task before"
	}
	return ", on the gateway's host and on " + DescribeServers(r.Target.Servers)
}
