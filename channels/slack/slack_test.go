package slack

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"gateway/channels"
	"gateway/config"
	"gateway/config/secret"
	"gateway/test/channeltest"
	"gateway/test/sim"
	"gateway/test/sim/slacksim"
)

func FuzzFormat(f *testing.F) { channeltest.FuzzFormat(f, new(Adapter), slacksim.Read) }

func TestContract(t *testing.T) {
	t.Parallel()
	channeltest.Run(t, func(*testing.T) (sim.Platform, channels.Adapter) {
		s := slacksim.New()
		return s, New(s.Connection(), zap.NewNop())
	})
}

func TestAProxysRefusalIsNotFinal(t *testing.T) {
	channeltest.SurvivesAProxy(t, "C1", func(c config.Connection) channels.Adapter { return New(c, zap.NewNop()) })
}

func setUp(t *testing.T) (*slacksim.Server, *Adapter, *channeltest.Bot) {
	t.Parallel()
	s := slacksim.New()
	a := New(s.Connection(), zap.NewNop())
	return s, a, channeltest.NewBot(t, s, a)
}

func TestBothEventsOfAMentionAreAlike(t *testing.T) {
	s, _, b := setUp(t)
	s.SetChat(s.Group(1), slacksim.Chat{GroupDM: true})
	b.Start()
	for n, kind := range []channels.ChatKind{channels.Channel, channels.Group} {
		id := s.Say(sim.Message{From: s.User(0), In: channels.Address{Chat: s.Group(n)}, Mention: true, Text: "see https://example.com/?a=1&b=2"})
		first, second := b.Delivery(), b.Delivery()
		if !reflect.DeepEqual(first, second) || first.Kind != kind || first.Thread != id || first.FollowUp || first.Sender.Name != "Name of "+s.User(0) {
			t.Errorf("got\n%+v and\n%+v", first, second)
		}
		b.Must(s.AwaitAck(b.Ctx, id))
	}
	if len(b.Batches) > 0 {
		t.Errorf("the link's preview arrived as %+v", <-b.Batches)
	}
}

func TestThreads(t *testing.T) {
	s, a, b := setUp(t)
	b.Start()
	if m := b.Hear(sim.Message{From: s.User(0), Text: "hi"}); m.Thread != "" {
		t.Errorf("a direct message is in thread %q", m.Thread)
	}
	alert := s.ThreadUnder(s.Group(0), "disk > 90%")
	m := b.Hear(sim.Message{From: s.User(0), In: alert, Text: "why?", Quote: "df & du"})
	if root, err := a.ThreadRoot(b.Ctx, m); !m.FollowUp || m.Addressed || channeltest.Quoted(m) != "df & du" || root.Text != "disk > 90%" {
		t.Errorf("got %+v under %+v, %v", m, root, err)
	}
	s.Raise(fmt.Sprintf(`{"type":"message","channel":%q,"user":"U1","ts":"9.1","thread_ts":%q,"text":"<@U2> look"}`, alert.Chat, alert.Thread))
	if m := b.Message(); m.FollowUp {
		t.Errorf("a message for someone else is %+v", m)
	}
	_, own := b.Post(channels.Outgoing{To: channels.Address{Chat: s.Group(0)}, Text: &channels.Part{Markup: "report"}})
	if m := b.Hear(sim.Message{From: s.User(0), In: channels.Address{Chat: own.Chat, Thread: own.ID}, Text: "more"}); !m.Addressed {
		t.Errorf("a reply to the bot is %+v", m)
	}
}

func TestOtherEventsAreAcknowledgedAndDropped(t *testing.T) {
	s, _, b := setUp(t)
	b.Start()
	for _, event := range []string{
		`{"type":"invented_next_year"}`,
		`{"type":"channel_created","channel":{"id":"C1"}}`,
		`{"type":"message","subtype":"channel_join","channel":"C1","user":"U1","ts":"1.1"}`,
		`{"type":"app_mention","channel":"C1","user":"U1","ts":"1.2","text":"<@UBOT> hi","edited":{"ts":"1.3"}}`,
	} {
		b.Must(s.AwaitAck(b.Ctx, s.Raise(event)))
	}
	// The library cannot decode this one.
	s.Raise(`{"type":"message","channel":"D1","user":"U1","ts":"1.4","text":"kept","blocks":7}`)
	if m := b.Message(); m.Text != "kept" {
		t.Errorf("got %+v", m)
	}
}

func TestSlowCallsHoldUpNothingElse(t *testing.T) {
	s, a, b := setUp(t)
	slow := b.Stall(s.DM(s.User(0)))
	go func() { _ = a.Run(b.Ctx, slow) }()
	b.AwaitConnected(1) // what is written earlier comes from history, and may be overtaken
	for i := range 30 {
		s.Say(sim.Message{From: s.User(0), Text: fmt.Sprint(i)})
	}
	b.Must(s.AwaitAck(b.Ctx, s.Say(sim.Message{From: s.User(1), Text: "quick"})))
	b.Message()

	thread := s.Thread(s.Group(0))
	card, _ := b.Post(channels.Outgoing{To: thread, Card: &channels.Card{RequestID: "r1", Title: "Run?", Buttons: []channels.Choice{channels.Deny}}})
	_, err := s.Press(b.Ctx, card, s.User(2), "Deny")
	slow.Release()
	b.Must(err)
	want := slacksim.Ephemeral{User: s.User(2), Chat: thread.Chat, Thread: thread.Thread, Text: channeltest.PressAnswer}
	if told, err := s.AwaitEphemeral(b.Ctx, s.User(2)); told != want {
		t.Errorf("the presser was told %+v, %v", told, err)
	}
	for i := range 30 {
		if m := b.Message(); m.Text != fmt.Sprint(i) {
			t.Fatalf("message %d is %q", i, m.Text)
		}
	}
}

func TestRecycledSocketIsNoFailureUntilItKeepsHappening(t *testing.T) {
	s, _, b := setUp(t)
	b.Start()
	s.Recycle()
	_, err := s.AwaitConnected(b.Ctx, 2)
	b.Must(err)
	b.Hear(sim.Message{From: s.User(0), Text: "hi"})
	if len(b.Failures) > 0 {
		t.Fatal(<-b.Failures)
	}
	for n := 3; len(b.Failures) == 0; n++ {
		s.Recycle()
		_, err := s.AwaitConnected(b.Ctx, n)
		b.Must(err)
	}
	if err := <-b.Failures; channels.IsFinal(err) {
		t.Errorf("%v is final", err)
	}
}

func TestWrongAppTokenIsFinalAndNamed(t *testing.T) {
	s, _, b := setUp(t)
	conn := s.Connection()
	conn.Own["app_token"] = secret.New("xapp-wrong")
	if err := New(conn, zap.NewNop()).Run(b.Ctx, b); !channels.IsFinal(err) || !strings.Contains(err.Error(), "app_token") {
		t.Errorf("got %v", err)
	}
}

func TestWorkspaceHoldsOnlyFullMembers(t *testing.T) {
	s, a, b := setUp(t)
	for n, account := range []slacksim.Account{{}, {Guest: true}, {SingleChannel: true}, {Team: "TOTHER"}, {Bot: true}, {Deleted: true}} {
		s.SetAccount(s.User(n), account)
		if in, err := a.Memberships(b.Ctx, s.User(n), []string{channels.Workspace, "role:1"}); err != nil || (len(in) == 1) != (n == 0) {
			t.Errorf("%+v is in %v, %v", account, in, err)
		}
	}
	s.Break("users.info", "internal_error")
	if in, err := a.Memberships(b.Ctx, s.User(9), []string{channels.Workspace}); err == nil || len(in) > 0 {
		t.Errorf("a failure gave %v, %v", in, err)
	}
	b.Start()
	if m := b.Hear(sim.Message{From: s.User(9), Text: "hi"}); m.Sender != (channels.Sender{ID: s.User(9)}) {
		t.Errorf("without a name the sender is %+v", m.Sender)
	}
}

func TestRemovalFromAGroupTakesEffect(t *testing.T) {
	s, a, b := setUp(t)
	s.SetUserGroup("SONCALL", s.User(0))
	s.SetUserGroup("SOTHER", s.User(1))
	groups := []string{"group:SGONE", "group:SOTHER", "group:SONCALL"}
	if in, err := a.Memberships(b.Ctx, s.User(0), groups); !slices.Equal(in, groups[2:]) {
		t.Fatalf("got %v, %v", in, err)
	}
	s.SetUserGroup("SONCALL")
	time.Sleep(membershipAge)
	if in, err := a.Memberships(b.Ctx, s.User(0), groups); len(in) > 0 || err != nil {
		t.Errorf("got %v, %v", in, err)
	}
}

func TestUploadReachesAUsersDirectMessages(t *testing.T) {
	s, _, b := setUp(t)
	post, posted := b.Post(channels.Outgoing{To: channels.Address{Chat: s.User(3)}, File: channels.FileOf("out.txt", []byte("x"))})
	if dm := s.DM(s.User(3)); post.Chat != dm || posted.Chat != dm {
		t.Errorf("it went to %s, reported as %s", post.Chat, posted.Chat)
	}
}

func TestTokenGoesToNoOtherHost(t *testing.T) {
	t.Parallel()
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" || r.FormValue("token") != "" {
			t.Errorf("%s %s brought the token", r.Method, r.URL)
		}
	}))
	defer other.Close()
	api := httptest.NewServer(http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	defer api.Close()
	a := New(config.Connection{Token: secret.New("xoxb-1"), APIURL: api.URL + "/api"}, zap.NewNop())

	if _, err := a.Download(t.Context(), channels.Attachment{Ref: other.URL}); err == nil {
		t.Error("a file on another host was fetched")
	}
	if _, err := a.Download(t.Context(), channels.Attachment{Ref: api.URL + "/file"}); err != nil {
		t.Errorf("a redirected download gave %v", err)
	}
	if _, err := a.Send(t.Context(), channels.Outgoing{Text: &channels.Part{Markup: "x"}}); err == nil {
		t.Error("a redirected post succeeded")
	}
}

func TestSignInPageIsNotTakenForTheFile(t *testing.T) {
	s, a, b := setUp(t)
	s.Withhold("files:read")
	b.Start()
	m := b.Hear(sim.Message{From: s.User(0), File: &sim.File{Name: "a.txt", Data: []byte("x")}})
	if _, err := a.Download(b.Ctx, m.Attachments[0]); err == nil {
		t.Error("no error")
	}
}

func TestCheckNamesEachProblemAndItsRemedy(t *testing.T) {
	s, a, b := setUp(t)
	s.Withhold("usergroups:read")
	s.SetChat(s.Group(1), slacksim.Chat{BotAbsent: true})
	s.SetChat(s.Group(2), slacksim.Chat{Archived: true})
	want := map[string]string{
		"scopes": "usergroups:read", "chat " + s.Group(1): "/invite", "chat " + s.Group(2): "unarchive",
		"chat #general": "not its name", "chat UNOBODY": "member id",
	}
	checks := a.Check(b.Ctx, []string{s.Group(0), s.Group(1), s.Group(2), "#general", "UNOBODY"})
	for _, c := range checks {
		if (c.Problem == "") != (want[c.Name] == "") || !strings.Contains(c.Problem+c.Remedy, want[c.Name]) {
			t.Errorf("got %+v", c)
		}
	}
	if len(checks) != 8 || s.Connections() != 0 {
		t.Errorf("%d checks opened %d sockets", len(checks), s.Connections())
	}
}

func TestTheManifestIsJSONWithEveryScope(t *testing.T) {
	var got struct {
		OAuth struct{ Scopes struct{ Bot []string } } `json:"oauth_config"`
	}
	if err := json.Unmarshal([]byte(manifest()), &got); err != nil || !slices.Equal(got.OAuth.Scopes.Bot, scopes()) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestTheManualShowsTheManifest(t *testing.T) {
	if page, err := os.ReadFile("../../docs/slack.md"); !strings.Contains(string(page), manifest()) {
		t.Errorf("docs/slack.md (%v) should hold\n%s", err, manifest())
	}
}

func BenchmarkMessageAndAnswer(b *testing.B) {
	s := slacksim.New()
	bot := channeltest.NewBot(b, s, New(s.Connection(), zap.NewNop()))
	bot.Start()
	for b.Loop() {
		bot.Reply(bot.Hear(sim.Message{From: s.User(0), Text: "ping"}), "pong")
	}
}
