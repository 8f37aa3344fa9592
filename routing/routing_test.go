package routing

import (
	"context"
	"errors"
	"testing"

	"gateway/approval"
	"gateway/channels"
	"gateway/channels/all"
	"gateway/config"
)

func ids(list ...string) config.IDs { return config.IDs{Set: true, List: list} }

func policy(platform string, ch config.Channel) approval.Policy {
	traits, _ := all.Platforms.Find(platform)
	ch.Name, ch.Platform = "chat", traits.Platform
	return approval.Policy{Channel: &ch, Config: &config.Config{Agents: []*config.Agent{{Key: "first"}}}}
}

func TestStanding(t *testing.T) {
	member := []string{channels.Workspace}
	for _, tt := range []struct {
		name     string
		platform string
		ch       config.Channel
		groups   []string
		want     approval.Standing
	}{
		{"nothing set", "telegram", config.Channel{}, nil, approval.Stranger},
		{"the owner", "telegram", config.Channel{Owner: "me"}, nil, approval.Admitted},
		{"listed", "telegram", config.Channel{AllowedUsers: ids("me")}, nil, approval.Admitted},
		{"by role", "discord", config.Channel{AllowedUsers: ids("role:1")}, []string{"role:1"}, approval.Admitted},
		{"by another role", "discord", config.Channel{AllowedUsers: ids("role:1")}, []string{"role:2"}, approval.Stranger},
		{"an approver", "telegram", config.Channel{Approval: config.Approval{Users: ids("me")}}, nil, approval.Admitted},
		{"cards go to them", "telegram", config.Channel{Approval: config.Approval{Chat: "me"}}, nil, approval.Admitted},
		{"cards go to their chat", "slack", config.Channel{Approval: config.Approval{Chat: "dm"}}, nil, approval.Admitted},
		{"a workspace member", "slack", config.Channel{}, member, approval.Admitted},
		{"a workspace guest", "slack", config.Channel{}, nil, approval.Stranger},
		{"a member, under an empty list", "slack", config.Channel{AllowedUsers: ids()}, member, approval.Stranger},
		{"an open channel", "telegram", config.Channel{UnknownUsers: config.AllowUnknown}, nil, approval.Guest},
	} {
		if got := (Gate{Policy: policy(tt.platform, tt.ch)}).Standing(approval.Person{ID: "me", Groups: tt.groups, Chat: "dm", Direct: true}); got != tt.want {
			t.Errorf("%s: got %d, want %d", tt.name, got, tt.want)
		}
	}
	if got := (Gate{Policy: policy("telegram", config.Channel{})}).Standing(approval.Person{}); got != approval.Stranger {
		t.Errorf("an empty id matches an unset owner: %d", got)
	}
}

func TestPickTakesPriorityThenSpecificityThenRoutes(t *testing.T) {
	p := policy("discord", config.Channel{
		Routes: map[string]string{"dm": "direct"},
		Bindings: []config.Binding{
			{Agent: "room", ChannelID: "room", ChatType: "channel", Account: "chat"},
			{Agent: "role", Role: "role:1"},
			{Agent: "peer", Peer: "vip"},
			{Agent: "urgent", ChannelID: "incident", Priority: 1},
			{Agent: "elsewhere", Account: "other", Priority: 9},
		},
	})
	for _, tt := range []struct {
		user, role, chat, parent string
		kind                     channels.ChatKind
		want                     string
	}{
		{"me", "", "x", "", channels.DM, "direct"},
		{"me", "", "x", "", channels.Channel, "first"},
		{"me", "", "thread", "room", channels.Channel, "room"},
		{"me", "role:1", "room", "", channels.Channel, "role"},
		{"vip", "role:1", "room", "", channels.Channel, "peer"},
		{"vip", "role:1", "incident", "", channels.Channel, "urgent"},
	} {
		m := approval.Source{Chat: tt.chat, Within: tt.parent, ChatKind: tt.kind}
		if got := Pick(p, approval.Person{ID: tt.user, Groups: []string{tt.role}}, m).Agent; got != tt.want {
			t.Errorf("%+v: got %s", tt, got)
		}
	}
}

type brokenDirectory struct{}

func (brokenDirectory) Memberships(context.Context, string, []string) ([]string, error) {
	return []string{"role:1"}, errors.New("down")
}

func TestAFailedGroupLookUpNeverWidensAccess(t *testing.T) {
	p := policy("discord", config.Channel{Owner: "owner", AllowedUsers: ids("role:1")})
	admitted := func(id string) bool {
		person, err := Gate{Policy: p}.Identify(t.Context(), brokenDirectory{}, approval.Person{ID: id})
		if len(person.Groups) > 0 || err == nil {
			t.Errorf("%s is %+v, with the error %v", id, person, err)
		}
		return person.Standing != approval.Stranger
	}
	if admitted("other") || !admitted("owner") {
		t.Error("want the owner alone admitted")
	}
	p.Channel.Bindings = []config.Binding{{Role: "role:2", Untrusted: true}}
	if admitted("owner") {
		t.Error("the owner got round a binding that may restrict them")
	}
}
