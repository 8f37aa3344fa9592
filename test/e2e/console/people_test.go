package console_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"gateway/test/rig"
)

const twoApprovers = `allowed_users: ["$U0", "$U1", "$U2"]
approval_users: ["$U0", "$U1", "$U2"]
approval_quorum: 2
allow_shell: true
`

// logInAs opens a tab by a user's own link. A browser keeps one login for each host, so each tab needs its own.
func logInAs(r *rig.Rig, user int, host string) tab {
	r.T.Helper()
	link := regexp.MustCompile(`http://\S+code=\w+`).FindString(r.Await(r.Tell(user, "/console"), "code=").Text)
	b := openTab(r)
	b.visit(strings.Replace(link, "127.0.0.1", host, 1))
	b.see("form", r.Chat.User(user))
	b.look("link")
	b.click("form button")
	b.see("h1", "Approvals")
	return b
}

func TestTwoLoginsMakeATwoPersonApproval(t *testing.T) {
	r := start(t, rig.Config{Channel: twoApprovers})
	first, second := logInAs(r, 0, "127.0.0.1"), logInAs(r, 2, "localhost")
	if got := first.eval(`document.querySelector("nav").innerText`); strings.Contains(got, "Chat") || strings.Contains(got, "Channels") {
		t.Errorf("a person's navigation reads %q", got)
	}
	mark := r.Tell(1, "/run echo ran >> log; echo deployed")
	card := r.AwaitCard(mark, "deployed")
	first.see(".waiting", "Needs 2 approvals")
	first.click(approve)
	first.see(".waiting", "already counted")
	first.until(fmt.Sprintf(`!document.querySelector(%q)`, approve))
	first.look("person")
	if got := r.Press(card, 0, "Approve"); !strings.Contains(got, "already counted") || r.File("log") != "" {
		t.Errorf("the same person's vote in chat gave %q, and the log %q", got, r.File("log"))
	}
	second.see(".waiting", "1 of 2 approvals")
	second.click(approve)
	first.see("#history summary", "exit 0")
	if got := r.File("log"); got != "ran\n" {
		t.Errorf("the log holds %q, want one run", got)
	}

	r.Tell(2, "/run echo their own")
	second.see(".waiting", "Someone else has to approve")
	r.Reconfigure(rig.Config{Channel: strings.ReplaceAll(twoApprovers, `, "$U2"`, "")})
	second.see("h1", "Log in")
}

func TestTheOperatorOverridesInTwoSteps(t *testing.T) {
	r := start(t, rig.Config{Channel: twoApprovers})
	b := logIn(r)
	mark := r.Tell(1, "/run echo overridden")
	b.see(".waiting", "Needs 2 approvals")
	if b.eval(fmt.Sprintf(`document.querySelector(%q).checkVisibility()`, approve)) != "false" {
		t.Error("one press would override")
	}
	b.click(".override summary")
	b.see(".override", "in their place")
	b.look("override")
	b.click(approve)
	r.Await(mark, "the operator, overriding its approvers")
}
