package lint

import (
	"slices"
	"strings"
	"unicode"

	"gateway/approval"
	"gateway/config"
	"gateway/internal/app/generation"
	"gateway/internal/inbox"
)

// Schedules and hooks ask while nobody is watching, so what they would be refused is better found here.

func (c checker) schedules() {
	ch := c.Channel
	for _, s := range c.Config.Schedules {
		if s.Channel != ch.Name {
			continue
		}
		who := generation.Scheduler(s.Name)
		switch named, on := inbox.ScheduledWork(&s, ch); {
		case named != nil:
			c.mayRun(who, named)
		case s.Command != "" && !ch.Shell.Allow:
			c.findings.Warnf(ch.Origin.Block, "schedule %q runs a command, but the shell is off on channel %q; "+
				"set allow_shell, or give it a named command", s.Name, ch.Name)
		case len(on) > 0:
			servers, err := c.Config.FindServers(on)
			if err != nil {
				c.findings.Warnf(c.at(), "schedule %q will not run: %v", s.Name, err)
			}
			c.mayUse(who, servers)
		default:
			c.mayUse(who, c.serversNamedIn(s.Prompt))
		}
	}
}

func (c checker) hooks() {
	for _, h := range c.Config.Hooks {
		if h.Channel != c.Channel.Name || h.DeliverOnly {
			continue
		}
		who := generation.HookPerson(h.Path)
		if named := c.Channel.Command(h.Command); named != nil {
			c.mayRun(who, named)
			continue
		}
		prompt := h.Message
		if own := c.Config.Agent(h.Agent); own != nil {
			prompt += "\n" + own.Instructions
		}
		wanted := c.serversNamedIn(prompt)
		c.mayUse(who, wanted)
		if all := c.Config.Servers; len(wanted) == 0 && len(all) > 0 && c.Channel.Shell.Allow && len(c.UsableServers(who)) == 0 {
			c.findings.Warnf(all[0].Pos, "the agent of %s can look at no server; add %[1]s to the users of those that it needs", who.ID)
		}
	}
}

// serversNamedIn returns the servers whose name or tag is a word of a prompt, if the model can run commands at all.
func (c checker) serversNamedIn(prompt string) []*config.Server {
	words := strings.FieldsFunc(prompt, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.", r)
	})
	return slices.DeleteFunc(slices.Clone(c.Config.Servers), func(s *config.Server) bool {
		isNamed := slices.ContainsFunc(words, func(word string) bool { return s.Answers(strings.TrimRight(word, ".")) })
		return !isNamed || !c.Channel.Shell.Allow
	})
}

func (c checker) mayRun(who approval.Person, named *config.Command) {
	if named.Users.Set && !who.In(named.Users) {
		c.findings.Warnf(named.Pos, "%s may not run %s; add %[1]s to that command's users", who.ID, named.Name)
	}
	servers, _ := c.Config.FindServers(named.On) // the loader has checked them
	c.mayUse(who, servers)
}

func (c checker) mayUse(who approval.Person, servers []*config.Server) {
	closed := slices.DeleteFunc(servers, func(s *config.Server) bool { return c.MayUse(s, who) })
	if len(closed) > 0 {
		c.findings.Warnf(closed[0].Pos, "%s would be refused on %s; add %[1]s to the users there",
			who.ID, approval.DescribeServers(config.ServerNames(closed)))
	}
}
