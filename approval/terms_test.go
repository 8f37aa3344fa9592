package approval

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gateway/channels"
	"gateway/config"
	"gateway/shell/egress"
)

func entries(list ...config.ApprovalEntry) func(*Policy) {
	return func(p *Policy) { p.Channel.Approvals = list }
}

func whenRule(text string) config.When { return config.When{Rule: &rules(text)[0]} }

// asked returns the request that a call of mate's raises.
func asked(t *testing.T, p Policy, c Call) *Request {
	t.Helper()
	v := p.Judge(direct("mate"), c, nil, now)
	if v.Outcome != Ask {
		t.Fatalf("got %s (%s), want it to ask", v.Outcome, v.Why)
	}
	r := &Request{Source: Source{Channel: "chat", From: admitted("mate")}, Target: Target{Fence: p.Fence(v.Mode)}}
	p.Open(r, v, now)
	return r
}

func TestNothingDodgesAnEntry(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	settings := []func(*Policy){
		lookOnly, sandboxOff, inDocker, oldKernel,
		func(p *Policy) { p.Channel.Permissions.Allow = rules("*") },
		func(p *Policy) { p.Channel.Shell.AcknowledgeExposed = true },
		func(p *Policy) { p.Channel.Approval.WebhookURL = "url" },
	}
	scripts := []string{
		"kubectl delete pod x", "kubectl -n prod delete pod x", "sudo env A=1 kubectl delete x", `sh -c 'kubectl delete x'`,
		"echo $(/usr/bin/kubectl delete x)", "echo x | xargs kubectl delete", "kubectl delete x\necho 'open",
	}
	for i := range 5000 {
		p := policy("slack", entries(config.ApprovalEntry{When: whenRule("kubectl delete *"), Users: ids("Ulead")}))
		p.Channel.Approval.Task = time.Hour
		for _, set := range settings {
			if random.IntN(3) == 0 {
				set(&p)
			}
		}
		call, asker := command(scripts[random.IntN(len(scripts))]), direct([]string{"owner", "mate"}[random.IntN(2)])
		call.Routine, call.ReadOnly, asker.Task = true, random.IntN(2) == 0, &Request{ID: "apr-1", Task: &Task{}}
		v := p.Judge(asker, call, []Grant{grantOf(p, call.Script)}, now)
		var r Request
		p.Open(&r, v, now)
		if v.Outcome != Ask || r.Grantable || r.Task != nil || r.Backend != Chat || !slices.Equal(r.Approvers, []string{"Ulead"}) {
			t.Fatalf("case %d: %+v gives %+v", i, call, r)
		}
	}
}

func TestWhatAnEntryMatches(t *testing.T) {
	yes, no := true, false
	deploy := Call{Names: []string{"deploy"}, Dangerous: true, Script: "ls", Dir: "/srv", Named: &config.Command{Name: "deploy"}}
	unconfined := command("ls")
	unconfined.Unconfined = true
	for _, tt := range []struct {
		name string
		when config.When
		call Call
		want bool
	}{
		{"its command", config.When{Command: "deploy"}, deploy, true},
		{"another command", config.When{Command: "other"}, deploy, false},
		{"a rule, and a named command", whenRule("ls *"), deploy, false},
		{"its chat", config.When{Chat: "dm"}, command("ls"), true},
		{"the chat around a thread", config.When{Chat: "prod"}, command("ls"), true},
		{"its chat, and a tool", config.When{Chat: "dm"}, Call{Names: []string{"write_file"}, Dangerous: true}, true},
		{"its chat, and a safe tool", config.When{Chat: "dm"}, Call{Names: []string{"read_file"}}, false},
		{"only one of two conditions", config.When{Chat: "dm", Unconfined: &yes}, command("ls"), false},
		{"unconfined", config.When{Unconfined: &yes}, unconfined, true},
		{"confined", config.When{Unconfined: &no}, unconfined, false},
	} {
		asker := direct("owner")
		asker.Within = "prod"
		if v := policy("slack", entries(config.ApprovalEntry{When: tt.when})).Judge(asker, tt.call, nil, now); (v.Terms != nil) != tt.want {
			t.Errorf("%s: got %s (%s)", tt.name, v.Outcome, v.Why)
		}
	}
	p := policy("slack", withRules, entries(config.ApprovalEntry{When: whenRule("shutdown *")}))
	if v := p.Judge(direct("owner"), command("shutdown now"), nil, now); v.Outcome != Deny {
		t.Errorf("an entry has lifted a refusal: %s", v.Why)
	}
}

func TestAnEntryWithOnlyATimeoutAsksLikeAnyOther(t *testing.T) {
	p := policy("slack", entries(config.ApprovalEntry{When: whenRule("rm *"), Timeout: time.Minute}))
	p.Channel.Permissions.Allow = rules("rm *")
	if r := asked(t, p, command("rm old")); r.Grantable || r.Deadline != now.Add(time.Minute) {
		t.Errorf("the request is %+v", r)
	}
}

func TestOfSeveralEntriesTheStrictestHolds(t *testing.T) {
	no := false
	p := policy("slack", entries(
		config.ApprovalEntry{When: whenRule("make *"), Users: ids("a", "b", "c", "mate"), Chat: "room", Timeout: time.Hour},
		config.ApprovalEntry{When: config.When{Chat: "dm"}, Users: ids("group:1", "a", "mate"), Quorum: 2, Chat: "other", Self: &no},
	))
	r := asked(t, p, command("make"))
	if r.Quorum != 2 || r.Cards[0].To != "room" || r.Deadline != now.Add(time.Hour) {
		t.Errorf("the request is %+v", r)
	}
	for _, tt := range []struct {
		by   Person
		want error
	}{
		{admitted("owner"), ErrNotApprover},
		{admitted("c"), ErrNotApprover},
		{Person{ID: "d", Groups: []string{"group:1"}, Standing: Admitted}, ErrNotApprover},
		{admitted("mate"), ErrOwnRequest},
		{admitted("a"), nil},
		{Person{ID: "b", Groups: []string{"group:1"}, Standing: Admitted}, nil},
	} {
		if err := p.Decide(r, Decision{Choice: channels.Approve, By: in("room", tt.by)}, now); !errors.Is(err, tt.want) {
			t.Errorf("%s: got %v, want %v", tt.by.ID, err, tt.want)
		}
	}
	if r.State != Approved {
		t.Errorf("it is %s", r.State)
	}

	p.Channel.Approvals[1].Users = ids("a", "mate")
	if v := p.Judge(direct("mate"), command("make"), nil, now); v.Outcome != Deny {
		t.Errorf("with one approver left of two, got %s (%s)", v.Outcome, v.Why)
	}
}

func TestAPersonHasOneVoteInChatAndConsole(t *testing.T) {
	p := policy("slack", entries(config.ApprovalEntry{When: whenRule("make *"), Users: ids("a", "b", "mate"), Quorum: 2, Chat: "room"}))
	r := asked(t, p, command("make"))
	console := func(id string) Person { return Person{Via: ViaConsole, ID: id, Standing: Admitted} }
	for _, tt := range []struct {
		by   Person
		want error
	}{
		{console("mate"), ErrOwnRequest}, {console("owner"), ErrNotApprover}, {Person{Via: ViaConsole, ID: "b"}, ErrNotApprover},
		{console("a"), nil}, {in("room", admitted("a")), ErrCounted}, {console("b"), nil},
	} {
		if r.State != Pending {
			t.Fatalf("it is %s before the vote of %s", r.State, tt.by.ID)
		}
		if err := p.Decide(r, Decision{Choice: channels.Approve, By: tt.by}, now); !errors.Is(err, tt.want) {
			t.Errorf("%s: got %v, want %v", tt.by.ID, err, tt.want)
		}
	}
}

func TestAnEntryThatIsAddedLaterOutranksAnApproval(t *testing.T) {
	for _, by := range []Person{in("dm", admitted("owner")), {Via: ViaControl}, {Via: ViaControl, Override: true}} {
		p := policy("slack")
		r := asked(t, p, command("make"))
		if err := p.Decide(r, Decision{Choice: channels.Approve, By: by}, now); err != nil {
			t.Fatal(err)
		}
		p.Channel.Approvals = []config.ApprovalEntry{{When: whenRule("make *"), Users: ids("lead")}}
		if p.StillApproved(r, p.Judge(direct("mate"), command("make"), nil, now), r.Approvals) == nil {
			t.Errorf("the approval of %+v still holds", by)
		}
	}
}

func TestAHostCardHasTheTermsOfItsCommand(t *testing.T) {
	p := policy("slack", entries(config.ApprovalEntry{When: whenRule("make *"), Users: ids("Ulead")}))
	p.Machine.AsksForHosts = func(*config.Channel) bool { return true }
	parent, q := asked(t, p, command("make")), egress.Question{Host: "example.com", Port: 443}
	r := HostRequest(parent, q)
	if p.Open(&r, p.JudgeHost(parent, q), now); r.Grantable || !slices.Equal(r.Approvers, []string{"Ulead"}) {
		t.Errorf("the host's request is %+v", r)
	}
}

func hundredEntries(p *Policy) {
	for i := range 100 {
		p.Channel.Approvals = append(p.Channel.Approvals, config.ApprovalEntry{When: whenRule(fmt.Sprintf("tool%d apply *", i)), Users: ids("lead")})
	}
}
