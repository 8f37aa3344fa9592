package approval

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"gateway/config"
	"gateway/shell"
)

var now = time.Unix(1_000_000, 0)

func command(script string) Call {
	return Call{Names: []string{"execute_command"}, Dangerous: true, Script: script, Dir: "/work"}
}

func rules(texts ...string) (list []config.Rule) {
	for _, text := range texts {
		list = append(list, config.Rule{Text: text, Words: strings.Fields(text)})
	}
	return list
}

func withRules(p *Policy) {
	p.Channel.Permissions = config.Permissions{Allow: rules("ls *", "git *"), Ask: rules("git push *"), Deny: rules("shutdown *")}
}

func denyByDefault(p *Policy) { p.Channel.Permissions.DenyByDefault = true }
func lookOnly(p *Policy)      { p.Channel.Shell.AutoApproveReadOnly = true }
func oldKernel(p *Policy)     { p.Machine.Unconfinable = errors.New("no Landlock") }
func sandboxOff(p *Policy)    { p.Channel.Sandbox.Off = true }
func noEscalation(p *Policy)  { p.Channel.Sandbox.Escalate = false }
func shellOff(p *Policy)      { p.Channel.Shell.Allow = false }
func inDocker(p *Policy)      { p.Channel.Environment = &config.Environment{Backend: "docker"} }

func mountsSrv(p *Policy) {
	other := &config.Channel{Environment: &config.Environment{Backend: "docker", Mounts: []config.Mount{{Source: "/srv", Target: "/srv"}}}}
	p.Config.Channels = append(p.Config.Channels, other)
}

func safety(s config.ToolSafety) func(*Policy) {
	return func(p *Policy) { p.Config.Switches.ToolSafety = s }
}

func TestJudge(t *testing.T) {
	unconfined, readOnly := command("ls"), command("cat x")
	unconfined.Unconfined, readOnly.ReadOnly = true, true
	allowedReadOnly, stale := command("ls"), direct("owner")
	allowedReadOnly.ReadOnly, stale.Stale = true, true
	named := func(c config.Command, dir string) Call {
		return Call{Names: []string{"deploy"}, Dangerous: true, Script: "./deploy", Dir: dir, Named: &c}
	}
	owner, mate := direct("owner"), direct("mate")
	scheduled, bound := direct("owner"), direct("owner")
	scheduled.Via, bound.Binding = ViaSchedule, &config.Binding{DenyTools: []string{"read_file"}}
	slack := func(changes ...func(*Policy)) Policy { return policy("slack", changes...) }

	for _, tt := range []struct {
		name  string
		p     Policy
		asker Asker
		call  Call
		want  Outcome
		mode  shell.Mode
	}{
		{"a stranger", slack(withRules), Asker{Person: Person{ID: "owner", Direct: true}}, command("ls"), Deny, ""},
		{"shell off", slack(shellOff), owner, command("ls"), Deny, ""},
		{"email is never auto-approved", policy("email"), owner, command("ls"), Ask, shell.Confined},
		{"nor is a schedule", slack(), scheduled, command("ls"), Ask, shell.Confined},
		{"deny outranks auto-approval", slack(withRules), owner, command("ls; sudo shutdown now"), Deny, ""},
		{"ask outranks auto-approval and allow", slack(withRules), owner, command("git push"), Ask, shell.Confined},
		{"what does not parse is asked", slack(withRules), owner, command("ls 'open"), Ask, shell.Confined},
		{"allow", slack(withRules), mate, command("ls -l | git hash-object --stdin"), Run, shell.Confined},
		{"allow needs every command", slack(withRules), mate, command("ls; cat x"), Ask, shell.Confined},
		{"default deny", slack(withRules, denyByDefault), mate, command("cat x"), Deny, ""},
		{"nonsense does not get round default deny", slack(denyByDefault), mate, command("ls 'open"), Deny, ""},
		{"nor does unconfined", slack(denyByDefault), mate, unconfined, Deny, ""},
		{"unconfined takes a person", slack(withRules), owner, unconfined, Ask, shell.Unconfined},
		{"even with the sandbox off", slack(sandboxOff), owner, unconfined, Ask, shell.Unconfined},
		{"an environment is not left", slack(inDocker), owner, unconfined, Ask, shell.Confined},
		{"no escalation", slack(noEscalation), owner, unconfined, Deny, ""},
		{"an old kernel asks", slack(oldKernel, withRules), owner, command("ls"), Ask, shell.Unconfined},
		{"until the sandbox is off", slack(oldKernel, sandboxOff), owner, command("ls"), Run, shell.Confined},
		{"or there is an environment", slack(oldKernel, inDocker), owner, command("ls"), Run, shell.Confined},
		{"look-only", slack(lookOnly), mate, readOnly, Run, shell.LookOnly},
		{"look-only is opt-in, and holds once approved", slack(), mate, readOnly, Ask, shell.LookOnly},
		{"look-only under an allow rule", slack(withRules), mate, allowedReadOnly, Run, shell.LookOnly},
		{"look-only under auto-approval", slack(), owner, readOnly, Run, shell.LookOnly},
		{"never unasked where nothing holds it", slack(withRules, inDocker), mate, allowedReadOnly, Deny, ""},
		{"nor with the sandbox off", slack(sandboxOff), owner, readOnly, Deny, ""},
		{"an old message is not auto-approved", slack(), stale, command("ls"), Ask, shell.Confined},
		{"look-only needs the kernel", slack(lookOnly, inDocker), mate, readOnly, Ask, shell.Confined},
		{"nobody to ask", slack(noOwner, noControlPlane), mate, command("ls"), Deny, ""},
		{"a safe tool", slack(shellOff), mate, Call{Names: []string{"read_file"}}, Run, ""},
		{"a binding withholds it", slack(), bound, Call{Names: []string{"read_file"}}, Deny, ""},
		{"a dangerous tool asks", slack(shellOff), mate, Call{Names: []string{"write_file"}, Dangerous: true}, Ask, ""},
		{"safety off is not for channels", slack(safety(config.SafetyOff)), mate, command("ls"), Ask, shell.Confined},
		{"but for the terminal", policy(config.Terminal, safety(config.SafetyOff)), mate, command("ls"), Run, shell.Confined},
		{"safe blocks everywhere", slack(safety(config.SafetyBlock)), owner, command("ls"), Deny, ""},
		{"a named command asks even the operator", slack(), owner, named(config.Command{Ask: true}, "/work"), Ask, shell.Confined},
		{"its ask is the last word", slack(shellOff), mate, named(config.Command{Unconfined: true}, "/srv"), Run, shell.Unconfined},
		{"unless the message is old", slack(), stale, named(config.Command{}, "/srv"), Ask, shell.Confined},
		{"but not in a writable folder", slack(), mate, named(config.Command{Unconfined: true}, "/work/sub"), Deny, ""},
		{"nor in another channel's mount", slack(mountsSrv), mate, named(config.Command{Unconfined: true}, "/srv"), Deny, ""},
		{"nor for others than its users", slack(), mate, named(config.Command{Users: ids("owner")}, "/work"), Deny, ""},
		{"an empty list of users is nobody", slack(), owner, named(config.Command{Users: ids()}, "/work"), Deny, ""},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got := tt.p.Judge(tt.asker, tt.call, nil, now)
			if got.Outcome != tt.want || tt.mode != "" && got.Mode != tt.mode || got.Why == "" {
				t.Errorf("got %s, %s (%s); want %s, %s", got.Outcome, got.Mode, got.Why, tt.want, tt.mode)
			}
		})
	}
}

func grantOf(p Policy, script string) Grant {
	return Grant{Channel: "chat", Agent: "a", User: "mate", Command: script, Dir: "/work", Fence: p.Fence(shell.Confined), Expires: now.Add(time.Second)}
}

func TestAGrantIsExact(t *testing.T) {
	for name, change := range map[string]func(*Grant, *Policy){
		"":              func(*Grant, *Policy) {},
		"other command": func(g *Grant, _ *Policy) { g.Command += " " },
		"other folder":  func(g *Grant, _ *Policy) { g.Dir = "/srv" },
		"other person":  func(g *Grant, _ *Policy) { g.User = "third" },
		"other agent":   func(g *Grant, _ *Policy) { g.Agent = "b" },
		"other channel": func(g *Grant, _ *Policy) { g.Channel = "other" },
		"run out":       func(g *Grant, _ *Policy) { g.Expires = now },
		"wider sandbox": func(_ *Grant, p *Policy) { sandboxOff(p) },
		"a quorum":      func(_ *Grant, p *Policy) { p.Channel.Approval.Quorum = 2 },
	} {
		p := policy("slack")
		g := grantOf(p, "make")
		change(&g, &p)
		if got := p.Judge(direct("mate"), command("make"), []Grant{g}, now); (got.Outcome == Run) != (name == "") {
			t.Errorf("%q: got %s (%s)", name, got.Outcome, got.Why)
		}
	}
}

func TestNoMixOfSettingsRunsWhatMustNot(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	chance := func() bool { return random.IntN(3) == 0 }
	settings := []func(*Policy){denyByDefault, lookOnly, oldKernel, sandboxOff, noEscalation, shellOff, inDocker, noOwner, noControlPlane,
		safety(config.SafetyOff), func(p *Policy) { p.Channel.Shell.AcknowledgeExposed = true }, func(p *Policy) { p.Machine.Loopback = false }}
	scripts := []string{"ls", "git push", "shutdown now", "ls 'open", "cat x"}
	ran := 0
	for i := range 20_000 {
		p := policy([]string{"slack", "email", config.Terminal}[random.IntN(3)], withRules)
		for _, set := range settings {
			if chance() {
				set(&p)
			}
		}
		call := command(scripts[random.IntN(len(scripts))])
		call.Unconfined, call.ReadOnly = chance(), chance()
		asker := direct([]string{"owner", "mate"}[random.IntN(2)])
		asker.Standing, asker.Direct = Standing(random.IntN(3)), chance()
		v := p.Judge(asker, call, []Grant{grantOf(p, call.Script)}, now)

		refused := asker.Standing == Stranger || !p.Channel.Shell.Allow || call.Script == "shutdown now"
		needsPerson := call.Unconfined || p.CannotConfine() || call.Script == "git push" || call.Script == "ls 'open"
		if refused && v.Outcome != Deny || v.Outcome == Run && (needsPerson || v.Mode == shell.Unconfined) {
			t.Fatalf("case %d: %+v by %+v gives %+v", i, call, asker, v)
		}
		if v.Outcome == Run && call.ReadOnly && v.Mode != shell.LookOnly {
			t.Fatalf("case %d: %+v says that it only looks, and gives %+v", i, call, v)
		}
		if v.Outcome == Run {
			ran++
		}
	}
	if ran == 0 {
		t.Error("no case ran, so the test shows nothing")
	}
}

func BenchmarkVerdictUnderAThousandRulesAndAHundredEntries(b *testing.B) {
	p := policy("slack", hundredEntries)
	for i := range 334 {
		list := &p.Channel.Permissions
		list.Allow = append(list.Allow, rules(fmt.Sprintf("tool%d get *", i))...)
		list.Ask = append(list.Ask, rules(fmt.Sprintf("tool%d delete *", i))...)
		list.Deny = append(list.Deny, rules(fmt.Sprintf("tool%d wipe *", i))...)
	}
	for b.Loop() {
		p.Judge(direct("mate"), command("tool333 get pods -o wide | tool332 get x"), nil, now)
	}
}
