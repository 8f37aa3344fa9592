package approval

import (
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"gateway/channels/all"
	"gateway/config"
)

// policy returns the defaults of a shell-enabled channel, after the given changes.
func policy(platform string, changes ...func(*Policy)) Policy {
	traits := config.Builtin(platform)
	if p, ok := all.Platforms.Find(platform); ok {
		traits = p.Platform
	}
	ch := &config.Channel{
		Name: "chat", Platform: traits, Owner: "owner",
		Shell:    config.Shell{Allow: true, AutoApprove: true, Timeout: 5 * time.Minute},
		Approval: config.Approval{Mode: config.ModeChannel, Quorum: 1, Self: true, Timeout: 5 * time.Minute},
		Sandbox:  config.Sandbox{Network: config.NetworkOpen, Escalate: true},
	}
	cfg := &config.Config{Gateway: config.Gateway{ControlPlane: true, Workspace: "/work", StateDir: "/state"}, Channels: []*config.Channel{ch}}
	p := Policy{Config: cfg, Channel: ch, Machine: Machine{Loopback: true, Resolve: config.Resolve}}
	for _, change := range changes {
		change(&p)
	}
	return p
}

func ids(list ...string) config.IDs { return config.IDs{Set: true, List: list} }
func admitted(id string) Person     { return Person{Via: ViaChat, ID: id, Standing: Admitted} }
func direct(id string) Asker        { return Asker{Person: in("dm", admitted(id)), Agent: "a"} }
func noOwner(p *Policy)             { p.Channel.Owner = "" }
func noControlPlane(p *Policy)      { p.Config.Gateway.ControlPlane = false }

func approvers(list ...string) func(*Policy) {
	return func(p *Policy) { p.Channel.Approval.Users = ids(list...) }
}

func cardsTo(chat string) func(*Policy) { return func(p *Policy) { p.Channel.Approval.Chat = chat } }

func TestExposureMatrix(t *testing.T) {
	for bits := range 1 << 6 {
		bit := func(n int) bool { return bits>>n&1 == 1 }
		auto, acknowledged, loopback, groupPolicy, inDM, fromOperator := bit(0), bit(1), bit(2), bit(3), bit(4), bit(5)
		p := policy("slack")
		p.Channel.Shell.AutoApprove, p.Channel.Shell.AcknowledgeExposed, p.Machine.Loopback = auto, acknowledged, loopback
		if groupPolicy {
			p.Channel.GroupPolicy = config.MentionOnly
		}
		asker := direct("mate")
		asker.Direct = inDM
		if fromOperator {
			asker.ID = "owner"
		}

		want := auto && (acknowledged || loopback && !groupPolicy && inDM && fromOperator)
		if got := p.Judge(asker, command("ls"), nil, time.Time{}); (got.Outcome == Run) != want {
			t.Errorf("case %06b: got %s (%s)", bits, got.Outcome, got.Why)
		}
		warned := strings.Contains(strings.Join(p.Warnings(), ""), "Channel 'chat' enables shell on an exposed/multi-user surface")
		if want := auto && !acknowledged && (!loopback || groupPolicy); warned != want {
			t.Errorf("case %06b: warned is %t", bits, warned)
		}
	}
}

func TestOperator(t *testing.T) {
	for _, tt := range []struct {
		owner, paired string
		allowed       []string
		want          string
	}{
		{"owner", "paired", []string{"sole"}, "owner"},
		{"", "paired", []string{"sole"}, "paired"},
		{"", "", []string{"sole"}, "sole"},
		{"", "", []string{"one", "two"}, ""},
		{"", "", []string{"role:1"}, ""},
	} {
		p := policy("discord")
		p.Channel.Owner, p.PairedOwner, p.Channel.AllowedUsers = tt.owner, tt.paired, ids(tt.allowed...)
		if got := p.Operator(); got != tt.want {
			t.Errorf("%+v: got %q", tt, got)
		}
	}
}

func TestLadder(t *testing.T) {
	mode := func(m config.ApprovalMode) func(*Policy) { return func(p *Policy) { p.Channel.Approval.Mode = m } }
	url := func(p *Policy) { p.Channel.Approval.WebhookURL = "key" }
	envURL := func(p *Policy) { p.Channel.Approval.EnvWebhookURL = "variable" }
	envChat := func(p *Policy) { p.Channel.Approval.EnvChat = "variable" }
	home := func(p *Policy) { p.Channel.HomeChannel = "home" }
	sole := func(p *Policy) { p.Channel.AllowedUsers = ids("sole") }
	quorum := func(p *Policy) { p.Channel.Approval.Quorum = 2 }
	cards := func(chats ...string) Route { return Route{Backend: Chat, Chats: chats} }

	for _, tt := range []struct {
		name  string
		p     Policy
		want  Route
		warns bool
	}{
		{"gateway mode outranks a URL", policy("slack", mode(config.ModeGateway), url), Route{Backend: Queue}, false},
		{"http mode outranks a URL", policy("slack", mode(config.ModeHTTP), url), Route{Backend: HTTP}, false},
		{"a URL outranks a chat", policy("slack", url, cardsTo("chat")), Route{Backend: Webhook, URL: "key"}, false},
		{"webhook mode takes the variable", policy("slack", mode(config.ModeWebhook), envURL), Route{Backend: Webhook, URL: "variable"}, false},
		{"the variable alone picks no webhook", policy("slack", envURL), cards("owner"), false},
		{"webhook mode with no URL", policy("slack", mode(config.ModeWebhook)), Route{Backend: Queue}, true},
		{"approval_channel first", policy("telegram", cardsTo("chat"), envChat), cards("chat"), false},
		{"then the owner", policy("telegram", envChat, home), cards("owner"), false},
		{"then the variable", policy("slack", noOwner, envChat, sole), cards("variable"), false},
		{"Discord's home channel", policy("discord", home, envChat), cards("home"), false},
		{"Discord's variable before its owner", policy("discord", envChat), cards("variable"), false},
		{"Discord's owner", policy("discord"), cards("owner"), false},
		{"the sole user", policy("telegram", noOwner, sole), cards("sole"), false},
		{"the named approvers", policy("discord", noOwner, approvers("a", "role:1", "b")), cards("a", "b"), false},
		{"approvers stand by for the owner", policy("slack", approvers("owner", "b")), Route{Backend: Chat, Chats: []string{"owner"}, Spare: []string{"b"}}, false},
		{"a quorum asks them all", policy("slack", approvers("owner", "b"), quorum), cards("owner", "b"), false},
		{"nobody to write to", policy("slack", noOwner), Route{Backend: Queue}, false},
		{"WhatsApp has no cards", policy("whatsapp", cardsTo("chat")), Route{Backend: Queue}, false},
		{"nor has email", policy("email"), Route{Backend: Queue}, false},
		{"the last rung", policy("slack", noOwner, noControlPlane), Route{Backend: Nobody}, true},
		{"no queue without the control plane", policy("slack", mode(config.ModeGateway), noControlPlane), Route{Backend: Nobody}, true},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got := tt.p.Route()
			warns := got.Warning != ""
			if got.Key, got.Warning = "", ""; len(got.Spare) == 0 {
				got.Spare = nil
			}
			if !reflect.DeepEqual(got, tt.want) || warns != tt.warns {
				t.Errorf("got %+v (warns: %t), want %+v", got, warns, tt.want)
			}
		})
	}
}

func TestAFolderIsWritableThroughALinkEvenBeforeItExists(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(os.Mkdir(dir+"/shared", 0o700), os.Symlink("shared", dir+"/link")); err != nil {
		t.Fatal(err)
	}
	p := policy("slack")
	p.Config.Gateway.Workspace, p.Config.Gateway.StateDir = dir+"/work", dir+"/state"
	p.Config.Channels = []*config.Channel{p.Channel, {Sandbox: config.Sandbox{Write: []string{dir + "/shared"}}}}
	for path, want := range map[string]bool{"/link/later": true, "/work/a": true, "/elsewhere": false} {
		if got := p.ConfinedCanWrite(dir + path); got != want {
			t.Errorf("%s is writable: %t, want %t", path, got, want)
		}
	}
}
