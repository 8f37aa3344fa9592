package discord

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bwmarrin/discordgo"
	"go.uber.org/zap"

	"gateway/channels"
	"gateway/config"
	"gateway/test/channeltest"
	"gateway/test/sim"
	"gateway/test/sim/discordsim"
)

func FuzzFormat(f *testing.F) { channeltest.FuzzFormat(f, new(Adapter), discordsim.Read) }

func TestContract(t *testing.T) {
	t.Parallel()
	channeltest.Run(t, func(*testing.T) (sim.Platform, channels.Adapter) {
		s := discordsim.New()
		return s, New(s.Connection(), zap.NewNop())
	})
}

func TestAProxysRefusalIsNotFinal(t *testing.T) {
	channeltest.SurvivesAProxy(t, "1", func(c config.Connection) channels.Adapter { return New(c, zap.NewNop()) })
}

func setUp(t *testing.T) (*discordsim.Server, *Adapter, *channeltest.Bot) {
	t.Parallel()
	s := discordsim.New()
	a := New(s.Connection(), zap.NewNop())
	return s, a, channeltest.NewBot(t, s, a)
}

func TestAThreadIsAChatOfItsOwn(t *testing.T) {
	s, a, b := setUp(t)
	b.Start()
	thread := s.ThreadUnder(s.Group(0), "disk is full")
	m := b.Hear(sim.Message{From: s.User(0), In: thread, Text: "why?"})
	if root, err := a.ThreadRoot(b.Ctx, m); m.Parent != s.Group(0) || !m.FollowUp || m.Addressed || root.Text != "disk is full" {
		t.Errorf("got %+v under %+v, %v", m, root, err)
	}
	if m := b.Hear(sim.Message{From: s.User(0), In: thread, Text: "<@" + s.User(1) + "> look"}); m.FollowUp {
		t.Errorf("a message for someone else is %+v", m)
	}
	m = b.Hear(sim.Message{From: s.User(0), In: channels.Address{Chat: s.Group(0)}, Text: "hi", Mention: true})
	if post := b.Reply(m, "hello")[0]; m.Parent != "" || m.FollowUp || post.ReplyTo != m.ID || m.Sender.Name != "Name of "+s.User(0) {
		t.Errorf("%+v was answered by %+v", m, post)
	}
	s.Behave(discordsim.Behaviour{Denied: discordgo.PermissionReadMessageHistory})
	if post := b.Reply(m, "hello")[0]; post.ReplyTo != "" {
		t.Errorf("got %+v", post)
	}
}

func TestOnlyTheBotsOwnRoleAddressesIt(t *testing.T) {
	s, _, b := setUp(t)
	s.SetMember(discordsim.Bot, discordsim.Member{Roles: []string{discordsim.BotRole, "77"}})
	b.Start()
	say := sim.Message{From: s.User(0), In: channels.Address{Chat: s.Group(0)}, Text: "<@&" + discordsim.BotRole + "> /run ls"}
	if m := b.Hear(say); !m.Addressed || m.Text != "/run ls" {
		t.Errorf("got %+v", m)
	}
	say.Text = "<@&77> lunch?"
	if m := b.Hear(say); m.Addressed {
		t.Errorf("got %+v", m)
	}
}

func TestARepeatedSendPostsOnce(t *testing.T) {
	s, a, b := setUp(t)
	out := channels.Outgoing{To: channels.Address{Chat: s.User(0)}, Nonce: "n1", Text: &channels.Part{Markup: "once"}}
	_, first := b.Post(out)
	if again, err := a.Send(b.Ctx, out); again != first || len(s.Posts()) != 1 {
		t.Errorf("%+v was repeated as %+v, %v", first, again, err)
	}
}

func TestUnreachableChatsAreFinal(t *testing.T) {
	s, a, b := setUp(t)
	s.SetMember(s.User(0), discordsim.Member{ClosedDMs: true})
	for chat, remedy := range map[string]string{s.User(0): "allow direct messages", "42": "Copy ID", "#general": "Copy ID"} {
		_, err := a.Send(b.Ctx, channels.Outgoing{To: channels.Address{Chat: chat}, Text: &channels.Part{Markup: "x"}})
		if !channels.IsFinal(err) || !strings.Contains(err.Error(), remedy) {
			t.Errorf("%s gave %v", chat, err)
		}
	}
}

func TestACardShowsAnyCommandExactly(t *testing.T) {
	s, _, b := setUp(t)
	for _, command := range []string{
		"sh\nls", "echo `date`", "echo ```\n# **a** https://example.com/_a_ :smile:\n```; rm x",
		strings.Repeat("`", maxCardCommand), strings.Repeat("*", maxCardCommand),
	} {
		long := strings.Repeat("*", 300)
		card := &channels.Card{Title: long, Command: command, Status: long, Fields: []channels.Field{{Label: "Empty"}}}
		post, _ := b.Post(channels.Outgoing{To: channels.Address{Chat: s.Group(0)}, Card: card})
		if !strings.Contains(post.Text+"\n", "\n"+command+"\n") || strings.Count(post.Raw, "\u200b") > 1 {
			t.Errorf("%.80q shows as %q", command, post.Text)
		}
	}
}

func TestInteractionsAreAcknowledgedWhileCallsAreSlow(t *testing.T) {
	s, a, b := setUp(t)
	slow := b.Stall(s.Group(0))
	go func() { _ = a.Run(b.Ctx, slow) }()
	b.Must(a.SetMenu(b.Ctx, []channels.MenuItem{{Name: "status"}}))
	card, _ := b.Post(channels.Outgoing{
		To: channels.Address{Chat: slow.Chat}, Card: &channels.Card{RequestID: "r1", Title: "Run?", Buttons: []channels.Choice{channels.Deny}},
	})
	_, err := s.Press(b.Ctx, card, s.User(1), "Deny")
	b.Must(err)
	_, err = s.Invoke(b.Ctx, slow.Chat, s.User(2), "status", "")
	b.Must(err)
	b.Hear(sim.Message{From: s.User(0), Text: "another chat"})

	slow.Release()
	for user, want := range map[string]string{s.User(1): channeltest.PressAnswer, s.User(2): "/status"} {
		if told, err := s.AwaitPrivate(b.Ctx, user); told != want {
			t.Errorf("told %q, %v; want %q", told, err, want)
		}
	}
}

func TestSlashCommandsArriveAsText(t *testing.T) {
	s, a, b := setUp(t)
	b.Must(a.SetMenu(b.Ctx, []channels.MenuItem{{Name: "run", Description: strings.Repeat("long ", 50), TakesText: true}, {Name: "Not.Valid"}}))
	b.Start()
	echo, err := s.Invoke(b.Ctx, s.Group(0), s.User(0), "run", "ls *.go")
	b.Must(err)
	m := b.Message()
	if m.Text != "/run ls *.go" || echo != m.Text || !m.Addressed || m.ID != "" || m.Key == "" || m.Sender.ID != s.User(0) || m.Kind != channels.Channel {
		t.Errorf("got %+v, echoed as %q", m, echo)
	}
}

func TestRoles(t *testing.T) {
	s, a, b := setUp(t)
	groups := []string{"role:11", "role:12", "role:404", "group:11", channels.Workspace}
	expect := func(user string, want ...string) {
		t.Helper()
		if in, err := a.Memberships(b.Ctx, user, groups); err != nil || !slices.Equal(in, want) {
			t.Errorf("%s is in %v, %v; want %v", user, in, err, want)
		}
	}
	s.SetMember(s.User(0), discordsim.Member{Roles: []string{"11"}})
	s.SetMember(s.User(1), discordsim.Member{Roles: []string{"12"}, Pending: true})
	s.SetMember(s.User(2), discordsim.Member{Roles: []string{"12"}, Absent: true})
	expect(s.User(0), "role:11")
	expect(s.User(1))
	expect(s.User(2))

	s.SetMember(s.User(0), discordsim.Member{Roles: []string{"12"}})
	b.Start()
	b.Hear(sim.Message{From: s.User(0), In: channels.Address{Chat: s.Group(0)}, Text: "an event has the news at once"})
	expect(s.User(0), "role:12")

	s.Behave(discordsim.Behaviour{FailMembers: true})
	time.Sleep(membershipAge)
	if in, err := a.Memberships(b.Ctx, s.User(0), groups); err == nil || len(in) > 0 {
		t.Errorf("a failure gave %v, %v", in, err)
	}
}

func TestFilesComeOnlyFromDiscord(t *testing.T) {
	_, a, b := setUp(t)
	other := discordsim.New()
	defer other.Close()
	if _, err := a.Download(b.Ctx, channels.Attachment{Ref: other.Connection().APIURL + "/v9/gateway"}); !channels.IsFinal(err) {
		t.Errorf("got %v", err)
	}
}

func TestCheckNamesMissingPermissionsAndTheInviteLink(t *testing.T) {
	s, a, b := setUp(t)
	s.Behave(discordsim.Behaviour{NoContentIntent: true, Denied: discordgo.PermissionEmbedLinks})
	thread := s.Thread(s.Group(0)).Chat
	got := map[string]channels.Check{}
	for _, c := range a.Check(b.Ctx, []string{thread, "42"}) {
		got[c.Name] = c
	}
	intent := got["message content intent"]
	if !strings.HasSuffix(got["chat "+thread].Problem, "lacks Embed Links") || got["chat 42"].Remedy != idRemedy ||
		intent.Problem != "" || !strings.HasPrefix(intent.Detail, "off") ||
		!strings.HasSuffix(got["invite link"].Detail, discordsim.Application+"&scope=bot+applications.commands&permissions=309237763072") {
		t.Errorf("got %+v", got)
	}
}

func TestCheckMentionsThePermissionThatOnlyHooksNeed(t *testing.T) {
	s, a, b := setUp(t)
	s.Behave(discordsim.Behaviour{Denied: discordgo.PermissionCreatePublicThreads})
	checks := a.Check(b.Ctx, []string{s.Group(0)})
	if chat := checks[len(checks)-1]; chat.Problem != "" || !strings.Contains(chat.Detail, "Create Public Threads") {
		t.Errorf("got %+v", chat)
	}
}

func BenchmarkMessageAndAnswer(b *testing.B) {
	s := discordsim.New()
	bot := channeltest.NewBot(b, s, New(s.Connection(), zap.NewNop()))
	bot.Start()
	for b.Loop() {
		bot.Reply(bot.Hear(sim.Message{From: s.User(0), Text: "ping"}), "pong")
	}
}

func TestOptionsAreTypedInTheOrderOfTheMenu(t *testing.T) {
	staging, a := "staging", &Adapter{}
	if text, ok := a.asTyped("deploy", map[string]string{"version": "v2"}); ok {
		t.Errorf("with no menu, got %q", text)
	}
	a.menu.Store(&[]channels.MenuItem{{Name: "deploy", Options: []channels.MenuOption{
		{Name: "version"}, {Name: "target", Default: &staging}, {Name: "note", Default: new("")},
	}}})
	if text, ok := a.asTyped("deploy", map[string]string{"note": "it's late", "version": "v2"}); !ok || text != `/deploy 'v2' 'staging' 'it'\''s late'` {
		t.Errorf("got %q, %t", text, ok)
	}
	if text, ok := a.asTyped("deploy", map[string]string{"text": "v2"}); ok {
		t.Errorf("with an option of an older menu, got %q", text)
	}
}
