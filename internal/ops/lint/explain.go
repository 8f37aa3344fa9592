package lint

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"gateway/approval"
	"gateway/channels"
	"gateway/config"
	"gateway/internal/agent"
	"gateway/internal/app/generation"
	"gateway/internal/execute"
	"gateway/internal/inbox"
	"gateway/routing"
)

// Case is a command that someone might ask for.
type Case struct {
	Channel, User, Chat  string
	InGroup              bool
	Groups               []string
	Command, Dir         string // a command line, or a named command with its slash
	Unconfined, ReadOnly bool
	Hosts                []string // besides those in its URLs
	On                   []string // servers' names and tags
	Rolling              bool

	Pairings []routing.Pairing
	Grants   []approval.Grant
}

// Explanation is what policy makes of a [Case].
type Explanation struct {
	Verdict     approval.Outcome `json:"verdict"`
	Why         string           `json:"why"`
	Approvers   string           `json:"approvers"`
	Confinement string           `json:"confinement"`
	Servers     []string         `json:"servers,omitempty"`
	Steps       []Step           `json:"steps"`
	Hosts       []HostVerdict    `json:"hosts,omitempty"`
}

// Step is one check of policy.
type Step struct {
	Check   string `json:"check"`
	Setting string `json:"setting"` // file:line:col, a variable, or "default"
	Result  string `json:"result"`
}

// Explain takes a case through the daemon's own admission, routing and policy.
func Explain(cfg *config.Config, host approval.Machine, c Case, now time.Time) (Explanation, error) {
	ch, err := cfg.FindChannel(c.Channel)
	if err != nil {
		return Explanation{}, err
	}
	gate := routing.NewGate(cfg, ch, host, c.Pairings)
	source := approval.Source{From: approval.Person{Via: approval.ViaChat, ID: c.User}, Chat: c.Chat, ChatKind: channels.DM}
	hook := cfg.Hook(strings.TrimPrefix(c.User, config.HookPrefix))
	isHook := hook != nil && hook.Channel == ch.Name && c.User == generation.HookPerson(hook.Path).ID
	if isHook {
		source.From, source.Chat, c.InGroup = generation.HookPerson(hook.Path), hook.Chat, true
	}
	for _, s := range cfg.Schedules {
		if who := generation.Scheduler(s.Name); s.Channel == ch.Name && c.User == who.ID {
			source.From, source.Chat, source.ChatKind, c.InGroup = who, s.Chat, channels.Group, false
		}
	}
	if c.InGroup && ch.Platform.OnlyGroups {
		source.ChatKind = channels.Group
	} else if c.InGroup {
		source.ChatKind = channels.Channel
	}
	if c.Chat != "" && !routing.ChatAllowed(ch, source) {
		const why = "the chat is not in allowed_channels"
		return Explanation{Verdict: approval.Deny, Why: why, Steps: []Step{{"admission", ch.Origin.Of("allowed_channels").String(), why}}}, nil
	}
	// Anyone named on Slack is taken for a full member of the workspace.
	person := source.Speaker()
	person.Groups = append(slices.Clone(c.Groups), channels.Workspace)
	if person.Standing = gate.Standing(person); person.Via != approval.ViaChat { // the config admits its own hooks and schedules
		person.Standing, person.Groups = approval.Admitted, nil
	}

	call, err := c.call(cfg, ch)
	if err != nil {
		return Explanation{}, err
	}
	asker := routing.Pick(gate.Policy, person, source)
	if isHook {
		asker.Agent = cmp.Or(hook.Agent, asker.Agent)
	}
	v := gate.Judge(asker, call, c.Grants, now)
	e := Explanation{Verdict: v.Outcome, Why: v.Why, Approvers: gate.With(v.Terms).DescribeApprovers(), Confinement: execute.Confinement(gate.Policy, call, v.Mode)}
	e.Servers = config.ServerNames(call.Servers)
	for _, step := range v.Steps {
		e.Steps = append(e.Steps, Step{step.Check, step.Pos.String(), step.Result})
	}
	if unknown := slices.DeleteFunc(routing.NamedGroups(ch), func(g string) bool { return slices.Contains(c.Groups, g) }); len(unknown) > 0 {
		e.Steps = slices.Insert(e.Steps, 0, Step{"groups", "--member-of", "not looked up, so the person is taken not to be in " + strings.Join(unknown, ", ")})
	}
	source.Channel, source.Agent = ch.Name, asker.Agent
	command := approval.Request{
		Kind: approval.Command, Source: source, Action: approval.Action{Script: call.Script}, Terms: v.Terms,
		Target: approval.Target{Dir: call.Dir, Servers: e.Servers, Pins: config.ServerPins(call.Servers)},
	}
	e.Hosts, err = explainHosts(gate.Policy, c, call, &command, v, now)
	return e, err
}

func (c Case) call(cfg *config.Config, ch *config.Channel) (call approval.Call, err error) {
	call = approval.Call{
		Names: append([]string{agent.ExecuteCommand}, agent.ShellAliases...), Dangerous: true,
		Script: c.Command, Unconfined: c.Unconfined, ReadOnly: c.ReadOnly, Rolling: c.Rolling,
	}
	if named := inbox.NamedCommand(c.Command, ch); named != nil {
		call = approval.Call{Names: []string{named.Name}, Dangerous: true, Script: cmp.Or(named.Run, named.Shown), Named: named}
		c.Dir, c.On = named.Dir, named.On
	}
	if call.Servers, err = cfg.FindServers(c.On); err != nil {
		return call, err
	}
	if strings.TrimSpace(call.Script) == "" {
		return call, errors.New("the command is empty")
	}
	// The daemon creates the workspace, which may not have happened yet.
	if call.Dir, err = execute.StartingFolder(cfg, ch, call, c.Dir); c.Dir == "" {
		err = nil
	}
	return call, err
}
