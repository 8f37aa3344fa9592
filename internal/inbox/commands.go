package inbox

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gateway/approval"
	"gateway/channels"
	"gateway/config"
	"gateway/internal/store"
)

var builtinMenu = []channels.MenuItem{
	{Name: "run", Description: "Run a shell command", TakesText: true},
	{Name: "stop", Description: "Stop what is running or waiting here, or a job by its id", TakesText: true},
	{Name: "jobs", Description: "List the commands and jobs that are running"},
	{Name: "tail", Description: "Show the output of a command or a job by its id", TakesText: true},
	{Name: "servers", Description: "List the servers that you can run commands on"},
	{Name: "new", Description: "Start the conversation afresh"},
	{Name: "approve", Description: "Approve a request by its id; add task to approve its whole task", TakesText: true},
	{Name: "deny", Description: "Deny a request by its id, with a reason if you like", TakesText: true},
	{Name: "grants", Description: "List what may run without asking"},
	{Name: "revoke", Description: "End a grant by its id", TakesText: true},
	{Name: "status", Description: "Show the agent, and the work in hand"},
	{Name: "usage", Description: "Show the tokens used in this conversation, and today"},
	{Name: "skills", Description: "List the runbooks that I can follow"},
	{Name: "whoami", Description: "Show your id and your rights"},
	{Name: "console", Description: "Get a link that logs you in to the web console"},
	{Name: "help", Description: "List the commands"},
}

// Menu lists the chat commands that work on a channel.
func Menu(ch *config.Channel) []channels.MenuItem {
	var menu []channels.MenuItem
	for _, c := range ch.Commands {
		item := channels.MenuItem{Name: c.Name, Description: cmp.Or(c.Description, "Run "+c.Name), TakesText: true}
		for _, p := range c.Params {
			item.Options = append(item.Options, channels.MenuOption{Name: p.Name, Description: p.Description, Choices: p.Choices, Default: p.Default})
		}
		menu = append(menu, item)
	}
	for _, item := range builtinMenu {
		off := item.Name == "run" && !ch.Shell.Allow || item.Name == "console" && !offersLogin(ch) ||
			item.Name == "servers" && len(ch.Servers) == 0
		if ch.Command(item.Name) == nil && !off {
			menu = append(menu, item)
		}
	}
	return menu
}

// Builtin reports whether name is that of a built-in chat command. A named command that has it too takes its place.
func Builtin(name string) bool {
	return name == "start" || slices.ContainsFunc(builtinMenu, func(item channels.MenuItem) bool { return item.Name == name })
}

// order is a chat command being carried out, in the transaction that stores it.
type order struct {
	inbox *Inbox
	*arrival
	tx           *store.Tx
	conversation store.Conversation
	open         []store.OpenTurn
}

// obey carries out a command that skips the queue, and returns the reply.
func (o order) obey() (string, error) {
	switch o.command.name {
	case "help", "start":
		return o.help(), nil
	case "status":
		return o.status(), nil
	case "whoami":
		return o.whoami(), nil
	case "skills":
		return o.listSkills(), nil
	case "servers":
		return o.listServers(), nil
	case "usage":
		return o.usage()
	case "stop":
		if strings.HasPrefix(typedID(o.command.text), "apr-") {
			return o.aboutRequest(o.stopRunning)
		}
		return o.stop()
	case "jobs":
		return o.jobs()
	case "tail":
		return o.aboutRequest(o.tail)
	case "new":
		return o.startAfresh()
	case "approve":
		return o.decide(channels.Approve)
	case "deny":
		return o.decide(channels.Deny)
	case "console":
		return o.loginLink()
	case "grants":
		return o.grants()
	case "revoke":
		return o.revoke()
	}
	return fmt.Sprintf("I do not know %s. `%shelp` lists the commands.", channels.Span("/"+o.command.name), o.prefix()), nil
}

func (o order) prefix() string { return o.policy.Channel.Platform.Prefix }

// reach is whose work the sender may touch: their own, or "" for everyone's.
func (a *arrival) reach() string {
	if a.policy.Oversees(a.asker.Person) {
		return ""
	}
	return a.asker.ID
}

func (o order) help() string {
	lines := []string{"Write to me in plain language, or use a command:", ""}
	for _, item := range Menu(o.policy.Channel) {
		if named := o.policy.Channel.Command(item.Name); named != nil {
			item.Name = named.Usage()
		}
		lines = append(lines, "- "+channels.Span(o.prefix()+item.Name)+" "+channels.Escape(item.Description))
		for _, option := range item.Options {
			if option.Description != "" {
				lines = append(lines, "  - "+channels.Escape(option.Name+": "+option.Description))
			}
		}
	}
	return strings.Join(lines, "\n")
}

func (o order) status() string {
	settings := o.policy.Config.Agent(o.asker.Agent)
	shell, work := "off", "idle"
	if o.policy.Channel.Shell.Allow {
		shell = "on; approvals by " + o.policy.NameApprovers(o.nameOf)
	}
	if len(o.open) > 0 {
		work = "working"
		if slices.ContainsFunc(o.open, func(t store.OpenTurn) bool { return t.State == store.Waiting }) {
			work = "waiting for an approval"
		}
		work += fmt.Sprintf(", with %d more queued", len(o.open)-1)
	}
	return channels.Escape(fmt.Sprintf("Agent: %s (%s)\nShell: %s\nHere: %s", settings.Name, settings.Models[0].Name, shell, work))
}

func (o order) listSkills() string {
	if len(o.skills) == 0 {
		return "I have no runbooks. The operator can add one as `.gateway/skills/NAME/SKILL.md`, beside the config."
	}
	lines := []string{"Ask in plain language, and I follow the runbook that fits:", ""}
	for _, s := range o.skills {
		lines = append(lines, "- "+channels.Span(s.Name)+" "+channels.Escape(channels.Cut(o.inbox.Mask.Mask(s.Description), 200)))
	}
	return strings.Join(lines, "\n")
}

func (o order) whoami() string {
	role := "admitted"
	switch {
	case o.asker.ID == o.policy.Owner():
		role = "the owner"
	case o.reach() == "":
		role = "an approver"
	case o.asker.Standing == approval.Guest:
		role = "a guest"
	}
	return fmt.Sprintf("You are %s, %s on %s. This chat is %s.", channels.Span(o.asker.ID), role, channels.Span(o.policy.Channel.Name), channels.Span(o.Source.Chat))
}
