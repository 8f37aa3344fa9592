package chat_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"gateway/channels"
	"gateway/test/rig"
	"gateway/test/sim"
	"gateway/test/sim/modelsim"
	"gateway/test/sim/slacksim"
	"gateway/test/sim/telegramsim"
	"gateway/test/sim/whatsappsim"
)

// pushed has the owner send Telegram a direct message with these fields, dated that long ago.
func pushed(r *rig.Rig, ago time.Duration, fields map[string]any) (mark int) {
	id := json.Number(r.Chat.User(owner))
	fields["message_id"], fields["date"] = 1, time.Now().Add(-ago).Unix()
	fields["from"], fields["chat"] = map[string]any{"id": id}, map[string]any{"id": id, "type": "private"}
	mark = r.Chat.Mark()
	r.Chat.(*telegramsim.Server).Push("message", fields)
	return mark
}

// answersOnlyTo has the model think for ever about any question without that text.
func answersOnlyTo(r *rig.Rig, text string) {
	r.Model.Handle(func(ctx context.Context, req modelsim.Request) modelsim.Reply {
		if !strings.Contains(req.Last().Text, text) {
			<-ctx.Done()
		}
		return modelsim.Reply{Text: "one answer"}
	})
}

func wantOneAnswer(t *testing.T, r *rig.Rig) {
	t.Helper()
	r.Await(0, "one answer")
	if posts := r.Chat.Posts(); len(posts) != 1 {
		t.Errorf("the bot has posted %+v", posts)
	}
}

func TestAnAlbumInAGroupGetsOneAnswer(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: team})
	answersOnlyTo(r, "3.txt")
	for n := 1; n <= 3; n++ {
		m := mention(r, mate, "compare these")
		if m.Album, m.File = "7", (&sim.File{Name: fmt.Sprint(n, ".txt")}); n > 1 {
			m.Text, m.Mention = "", false
		}
		r.Say(m)
	}
	wantOneAnswer(t, r)
	if req := asked(r, "3.txt"); !req.Contains("compare these") || !req.Contains("1.txt") || !req.Contains("2.txt") {
		t.Errorf("the model has %+v", req.Messages)
	}
}

func TestALaterPartTakesThePlaceOfATurnThatHasNotAnswered(t *testing.T) {
	t.Parallel()
	r := rig.New(t, whatsappsim.New())
	r.Configure(rig.Config{Channel: team})
	r.Start()
	answersOnlyTo(r, "2.txt")
	first := r.Chat.Say(sim.Message{From: r.Chat.User(mate), Text: "compare", File: &sim.File{Name: "1.txt", MIME: "text/plain"}})
	r.Must(r.Chat.AwaitAck(r.Context(), first))
	r.Chat.Redeliver(first)
	r.Say(sim.Message{From: r.Chat.User(mate), File: &sim.File{Name: "2.txt", MIME: "text/plain"}})
	wantOneAnswer(t, r)
	if req := asked(r, "2.txt"); len(req.Messages) != 1 || strings.Count(req.Last().Text, "1.txt") != 1 || !req.Contains("compare") {
		t.Errorf("the model has %+v", req.Messages)
	}
}

func TestASplitPasteGetsOneAnswer(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: team})
	answersOnlyTo(r, "athe rest")
	r.Tell(mate, strings.Repeat("a", 4096))
	r.Tell(mate, "the rest")
	wantOneAnswer(t, r)
}

func TestNoPartOfASplitCommandRuns(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: solo})
	r.Tell(owner, "/run touch half # "+strings.Repeat("a", 3000))
	r.Tell(owner, "and the rest")
	r.Await(0, "split that into several messages")
	wantNoFile(t, r, "half")
}

func TestWhatCannotBeReadGetsAReply(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: team})
	r.Await(r.Say(sim.Message{From: r.Chat.User(mate), Unreadable: true}), "I cannot read a story. Send it as text")
	mark := r.Say(sim.Message{From: r.Chat.User(mate), Text: "and this?", Unreadable: true})
	r.Await(mark, "I cannot read a story, so")
	if req := asked(r, "and this?"); len(req.Messages) != 1 || !req.Contains("not readable: a story") {
		t.Errorf("the model has %+v", req.Messages)
	}
}

func TestAForwardedCommandReachesTheModelWithItsSourceAndFile(t *testing.T) {
	onEachPlatform(t, rig.Config{Channel: solo}, func(t *testing.T, r *rig.Rig) {
		answersOnlyTo(r, "")
		r.Say(sim.Message{From: r.Chat.User(owner), Forward: true, Quote: "/run touch forwarded", QuoteFile: &sim.File{Name: "a.txt", Data: []byte("x")}})
		wantOneAnswer(t, r)
		wantContains(t, "the question", asked(r, "forwards").Last().Text, "> From: "+r.Chat.Traits().ForwardSource+"\n> /run touch forwarded\n> File: a.txt\n")
		wantFile(t, r, "chat-attachments/1/a.txt", "x")
		wantNoFile(t, r, "forwarded")
	})
}

func TestAQuestionInAThreadGetsTheFileThatItHangsUnder(t *testing.T) {
	r := start(t, "slack", rig.Config{Channel: team})
	group := r.Chat.Group(0)
	root := r.Chat.Say(sim.Message{From: r.Chat.User(owner), In: channels.Address{Chat: group}, File: &sim.File{Name: "a.txt", Data: []byte("x")}})
	r.Say(sim.Message{From: r.Chat.User(mate), In: channels.Address{Chat: group, Thread: root}, Mention: true, Text: "what is this?"})
	wantContains(t, "the question", asked(r, "what is this?").Last().Text, "> From: Name of "+r.Chat.User(owner))
	wantFile(t, r, "chat-attachments/1/a.txt", "x")
}

func TestACommandSentLongAgoNeedsApproval(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: solo})
	r.Await(pushed(r, 14*time.Minute, map[string]any{"text": "/run echo fresh"}), "fresh")
	r.AwaitCard(pushed(r, 16*time.Minute, map[string]any{"text": "/run touch old"}), "touch old")
	wantNoFile(t, r, "old")
}

func TestDraftsShareSlacksLimitOnEdits(t *testing.T) {
	const chats = 4
	r := start(t, "slack", rig.Config{Channel: `owner_user_id: "$U0"`})
	r.Chat.EnforceRateLimits()
	finish := make(chan struct{})
	r.Model.Handle(func(context.Context, modelsim.Request) modelsim.Reply {
		return modelsim.Reply{Chunks: []modelsim.Chunk{{Text: "thinking it over "}, {Gate: finish, Text: "done"}}}
	})
	for n := range chats {
		r.Tell(n, "go")
	}
	// The third draft shows only once the pace has room again.
	drafts := []sim.Post{r.Await(0, "thinking")}
	for len(drafts) < 3 {
		drafts = append(drafts, r.Await(drafts[len(drafts)-1].Seq, "thinking"))
	}
	close(finish)
	for n := range chats {
		r.AwaitPost(0, "an answer", func(p sim.Post) bool { return p.Chat == r.Chat.DM(r.Chat.User(n)) && strings.Contains(p.Text, "done") })
	}
	if gap := drafts[2].Time.Sub(drafts[0].Time); gap < 3*time.Second || r.Chat.(*slacksim.Server).Throttled() > 0 {
		t.Errorf("three drafts came within %v, or a call was throttled", gap)
	}
}

func TestABindingStillHoldsAfterItsGroupBecomesASupergroup(t *testing.T) {
	r := start(t, "telegram", rig.Config{
		Top:     "agents: {main: {}}",
		Channel: solo + "\nbindings: [{agent: main, channel_id: \"-42\", trust: untrusted}]",
	})
	r.Chat.(*telegramsim.Server).Push("message", map[string]any{
		"message_id": 1, "chat": map[string]any{"id": -42, "type": "group"}, "migrate_to_chat_id": json.Number(r.Chat.Group(0)),
	})
	r.AwaitLog("a group has a new id")
	r.Await(r.Say(mention(r, owner, "/run true")), "Not allowed", "binding")
}
