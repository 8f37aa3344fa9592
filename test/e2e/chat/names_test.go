package chat_test

import (
	"slices"
	"strings"
	"testing"

	"gateway/test/rig"
	"gateway/test/sim"
	"gateway/test/sim/discordsim"
	"gateway/test/sim/slacksim"
)

// called is what the stand-ins call a user.
func called(r *rig.Rig, user int) string {
	if r.Chat.Connection().Platform == "telegram" {
		return "User " + r.Chat.User(user)
	}
	return "Name of " + r.Chat.User(user)
}

func TestACardInAGroupPingsItsApproversOnceAndLinksToTheQuestion(t *testing.T) {
	c := rig.Config{Channel: team + "approval_channel: \"$G1\"\napproval_users: [\"$U0\", \"$U1\", \"$U3\"]"}
	onEachPlatform(t, c, func(t *testing.T, r *rig.Rig) {
		mark := r.Say(mention(r, mate, "!run echo hi"))
		card := r.AwaitCard(mark, "echo hi")
		if want := []string{r.Chat.User(owner), r.Chat.User(3)}; !slices.Equal(card.Notified, want) {
			t.Errorf("the card notifies %v, want %v", card.Notified, want)
		}
		wantContains(t, "the link", card.Link, strings.TrimLeft(strings.TrimPrefix(r.Chat.Group(0), "-100"), "0"))
		r.Await(mark, "Waiting up to", called(r, owner)+" or ")

		_, err := r.Chat.Press(r.Context(), card, r.Chat.User(owner), "Approve for 1 h")
		r.Must(err)
		settled := r.AwaitPost(mark, "the settled card", func(p sim.Post) bool { return p.ID == card.ID && len(p.Buttons) == 0 })
		if settled.Pings || settled.Link != card.Link {
			t.Errorf("the settled card is %+v", settled)
		}
		r.Await(r.Tell(owner, "!status"), "approvals by "+called(r, owner)+", "+called(r, mate))
		r.Await(r.Tell(owner, "!grants"), "lets "+called(r, mate)+" run")
	})
}

func TestRolesAndGroupsArePingedAndNamed(t *testing.T) {
	for platform, group := range map[string]struct{ id, name string }{"slack": {"group:S1", "@team-s1"}, "discord": {"role:77", "@team-77"}} {
		t.Run(platform, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t, platforms[platform]())
			switch s := r.Chat.(type) {
			case *slacksim.Server:
				s.SetUserGroup("S1", s.User(owner))
			case *discordsim.Server:
				s.SetMember(s.User(owner), discordsim.Member{Roles: []string{"77"}})
			}
			r.Configure(rig.Config{
				Channel: team + "approval_channel: \"$G1\"\napproval_users: [\"" + group.id + "\"]",
				Top:     "commands: {deploy: {run: \"true\", users: [\"" + group.id + "\"]}}",
			})
			r.Start()
			r.Await(r.Tell(mate, "!deploy"), "only "+group.name+" can run ")
			mark := r.Tell(mate, "!run echo hi")
			if card := r.AwaitCard(mark, "echo hi"); !slices.Equal(card.Notified, []string{group.id}) || card.Link != "" {
				t.Errorf("the card of a direct message notifies %v, and links to %q", card.Notified, card.Link)
			}
			r.Await(mark, "approval from "+group.name)
		})
	}
}
