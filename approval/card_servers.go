package approval

import (
	"fmt"
	"slices"
	"strings"

	"gateway/channels"
)

// maxConfinements is how many fields of a card may say how its servers confine.
const maxConfinements = 3

// ServersHost is [Target.Host] for a command on servers. A list that is too long for it goes above the command.
func ServersHost(names []string) string {
	switch {
	case len(names) == 1:
		return "the server " + names[0]
	case !fitsField(names):
		return fmt.Sprint(len(names), " servers")
	}
	return fmt.Sprintf("%d servers: %s", len(names), strings.Join(names, ", "))
}

func fitsField(names []string) bool { return len(strings.Join(names, ", ")) <= maxField-40 }

// serversOnCard returns the confinements that a card has fields for, and what goes above its command
// because no field could hold it. So every server is on the card, with how it confines.
func serversOnCard(r *Request) (confinements []string, above string) {
	if len(r.Target.Servers) == 0 {
		return []string{r.Target.Confinement}, ""
	}
	confinements = strings.Split(r.Target.Confinement, "\n")
	tooLong := func(line string) bool { return channels.Units(channels.Visible(line)) > maxField }
	var lines []string
	switch {
	case len(confinements) > maxConfinements, len(confinements) > 1 && slices.ContainsFunc(confinements, tooLong):
		lines, confinements = confinements, []string{"as the lines above the command say"}
	case !fitsField(r.Target.Servers):
		lines = []string{strings.Join(r.Target.Servers, ", ")}
	}
	for _, line := range lines {
		above += "# on " + channels.Visible(line) + "\n"
	}
	return confinements, above
}

// taskServers ends the line that says what `Approve task` would cover.
func taskServers(r *Request) string {
	switch covered := len(r.Task.Servers); {
	case covered == 0:
		return ""
	case covered > len(r.Target.Servers):
		return ", on the gateway's host, these servers, and those approved for this task before"
	}
	return ", on the gateway's host and on " + DescribeServers(r.Task.Servers)
}
