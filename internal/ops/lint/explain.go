package lint

import (
	"errors"
	"slices"
	"strings"
	"time"

	"gateway/approval"
	"gateway/channels"
	"gateway/config"
	"gateway/internal/agent"
	"gateway/internal/store"
	"gateway/internal/turn"
	"gateway/routing"
)

// Case is a command that someone might ask for.
type Case struct {
	Channel, User, Chat  string
	InGroup              bool
	Groups               []string
	Command, Dir         string // a command line, or a named command with its slash
	Unconfined, ReadOnly bool

	Pairings []store.Pairing
	Grants   []store.Grant
}

// Explanation is what policy makes of a [Case].
type Explanation struct {
	Verdict     approval.Outcome `json:"verdict"`
	Why         string           `json:"why"`
	Approvers   string           `json:"approvers"`
	Confinement string           `json:"confinement"`
	Steps       []Step           `json:"steps"`
}

// Step is one check of policy.
type Step struct {
	Check   string `json:"check"`
	Setting string `json:"setting"` // file:line:col, a variable, or "default"
	Result  string `json:"result"`
}

// Explain takes a case through the daemon's own admission, routing and policy.
func Explain(cfg *config.Config, host approval.Host, c Case, now time.Time) (Explanation, error) {
	ch, err := cfg.FindChannel(c.Channel)
	if err != nil {
		return Explanation{}, err
	}
	p, paired := routing.PolicyOf(cfg, ch, host, c.Pairings)
	m := channels.Message{Address: channels.Address{Chat: c.Chat}, Kind: channels.DM}
	if c.InGroup && ch.Platform.OnlyGroups {
		m.Kind = channels.Group
	} else if c.InGroup {
		m.Kind = channels.Channel
	}
	if c.Chat != "" && !routing.ChatAllowed(ch, m) {
		const why = "the chat is not in allowed_channels"
		return Explanation{Verdict: approval.Deny, Why: why, Steps: []Step{{"admission", ch.Origin.Of("allowed_channels").String(), why}}}, nil
	}
	// Anyone named is taken for a full member of the workspace.
	person := approval.Person{ID: c.User, Groups: append(slices.Clone(c.Groups), channels.Workspace)}
	person.Standing = routing.Standing(p, person, slices.Contains(paired, c.User), "")

	action, names, err := c.action(cfg, ch)
	if err != nil {
		return Explanation{}, err
	}
	v := p.Review(routing.Pick(p, person, m), names, true, &action, c.Grants, now)
	e := Explanation{Verdict: v.Outcome, Why: v.Why, Approvers: p.DescribeApprovers(), Confinement: action.Confinement}
	for _, step := range v.Steps {
		e.Steps = append(e.Steps, Step{step.Check, step.Pos.String(), step.Result})
	}
	return e, nil
}

func (c Case) action(cfg *config.Config, ch *config.Channel) (a store.Action, names []string, err error) {
	a = store.Action{Tool: agent.ExecuteCommand, Script: c.Command, WantsUnconfined: c.Unconfined, WantsReadOnly: c.ReadOnly}
	names = append([]string{a.Tool}, agent.ShellAliases...)
	if named := turn.NamedCommand(c.Command, ch); named != nil {
		a, names, c.Dir = store.Action{Tool: named.Name, Script: named.Shown, Named: true}, []string{named.Name}, named.Dir
	}
	if strings.TrimSpace(a.Script) == "" {
		return a, nil, errors.New("the command is empty")
	}
	// The daemon creates the workspace, which may not have happened yet.
	if a.Dir, err = turn.StartingFolder(cfg, ch, c.Dir); c.Dir == "" {
		err = nil
	}
	return a, names, err
}
