package broker

import (
	"encoding/json"
	"testing"

	"gateway/channels"
)

func TestOnlyAClearYesFromAWebhookApproves(t *testing.T) {
	for body, want := range map[string]channels.Choice{
		`{"approved": true}`:                      channels.Approve,
		`{"status": "APPROVED"}`:                  channels.Approve,
		`{"approved": false, "status": "yes"}`:    channels.Deny,
		`{"approved": true, "status": "denied"}`:  channels.Deny,
		`{"approved": true, "status": "pending"}`: "",
		`{"status": "ok"}`:                        "",
		`{}`:                                      "",
	} {
		var answer webhookAnswer
		if err := json.Unmarshal([]byte(body), &answer); err != nil {
			t.Fatal(err)
		}
		if got, _ := answer.choice(); got != want {
			t.Errorf("%s: got %q, want %q", body, got, want)
		}
	}
}
