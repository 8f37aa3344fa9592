package inbox

import (
	"fmt"
	"strings"

	"gateway/approval"
	"gateway/channels"
	"gateway/config"
)

// listServers answers /servers. Servers with the same tags share a line.
func (o order) listServers() string {
	servers := o.policy.UsableServers(o.asker.Person)
	switch {
	case len(o.policy.Channel.Servers) == 0:
		return noServers
	case len(servers) == 0:
		return "You are not among the users of any server."
	}
	tagsOf := func(s *config.Server) string { return strings.Join(s.Tags, ", ") }
	lines := []string{fmt.Sprintf("Name servers or tags, as in %s:", channels.Span(o.prefix()+"run --on "+servers[0].Name+" uptime")), ""}
	for _, alike := range approval.GroupBy(servers, tagsOf) {
		line := "- " + channels.Span(strings.Join(config.ServerNames(alike), ", "))
		if tags := tagsOf(alike[0]); tags != "" {
			line += " tagged " + channels.Span(tags)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

const noServers = "There are no servers here. The operator can add one with `gateway servers add`."

// ScheduledWork returns the named command that a schedule runs, if it runs one, and the names and tags after its --on.
func ScheduledWork(s *config.Schedule, ch *config.Channel) (named *config.Command, on []string) {
	_, command := scheduled(s, ch)
	return ch.Command(command.name), command.unwrapped().On
}

// onServers is a phrase in Markdown, or "" for this host.
func onServers(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return " on " + channels.Span(approval.DescribeServers(names))
}
