package approval

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"gateway/channels"
	"gateway/config"
	"gateway/config/secret"
)

func TestARuleEasesOnlyWhatItNames(t *testing.T) {
	yes := true
	p := policy("slack", approvers("a", "b", "mate"), entries(config.ApprovalEntry{When: whenRule("make *"), Quorum: 1, Self: &yes}))
	p.Channel.Approval.Quorum, p.Channel.Approval.Self = 2, false
	for script, eased := range map[string]bool{
		"make test": true, "make a && make b": true,
		"make test; touch other": false, "make $(touch other)": false, "touch other\necho 'open": false,
	} {
		if terms := asked(t, p, command(script)).Terms; (terms.Quorum == 1) != eased || terms.Self != eased {
			t.Errorf("%q has the terms %+v", script, terms)
		}
	}
	p.Channel.Approvals[0].When = config.When{Chat: "dm"}
	if r := asked(t, p, command("make test; touch other")); r.Quorum != 1 {
		t.Errorf("an entry for the whole chat gives a quorum of %d", r.Quorum)
	}
}

func TestTheConsoleIsNoWayRoundAnEntrysChat(t *testing.T) {
	owner := Person{Via: ViaConsole, ID: "owner", Standing: Admitted}
	for chat, want := range map[string]error{"": nil, "owner": nil, "Csecurity": ErrNotApprover} {
		p := policy("slack", entries(config.ApprovalEntry{When: whenRule("make *"), Chat: chat}))
		if err := p.MayDecide(asked(t, p, command("make")), owner, true); !errors.Is(err, want) {
			t.Errorf("with the chat %q, got %v, want %v", chat, err, want)
		}
	}
}

func TestSecretsAreKeptFromAnotherChannelsConfinedCommands(t *testing.T) {
	deploy := &config.Command{Name: "deploy", Env: map[string]secret.Value{"TOKEN": {}}}
	beside := func(p *Policy) { p.Config.Channels = append(p.Config.Channels, policy("slack").Channel) }
	for _, tt := range []struct {
		p    Policy
		dir  string
		want Outcome
	}{
		{policy("slack", sandboxOff), "/work", Run},
		{policy("slack", sandboxOff, beside), "/work", Deny},
		{policy("slack", sandboxOff, beside), "/srv", Run},
	} {
		call := Call{Names: []string{"deploy"}, Dangerous: true, Script: "./deploy", Dir: tt.dir, Named: deploy}
		if v := tt.p.Judge(direct("mate"), call, nil, now); v.Outcome != tt.want {
			t.Errorf("in %s, of %d channels: got %s (%s)", tt.dir, len(tt.p.Config.Channels), v.Outcome, v.Why)
		}
	}
}

func TestAnArgumentCannotPoseAsANamedCommandsScript(t *testing.T) {
	r := &Request{Kind: NamedCommand, Action: Action{Tool: "deploy", Args: []string{"v2\n# runs:\ntrue"}, Script: "./deploy"}}
	if got, want := r.Subject(), `/deploy 'v2\n# runs:\ntrue'`+"\n# runs:\n./deploy"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestACardShowsTheEndOfALongFolder(t *testing.T) {
	dir := "/" + strings.Repeat("d", 194) + "/prod"
	fields := Card(&Request{Kind: Command, Target: Target{Host: "web-1", Dir: dir}}).Fields
	if want := []channels.Field{{Label: "Runs on", Value: "web-1"}, {Label: "Folder", Value: dir}}; !slices.Equal(fields, want) {
		t.Errorf("got %v", fields)
	}
}
