package chat_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"gateway/test/rig"
	"gateway/test/sim"
	"gateway/test/sim/modelsim"
)

func TestLongReplyArrivesWholeInParts(t *testing.T) {
	onEachPlatform(t, rig.Config{Channel: team}, func(t *testing.T, r *rig.Rig) {
		want := strings.Repeat("🙂", 3000) + "END"
		once(r, modelsim.Reply{Text: want})
		r.Await(r.Tell(mate, "go"), "END")
		got := ""
		for _, p := range r.Chat.Posts() {
			got += p.Text
		}
		if got != want {
			t.Errorf("the parts join to %d bytes, want %d", len(got), len(want))
		}
	})
}

func TestRepliesKeepLinksAndPingNobody(t *testing.T) {
	onEachPlatform(t, rig.Config{Channel: team}, func(t *testing.T, r *rig.Rig) {
		once(r, modelsim.Reply{Text: "**Bold** [link](https://example.com/a_b_c) @everyone <!channel>"})
		reply := r.Await(r.Tell(mate, "go"), "Bold", "everyone", "channel")
		if reply.Pings || !strings.Contains(reply.Raw, "a_b_c") {
			t.Errorf("pings: %t; sent: %s", reply.Pings, reply.Raw)
		}
	})
}

func TestThrottledPartWaitsAndOrderHolds(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: team})
	const wait = 4 * time.Second
	once(r, modelsim.Reply{Text: strings.Repeat("a", 4000) + "\n\n" + strings.Repeat("b", 4000) + "\n\n" + strings.Repeat("c", 4000)})
	r.Chat.FailSend(2, sim.Fault{Kind: sim.Throttled, RetryAfter: wait})
	r.Await(r.Tell(mate, "go"), "ccc")

	order := ""
	for _, p := range r.Chat.Posts() {
		order += p.Text[:1]
	}
	attempts := r.Chat.Attempts()
	if order != "abc" || len(attempts) != 4 || attempts[2].Time.Sub(attempts[1].Time) < wait {
		t.Errorf("got parts %q after the attempts %+v", order, attempts)
	}
}

func TestRejectedSendIsLoggedAndNeverRetried(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: team})
	r.Chat.FailSend(1, sim.Fault{Kind: sim.ChatGone})
	r.Tell(mate, "lost")
	r.AwaitLog("will not be retried", "chat not found")
	r.Daemon.Stop()
	r.Start()
	r.Await(r.Tell(mate, "later"), "echo: later")
	if attempts := r.Chat.Attempts(); len(attempts) != 2 {
		t.Errorf("got the attempts %+v, want one for each reply", attempts)
	}
}

func TestRedeliveredMessageIsAnsweredOnce(t *testing.T) {
	onEachPlatform(t, rig.Config{Channel: team}, func(t *testing.T, r *rig.Rig) {
		question, command := r.Chat.Say(mention(r, mate, "only once")), r.Chat.Say(mention(r, mate, "!whoami"))
		r.Await(0, "only once")
		r.Await(0, "You are")
		r.Daemon.Stop()
		r.Start()
		r.Chat.Redeliver(question)
		r.Chat.Redeliver(command)
		r.Await(r.Say(mention(r, mate, "last")), "last")
		if len(r.Chat.Posts()) != 3 || r.Model.Count() != 2 {
			t.Errorf("got %d model requests and the posts %+v", r.Model.Count(), r.Chat.Posts())
		}
	})
}

func TestBurstStaysWithinThePlatformsRate(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: "unknown_user_policy: allow"})
	r.Chat.EnforceRateLimits()
	const people = 70
	for n := range people {
		r.Tell(n, fmt.Sprintf("person %d.", n))
	}
	for n := range people {
		r.Await(0, fmt.Sprintf("echo: person %d.", n))
	}
	if n := len(r.Chat.Posts()); n != people {
		t.Errorf("got %d replies, want %d", n, people)
	}
}

func TestSlowTurnShowsTypingThenStreamsIntoOneMessage(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: team})
	first, second := make(chan struct{}), make(chan struct{})
	key := rig.ModelKey
	once(r, modelsim.Reply{Chunks: []modelsim.Chunk{{Gate: first, Text: "The key is " + key[:12]}, {Gate: second, Text: key[12:] + ", and so on."}}})
	mark := r.Tell(mate, "go")
	r.Must(r.Chat.AwaitTyping(r.Context(), r.Chat.DM(r.Chat.User(mate))))
	close(first)
	draft := r.Await(mark, "The key is")
	close(second)
	final := r.Await(mark, "and so on.")
	if strings.Contains(draft.Text, key[:6]) || strings.Contains(final.Text, key[12:]) || final.ID != draft.ID || len(r.Chat.Posts()) != 1 {
		t.Errorf("the draft %q became %q, in %d messages", draft.Text, final.Text, len(r.Chat.Posts()))
	}
}

func TestStreamThatFailsMidwayLeavesOneCorrectMessage(t *testing.T) {
	onEachPlatform(t, rig.Config{Channel: team}, func(t *testing.T, r *rig.Rig) {
		gate := make(chan struct{})
		once(r, modelsim.Reply{Chunks: []modelsim.Chunk{{Text: "A false start"}, {Gate: gate, Text: " and"}}, Break: modelsim.DropConnection})
		mark := r.Tell(mate, "again")
		r.Await(mark, "A false start")
		close(gate)
		r.Await(mark, "echo: again")
		r.Daemon.Stop()
		if posts := r.Chat.Posts(); len(posts) != 1 || posts[0].Text != "echo: again" {
			t.Errorf("got the posts %+v", posts)
		}
	})
}

func TestLongCommandShowsProgressInOneMessage(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: solo})
	mark := r.Tell(owner, "/run echo step one; "+waitFor("a")+"; echo step two; "+waitFor("b"))
	first := r.Await(mark, "Running for", "step one")
	release(r, "a")
	second := r.Await(mark, "Running for", "step two")
	release(r, "b")
	last := r.Await(mark, "exit code 0")
	r.Await(mark, "step two", "Exit code 0")
	if first.ID != second.ID || first.ID != last.ID {
		t.Errorf("progress went to the messages %s, %s and %s", first.ID, second.ID, last.ID)
	}
}

func TestAttachmentsLandInTheWorkspaceUnderSafeNames(t *testing.T) {
	onEachPlatform(t, rig.Config{Channel: team}, func(t *testing.T, r *rig.Rig) {
		png := "\x89PNG\r\n\x1a\n pixels"
		mark := r.Say(sim.Message{From: r.Chat.User(mate), Text: "look", File: &sim.File{Name: "../x.png", MIME: "image/png", Data: []byte(png)}})
		r.Await(mark, "safer name")
		question := asked(r, "look").Last()
		wantContains(t, "the question", question.Text, "chat-attachments/1/x.png")
		wantFile(t, r, "chat-attachments/1/x.png", png)
		if len(question.Images) != 1 || string(question.Images[0].Data) != png {
			t.Errorf("the model got the images %v", question.Images)
		}

		mark = r.Say(sim.Message{From: r.Chat.User(mate), Text: "huge", File: &sim.File{Name: "huge.bin", Data: make([]byte, 20<<20+1)}})
		r.Await(mark, "could not take", "20 MiB")
	})
}

func TestWorkspaceFilesGoBackAsUploads(t *testing.T) {
	onEachPlatform(t, rig.Config{Channel: solo}, func(t *testing.T, r *rig.Rig) {
		r.Await(r.Tell(owner, "!run echo content > report.txt; echo A=b > .env; ln -s .env notes; ln -s "+r.Config+" link"), "Exit code 0")
		r.Model.Handle(func(ctx context.Context, req modelsim.Request) modelsim.Reply {
			if last := req.Last(); last.Role == modelsim.User {
				return modelsim.Reply{Calls: []modelsim.Call{{Name: "send_file", Arguments: fmt.Sprintf(`{"filepath": %q}`, last.Text)}}}
			}
			return modelsim.Default(ctx, req)
		})
		upload := r.AwaitPost(r.Tell(owner, "report.txt"), "an upload", func(p sim.Post) bool { return p.File != nil })
		if upload.File.Name != "report.txt" || string(upload.File.Data) != "content\n" {
			t.Errorf("got the file %+v", upload.File)
		}
		r.Await(r.Tell(owner, "link"), "result: Error")
		r.Await(r.Tell(owner, "notes"), "result: Error", "may hold secrets")
		r.AwaitCard(r.Tell(mate, "report.txt"), "Send report.txt to the chat")
	})
}

func TestRepliesWaitForATokenThatWorks(t *testing.T) {
	onEachPlatform(t, rig.Config{Channel: team}, func(t *testing.T, r *rig.Rig) {
		proceed := holdModel(r)
		r.Tell(mate, "slow")
		asked(r, "slow")
		r.Chat.Revoke()
		proceed()
		r.AwaitLog("turn ended")
		r.AwaitLog("channel has failed")

		r.Chat = platforms[r.Chat.Connection().Platform]()
		t.Cleanup(r.Chat.Close)
		r.Chat.DM(r.Chat.User(mate))
		r.Reconfigure(rig.Config{Channel: team})
		r.Await(0, "echo: slow")
	})
}

func TestARefusedAttachmentWithNoTextStillMakesAQuestion(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: team})
	mark := r.Say(sim.Message{From: r.Chat.User(mate), File: &sim.File{Name: "huge.bin", Data: make([]byte, 20<<20+1)}})
	r.Await(mark, "could not take")
	r.Await(mark, "echo:")
}
