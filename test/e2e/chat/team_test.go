package chat_test

import (
	"encoding/json"
	"strings"
	"testing"

	"gateway/test/rig"
)

const lead, second = 3, 4

// deployRig has a named command with params and a secret, which two of three people must approve.
func deployRig(t *testing.T, platform string) *rig.Rig {
	t.Parallel()
	r := rig.New(t, platforms[platform]())
	r.Env = append(r.Env, "SHOP_KEY=k3y-of-the-shop-77")
	r.Configure(rig.Config{Channel: team, Top: `
approvals:
  - when: {command: deploy}
    users: ["$U1", "$U3", "$U4"]
    quorum: 2
    channel: "$G1"
commands:
  deploy:
    run: echo "shipped $1 to $2 with ${#KEY} for $GATEWAY_REQUESTER by $GATEWAY_APPROVERS as $GATEWAY_REQUEST_ID $KEY"
    description: Ship the shop
    cwd: /usr
    params:
      - {name: version, pattern: 'v[0-9]+', description: A tag}
      - {name: target, choices: [staging, prod], default: staging}
    env: {KEY: "${SHOP_KEY}"}
`})
	r.Start()
	return r
}

func TestTwoPeopleApproveADeployAndOneApprovesTheRest(t *testing.T) {
	r := deployRig(t, "slack")
	r.Await(r.Tell(mate, "!help"), "!deploy VERSION [staging|prod]", "version: A tag")
	for text, problem := range map[string]string{
		"!deploy": "version is missing", "!deploy v2x": "must match v[0-9]+", "!deploy v2 moon": "one of: staging, prod", "!deploy v2 prod now": "at most 2",
	} {
		r.Await(r.Tell(mate, text), problem, "Usage: !deploy VERSION [staging|prod]")
	}
	if n := cardsOf(r); n > 0 {
		t.Errorf("wrong calls raised %d cards", n)
	}

	mark := r.Tell(mate, "!deploy v2")
	card := r.AwaitCard(mark, "deploy v2 staging")
	wantContains(t, "the card", card.Text, "Ship the shop")
	wantContains(t, "the answer to the owner", r.Press(card, owner, "Approve"), "may not decide")
	wantContains(t, "the answer to the requester", r.Press(card, mate, "Approve"), "Someone else")
	r.Press(card, lead, "Approve")
	r.Await(mark, "1 of 2 approvals")
	r.Press(card, second, "Approve")
	user := r.Chat.User
	r.Await(mark, "shipped v2 to staging with 18 for "+user(mate)+" by "+user(lead)+","+user(second)+" as "+rig.RequestID(card.Text)+" [secret]")

	mark = r.Tell(mate, `!run echo "key=$KEY."`)
	r.Press(r.AwaitCard(mark, "key="), owner, "Approve")
	r.Await(mark, "key=.")
}

func TestTheOperatorOverridesAQuorumOnlyWhenTheySaySo(t *testing.T) {
	r := deployRig(t, "telegram")
	mark := r.Tell(mate, "/deploy v2")
	id := rig.RequestID(r.AwaitCard(mark, "deploy v2").Text)
	if out, code := r.CLI("approvals", "approve", id); code == 0 || !strings.Contains(out, "--override") {
		t.Errorf("without --override: exit %d, %s", code, out)
	}
	r.CLI("approvals", "approve", id, "--override")
	r.Await(mark, "Approved by the operator, overriding its approvers")
	r.Await(mark, "shipped v2")
	out, _ := r.CLI("audit", "list", "--json", "--request", id)
	wantContains(t, "the audit log", strings.ReplaceAll(out, " ", ""), `"override":true`)
}

func TestAModelGetsParamsAsNamedArguments(t *testing.T) {
	r := deployRig(t, "telegram")
	play(r, use("deploy", arguments{"version": "2"}), use("deploy", arguments{"target": "prod", "version": "v3", "reason": "Asked to."}))
	r.AwaitCard(r.Tell(mate, "ship it"), "deploy v3 prod")
	for _, tool := range r.Model.Requests()[0].Tools {
		var schema struct{ Required []string }
		if r.Must(json.Unmarshal(tool.Schema, &schema)); tool.Name == "deploy" && strings.Join(schema.Required, " ") != "version" {
			t.Errorf("the schema is %s", tool.Schema)
		}
	}
	if n := cardsOf(r); n != 1 {
		t.Errorf("there are %d cards, want none for the wrong call", n)
	}
}
