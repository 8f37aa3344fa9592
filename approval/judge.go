package approval

import (
	"fmt"
	"slices"
	"time"

	"gateway/config"
	"gateway/shell"
)

// Asker is a requester, with the agent that answers them.
type Asker struct {
	Person
	Agent   string
	Binding *config.Binding // the one that chose Agent, or nil
	Within  string          // the chat that holds theirs, where a thread is a chat of its own
	Task    *Request        // the one whose task approval stands for them, or nil
	Woken   bool            // a job's end has started their turn, and they may not be there
	Steered bool            // in this turn the model has read a forwarded message or the web
	Stale   bool            // their message is no longer [Fresh]
}

// Call is what a model, or a person, wants done.
type Call struct {
	Names     []string // the tool's name, then its aliases
	Dangerous bool
	// Routine is set for a model's command or workspace file change that names no file of secrets,
	// and none from another chat. A task approval covers nothing else.
	Routine bool

	// The rest is set for commands only.
	Script     string
	Dir        string // absolute, with links resolved, unless the channel has an environment
	Unconfined bool
	ReadOnly   bool
	Background bool
	Named      *config.Command
	Servers    []*config.Server // none for a command on this host, or in the channel's environment
	Rolling    bool
}

// Outcome is what policy makes of a call.
type Outcome string

// The outcomes.
const (
	Run  Outcome = "run"
	Ask  Outcome = "ask"
	Deny Outcome = "deny"
)

// Verdict is an outcome with its reasons.
type Verdict struct {
	Outcome   Outcome
	Why       string
	Mode      shell.Mode
	Grantable bool     // a grant would spare the next such question
	Coverable bool     // so would a task approval
	Covered   []string // the pins of the servers that it would cover
	Under     string   // the request whose task approval lets it run
	Unasked   bool     // denied only because there is nobody to ask
	Advice    string   // for the requester, when they may have expected no question
	Terms     *Terms   // nil unless an entry of approvals matches
	Steps     []Step   // how it was reached
}

// Step is one question that policy asked, and the setting that answered it.
type Step struct {
	Check  string
	Result string
	Pos    config.Pos
}

// Judge decides whether a call runs, is asked about or is refused. Grants are
// those of the asker on this channel.
func (p Policy) Judge(a Asker, c Call, grants []Grant, now time.Time) Verdict {
	j := &judge{Policy: p, asker: a, call: c, grants: grants, now: now, on: config.ServerNames(c.Servers)}
	j.place = p.On(j.on)
	if j.Mode = shell.Confined; c.ReadOnly && j.place.kernelConfines() {
		j.Mode = shell.LookOnly // whatever lets it run
	}
	for _, check := range []func(){
		j.admission, j.binding, j.safety, j.servers, j.named, j.shellSwitch, j.prohibitions,
		j.autoApproval, j.exemptions, j.fallback,
	} {
		if check(); j.Outcome != "" {
			break
		}
	}
	if j.Outcome != Deny && c.Script != "" {
		j.confinement()
	}
	if j.Outcome != Deny && c.Dangerous {
		j.entries()
	}
	if j.Outcome != Deny && c.Script != "" {
		j.lookOnly()
	}
	if j.Outcome == Ask {
		j.someoneToAsk()
	}
	return j.Verdict
}

// judge is a verdict in the making. Each of its checks either settles the outcome or passes.
type judge struct {
	Policy
	Verdict
	asker  Asker
	call   Call
	grants []Grant
	now    time.Time
	line   *shell.Line // nil for a tool that is not a command

	on      []string // the names of the call's servers
	place   Policy   // see [Policy.On]
	vouched bool     // the operator's rules would let it run unasked on this host
}

func (j *judge) pass(check string, pos config.Pos, result string) {
	j.Steps = append(j.Steps, Step{check, result, pos})
}

func (j *judge) settle(o Outcome, check string, pos config.Pos, why string) {
	j.pass(check, pos, why)
	j.Outcome, j.Why = o, why
}

func (j *judge) at(key string) config.Pos { return j.Channel.Origin.Of(key) }

func (j *judge) admission() {
	switch j.asker.Standing {
	case Stranger:
		j.settle(Deny, "admission", j.at("allowed_users"), "the requester is not admitted on this channel")
	case Guest:
		j.pass("admission", j.at("unknown_user_policy"), "let in by unknown_user_policy")
	default:
		j.pass("admission", j.at("allowed_users"), "admitted")
	}
}

func (j *judge) binding() {
	b := j.asker.Binding
	switch {
	case b == nil:
	case !Permits(b, j.call.Names, j.call.Dangerous):
		j.settle(Deny, "binding", b.Pos, "the binding for this chat withholds "+j.call.Names[0])
	default:
		j.pass("binding", b.Pos, "routes to agent "+b.Agent)
	}
}

// Offers reports whether an asker could have a tool used at all, whatever its arguments.
func (p Policy) Offers(a Asker, c Call) bool {
	blocked := c.Dangerous && p.Config.Switches.ToolSafety == config.SafetyBlock
	return Permits(a.Binding, c.Names, c.Dangerous) && !blocked && (c.Named == nil || !c.Named.Users.Set || a.In(c.Named.Users))
}

// Permits reports whether a binding, which may be nil, lets the tool with these names be used.
func Permits(b *config.Binding, names []string, dangerous bool) bool {
	if b == nil {
		return true
	}
	denied := config.IDs{List: b.DenyTools}.Has(names...) || b.Untrusted && dangerous
	return !denied && (!b.AllowTools.Set || b.AllowTools.Has(names...))
}

func (j *judge) safety() {
	switch {
	case !j.call.Dangerous:
		j.settle(Run, "tool", config.Pos{}, "the tool needs no approval")
	case j.Config.Switches.ToolSafety == config.SafetyBlock:
		j.settle(Deny, "tool safety", config.Pos{File: "$GATEWAY_TOOL_SAFETY"}, "GATEWAY_TOOL_SAFETY blocks dangerous tools")
	}
}

func (j *judge) named() {
	const check = "named command"
	here := len(j.on) == 0 // a node checks its own folders
	switch c := j.call.Named; {
	case c == nil:
	case c.Users.Set && !j.asker.In(c.Users):
		j.settle(Deny, check, c.Pos, j.NameUsers(c, ByID))
	case here && c.Unconfined && j.ConfinedCanWrite(j.call.Dir):
		j.settle(Deny, check, c.Pos, fmt.Sprintf("/%s is unconfined and would start in %s, which confined commands can write; give it a cwd elsewhere", c.Name, j.call.Dir))
	case here && len(c.Env) > 0 && j.SharesWithConfined(c, j.call.Dir):
		j.settle(Deny, check, c.Pos, fmt.Sprintf("/%s has secrets in env, and would run where other commands can plant files; "+
			"give it a cwd that they cannot write, on a channel with no environment", c.Name))
	case c.Ask:
		j.settle(Ask, check, c.Pos, "/"+c.Name+" always asks")
	case j.asker.Stale && j.asker.Via == ViaChat:
		j.settle(Ask, check, c.Pos, tooOld)
	case !j.exempt(check, c.Pos, "/"+c.Name+" has ask: false"):
		j.settle(Ask, check, c.Pos, "it needs approval")
	}
}

func (j *judge) shellSwitch() {
	switch {
	case j.call.Script == "", j.asker.Via == ViaWorkflow: // its steps are the operator's own
	case !j.Channel.Shell.Allow:
		j.settle(Deny, "shell", j.at("allow_shell"), "the shell is off on this channel; allow_shell: true turns it on")
	default:
		j.pass("shell", j.at("allow_shell"), "on")
	}
}

// prohibitions applies the deny and ask rules, which outrank every way of running unasked.
func (j *judge) prohibitions() {
	if j.call.Script == "" {
		return
	}
	rules := j.Channel.Permissions
	var err error
	if j.line, err = shell.Parse(j.call.Script); err != nil {
		outcome := Ask
		if rules.DenyByDefault {
			outcome = Deny
		}
		j.settle(outcome, "rules", j.at("permissions.default"), "the command does not parse, so no rule can vouch for it: "+err.Error())
	} else if rule, ok := j.line.Caught(rules.Deny); ok {
		j.settle(Deny, "rules", rule.Pos, fmt.Sprintf("it matches the deny rule %q", rule.Text))
	} else if rule, ok := j.line.Caught(rules.Ask); ok {
		j.settle(Ask, "rules", rule.Pos, fmt.Sprintf("it matches the ask rule %q", rule.Text))
	} else {
		j.pass("rules", config.Pos{}, "no deny or ask rule matches")
	}
}

func (j *judge) autoApproval() {
	yes, why, key := j.Policy.autoApproval(j.asker)
	if len(j.on) > 0 {
		yes, why = false, "a command for a server is never auto-approved"
	}
	if yes {
		j.settle(Run, "auto-approval", j.at(key), why)
		return
	}
	j.pass("auto-approval", j.at(key), why)
	if why == NoOperator {
		j.Advice = why
	}
}

// exemptions looks for an allow rule, a grant or a look-only call.
func (j *judge) exemptions() {
	if j.line == nil {
		return
	}
	rules, _ := j.line.AllowedBy(j.Channel.Permissions.Allow)
	for _, rule := range rules {
		j.exempt("allow rule", rule.Pos, fmt.Sprintf("it matches the allow rule %q", rule.Text))
	}
	if j.Outcome == Run {
		return
	}
	if i := slices.IndexFunc(j.grants, j.granted); i >= 0 {
		j.settle(Run, "grant", config.Pos{}, fmt.Sprintf("granted by %s as %s", j.grants[i].Approver, j.grants[i].ID))
		return
	}
	if j.Mode == shell.LookOnly && j.Channel.Shell.AutoApproveReadOnly && j.place.Channel.Environment == nil {
		j.exempt("look-only", j.at("auto_approve_readonly"), "it runs look-only, where it can change nothing")
	}
	if j.vouched {
		return
	}
	why := "no allow rule, grant or look-only mode covers it"
	if rule, near := j.line.Caught(j.Channel.Permissions.Allow); near && !j.line.Plain() {
		why += fmt.Sprintf("; %q would, but for a glob, variable, substitution or redirection in the line", rule.Text)
	}
	j.pass("exemptions", config.Pos{}, why)
}

func (j *judge) granted(g Grant) bool {
	return j.mayGrant() && g.Connection == nil && g.Channel == j.Channel.Name && g.Agent == j.asker.Agent && g.User == j.asker.ID &&
		g.Command == j.call.Script && g.Dir == j.call.Dir && j.now.Before(g.Expires) &&
		samePlaces(g.Pins, config.ServerPins(j.call.Servers)) && (j.call.Rolling || !g.Rolling) &&
		(j.WithinFence(g.Fence, j.Mode) || j.WithinFence(g.Fence, shell.Confined))
}

func (j *judge) mayGrant() bool {
	return j.line != nil && !j.call.Background && j.Channel.Approval.Quorum <= 1 && !j.Channel.Permissions.DenyByDefault
}

func (j *judge) fallback() {
	if j.line != nil && j.Channel.Permissions.DenyByDefault && !j.vouched {
		j.settle(Deny, "default", j.at("permissions.default"), "no allow rule covers it, and permissions.default is deny")
		return
	}
	coverable := j.call.Routine && !j.call.Unconfined && !j.call.Background && j.offersTasks()
	j.Covered = config.ServerPins(j.call.Servers)
	if standing := j.asker.Task; coverable && standing != nil {
		if Among(standing.Task.Pins, j.Covered) {
			j.Under = standing.ID
			j.settle(Run, "task", j.at("approval_task"), "its task was approved with "+j.Under)
			return
		}
		// A new approval takes the place of the one that stands, so it has that one's servers too.
		j.Covered = slices.Compact(slices.Sorted(slices.Values(slices.Concat(standing.Task.Pins, j.Covered))))
	}
	j.Grantable, j.Coverable = j.mayGrant(), coverable
	j.settle(Ask, "default", j.at("permissions.default"), "it needs approval")
}

// confinement can only tighten the outcome: running unconfined takes a person.
func (j *judge) confinement() {
	const check = "confinement"
	why := "it would run unconfined, which always takes a person"
	mode := shell.Unconfined
	if !j.place.Channel.OnHost() { // an environment holds its commands whatever they ask for
		mode = shell.Confined
	}
	switch {
	case j.call.Named != nil && j.call.Named.Unconfined:
		j.Mode = mode
		return
	case j.place.CannotConfine():
		why = fmt.Sprintf("this host cannot confine commands (%v), so each takes a person until the config says `sandbox: off` or names a Docker or cloud environment", j.Machine.Unconfinable)
	case !j.call.Unconfined:
		return
	}
	j.Mode, j.Grantable, j.Advice = mode, false, ""
	if j.Channel.Sandbox.Escalate || j.Channel.Sandbox.Off {
		j.settle(Ask, check, j.at("sandbox.escalate"), why)
	} else {
		j.settle(Deny, check, j.at("sandbox.escalate"), "it would run unconfined, and sandbox.escalate is false")
	}
}

// lookOnly refuses a call that says that it only looks and cannot be held to that,
// unless a card will tell its approver what it can really do.
func (j *judge) lookOnly() {
	switch {
	case !j.call.ReadOnly || j.Mode == shell.LookOnly:
	case j.call.Unconfined:
		j.settle(Deny, "look-only", config.Pos{}, "a call cannot be both read_only and unconfined; leave one out")
	case j.Outcome == Run:
		j.settle(Deny, "look-only", config.Pos{}, "nothing here can hold a command to looking only; ask again without read_only")
	}
}

func (j *judge) someoneToAsk() {
	route := j.Route()
	if route.Backend == Nobody {
		j.Unasked = true
		j.settle(Deny, "route", j.at(route.Key), "there is nobody to ask: set approval_channel or approval_mode")
		return
	}
	j.pass("route", j.at(route.Key), "asks "+j.DescribeRoute())
}
