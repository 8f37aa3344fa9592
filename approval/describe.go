package approval

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"gateway/channels"
	"gateway/config"
)

// Where says where a request was made.
func (s Source) Where() string {
	if s.Direct() {
		return s.Channel + ", in a direct message"
	}
	return s.Channel + ", in " + named(s.ChatName, s.Chat)
}

// named shows the id too, since people choose their own names.
func named(name, id string) string {
	if name == "" || name == id {
		return id
	}
	return fmt.Sprintf("%s (%s)", oneLine(name, 60), id)
}

// DescribeRoute says where the channel's requests go.
func (p Policy) DescribeRoute() string {
	switch route := p.Route(); route.Backend {
	case Chat:
		return "with a card to " + strings.Join(route.Chats, ", ")
	case HTTP:
		return fmt.Sprintf("on the approval page at %s:%d", p.Channel.Approval.HTTPHost, p.Channel.Approval.HTTPPort)
	case Webhook:
		return "the approval webhook"
	case Queue:
		return "in the queue"
	}
	return "nobody, and denies"
}

// DescribeApprovers says who can settle the channel's requests, by their ids.
func (p Policy) DescribeApprovers() string {
	return p.NameApprovers(ByID)
}

// NameApprovers is [Policy.DescribeApprovers], with name to say what a user, a group or a chat is called.
func (p Policy) NameApprovers(name func(id string) string) string {
	a, route := p.Channel.Approval, p.Route()
	var who string
	switch {
	case route.Backend == Nobody:
		return "nobody"
	case route.Backend == Webhook:
		return "the approval webhook"
	case route.Backend != Chat:
		return "the operator"
	case a.Users.Set:
		who = cmp.Or(strings.Join(nameAll(a.Users.List, name), ", "), "nobody in chat")
	case route.Chats[0] == p.Operator():
		who = name(p.Operator())
	default:
		who = "whoever is admitted in " + name(route.Chats[0])
	}
	if a.Quorum > 1 {
		return fmt.Sprintf("%d of: %s", a.Quorum, who)
	}
	return who
}

// NameUsers says who may run a named command.
func (p Policy) NameUsers(c *config.Command, name func(id string) string) string {
	who := "nobody"
	if len(c.Users.List) > 0 {
		who = "only " + listed(nameAll(c.Users.List, name))
	}
	return who + " can run " + p.Channel.Platform.Prefix + c.Name
}

// ByID is the name function that leaves ids as they are.
func ByID(id string) string { return id }

func nameAll(ids []string, name func(id string) string) []string {
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = name(id)
	}
	return names
}

// DescribeUnasked says whose commands are auto-approved.
func (p Policy) DescribeUnasked() string {
	operator, _, _ := p.autoApproval(Asker{Person: Person{ID: p.Operator(), Direct: true}})
	switch {
	case !p.Channel.Shell.Allow || !operator:
		return "nobody"
	case p.approvesEveryone():
		return "everyone who is let in"
	}
	return p.Operator() + ", in direct messages"
}

// oneLine keeps a name or a path from posing as further lines of the card.
func oneLine(text string, units int) string {
	return channels.Cut(strings.ReplaceAll(channels.Visible(text), "\n", `\n`), units)
}

// Duration writes d as people do: 5m, not 5m0s.
func Duration(d time.Duration) string {
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
