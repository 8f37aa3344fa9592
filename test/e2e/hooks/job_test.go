package hooks_test

import (
	"strings"
	"testing"

	"gateway/test/rig"
	"gateway/test/sim"
	"gateway/test/sim/modelsim"
)

func TestAJobOfAHooksAgentReportsToTheInvestigation(t *testing.T) {
	t.Parallel()
	r := start(t, "telegram", rig.Config{Top: hook(`agent: sleuth, message: "Look into it."`) + `
agents:
  default: {instructions: Help.}
  sleuth: {instructions: Investigate.}`})
	answerWith(r, func(req modelsim.Request) modelsim.Reply {
		switch last := req.Last(); {
		case last.Role != modelsim.User:
			return modelsim.Reply{Text: "started"}
		case !strings.Contains(last.Text, "has ended"):
			return modelsim.Reply{Calls: []modelsim.Call{{Name: "execute_command", Arguments: `{"command": "seq 9000", "background": true}`}}}
		case req.Contains("Started as the job") && strings.Contains(last.Text, "in the workspace"):
			return modelsim.Reply{Text: "woken with the investigation"}
		}
		return modelsim.Reply{Text: "woken with nothing"}
	})
	post(r, `{}`, "202")
	r.Press(r.AwaitCard(0, "seq 9000"), owner, "Approve")
	if got := r.Await(0, "woken with").Text; !strings.Contains(got, "the investigation") {
		t.Errorf("the model was %s", got)
	}
	r.AwaitPost(0, "the job's long output", func(p sim.Post) bool { return p.File != nil })
	if posts := postsWith(r, "send_file"); len(posts) > 0 {
		t.Errorf("people were shown what is meant for the model: %q", posts[0].Text)
	}
}
