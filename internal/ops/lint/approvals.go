package lint

import (
	"fmt"
	"slices"
	"strings"

	"gateway/approval"
	"gateway/config"
)

// checkEntries finds the entries of approvals that can never match, or never be met. A top-level
// entry is meant for whichever channels it fits, so it is at fault only if it fits none.
func checkEntries(policies []approval.Policy, findings *config.Findings) {
	var order []config.Pos
	faults := map[config.Pos]string{}
	for _, p := range policies {
		for _, e := range p.Channel.Approvals {
			never := neverMatches(p, e.When)
			if earlier, seen := faults[e.Pos]; !seen || earlier != "" && never == "" {
				faults[e.Pos] = never
				if !seen {
					order = append(order, e.Pos)
				}
			}
			if why := neverMet(p, e); never == "" && why != "" && p.Channel.Name != config.Console {
				findings.Warnf(e.Pos, "this entry of approvals can never be met on channel %q: %s", p.Channel.Name, why)
			}
		}
	}
	for _, pos := range order {
		if faults[pos] != "" {
			findings.Warnf(pos, "this entry of approvals can never match: %s", faults[pos])
		}
	}
}

func neverMatches(p approval.Policy, w config.When) string {
	ch := p.Channel
	named := ch.Command(w.Command)
	unconfined := w.Unconfined != nil && *w.Unconfined
	switch {
	case w.Command != "" && named == nil:
		var names []string
		for _, c := range ch.Commands {
			names = append(names, c.Name)
		}
		return fmt.Sprintf("there is no named command %q; %s", w.Command, config.Suggest(w.Command, names))
	case named != nil && w.Rule != nil:
		return "rules do not apply to named commands; give command and rule an entry each"
	case named != nil && w.Server != "" && !runsOn(p.Config, named, w.Server):
		return fmt.Sprintf("%s does not run on %s; remove that condition", named.Name, w.Server)
	case named != nil && w.Unconfined != nil && unconfined != (named.Unconfined || p.On(named.On).Channel.Sandbox.Off) && !p.CannotConfine():
		return fmt.Sprintf("%s always has unconfined: %t; remove that condition", named.Name, !unconfined)
	case w.Rule != nil && !ch.Shell.Allow:
		return "it has a rule, and the shell is off; set allow_shell"
	case unconfined && !ch.OnHost() && len(ch.Servers) == 0:
		return "commands run in an environment, and never unconfined; remove the entry"
	}
	return ""
}

func runsOn(cfg *config.Config, c *config.Command, server string) bool {
	servers, _ := cfg.FindServers(c.On) // the loader has checked them
	return slices.ContainsFunc(servers, func(s *config.Server) bool { return s.Answers(server) })
}

// neverMet also counts the other entries that match whenever e does.
func neverMet(p approval.Policy, e config.ApprovalEntry) string {
	together := slices.DeleteFunc(slices.Clone(p.Channel.Approvals), func(other config.ApprovalEntry) bool { return !implies(e.When, other.When) })
	p = p.With(p.Merge(together...))
	a, route := p.Channel.Approval, p.Route()
	switch {
	case p.TooFew(""):
		return fmt.Sprintf("it needs %d of %d people, with the other entries that match its calls; add to users, or lower quorum", a.Quorum, len(a.Users.List))
	case route.Backend == approval.Nobody:
		return "there is nobody to ask; give it a channel"
	case route.Backend == approval.Chat && !a.Users.Set && p.IsPerson(route.Chats[0]) && a.Quorum > 1:
		return fmt.Sprintf("it needs %d approvals, and only one person gets its cards; give it users or a channel", a.Quorum)
	case route.Backend == approval.Chat && a.Users.Set && slices.ContainsFunc(a.Users.List, approval.IsGroup) &&
		len(route.Chats) < a.Quorum && p.IsPerson(route.Chats[0]):
		return "its cards would go to one person, and not to the group that must approve; give it a channel"
	}
	return ""
}

// implies reports whether every call that matches w also matches other.
func implies(w, other config.When) bool {
	return (other.Command == "" || other.Command == w.Command) && (other.Chat == "" || other.Chat == w.Chat) &&
		(other.Server == "" || other.Server == w.Server) &&
		(other.Rule == nil || w.Rule != nil && other.Rule.Text == w.Rule.Text) &&
		(other.Unconfined == nil || w.Unconfined != nil && *other.Unconfined == *w.Unconfined)
}

// Decides says who decides the calls that one entry of approvals matches.
type Decides struct {
	When string `json:"when"`
	Who  string `json:"who"`
}

func whoDecides(p approval.Policy) (rows []Decides) {
	for _, e := range p.Channel.Approvals {
		if neverMatches(p, e.When) != "" {
			continue
		}
		under := p.With(p.Merge(e))
		who := under.DescribeApprovers() + ", " + under.DescribeRoute()
		if !under.Channel.Approval.Self {
			who += "; never the requester"
		}
		rows = append(rows, Decides{describeWhen(p.Channel, e.When), who})
	}
	return rows
}

func describeWhen(ch *config.Channel, w config.When) string {
	words := []string{"any call"}
	if w.Command != "" {
		words[0] = ch.Platform.Prefix + w.Command
	} else if w.Rule != nil {
		words[0] = fmt.Sprintf("%q", w.Rule.Text)
	}
	if w.Unconfined != nil {
		words = append(words, map[bool]string{true: "when unconfined", false: "when confined"}[*w.Unconfined])
	}
	if w.Server != "" {
		words = append(words, "on "+w.Server)
	}
	if w.Chat != "" {
		words = append(words, "in "+w.Chat)
	}
	return strings.Join(words, " ")
}
