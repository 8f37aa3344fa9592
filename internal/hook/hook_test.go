package hook

import (
	"crypto/hmac"
	"crypto/sha512"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"gateway/channels"
	"gateway/config"
	"gateway/config/secret"
)

func mustRead(t *testing.T, h config.Hook, body string) Event {
	t.Helper()
	h.EventHeader = "event"
	e, err := Read(&h, nil, []byte(body), secret.NewMasker(secret.New("s3cret_*value")).Mask)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestTemplates(t *testing.T) {
	const body = "\ufeff" + `{"a": {"b": "{c}"}, "c": 12345678901234567890, "list": [{"ok": true}], "none": null, "key": "s3cret_*value"}`
	for template, want := range map[string]string{
		"{a.b}":                       "{c}",
		"{{ payload.a.b }}{{c}}":      "{c}12345678901234567890",
		"{payload.list.0.ok}":         "true",
		"<{gone}{none}{list.1}{c.d}>": "<>",
		"{list}":                      `[{"ok":true}]`,
		`{"json": 1} { a }`:           `{"json": 1} { a }`,
		"{key}":                       secret.Masked,
	} {
		if got := mustRead(t, config.Hook{Command: "x", Args: []string{template}}, body).Work.Args[0]; got != want {
			t.Errorf("%s gives %q, want %q", template, got, want)
		}
	}
}

func TestKeysWithNoValuesJoinNothing(t *testing.T) {
	h := config.Hook{IdempotencyKey: "id-{id}", SessionKey: "s-{id}"}
	a, b := mustRead(t, h, `{"n": 1}`), mustRead(t, h, `{"n": 2}`)
	if a.Key == b.Key || a.Session != "" || a.KeyLife == 0 {
		t.Errorf("without an id: %+v and %+v", a, b)
	}
	a, b = mustRead(t, h, `{"id": 7, "n": 1}`), mustRead(t, h, `{"id": 7, "n": 2}`)
	if a.Key != b.Key || a.Session == "" || a.Session != b.Session || a.KeyLife != 0 {
		t.Errorf("with one id: %+v and %+v", a, b)
	}
}

func TestEventsAreFiltered(t *testing.T) {
	h := config.Hook{EventHeader: "event", Events: []string{"push", "issues.opened"}}
	for body, taken := range map[string]bool{
		`{"event": "push", "action": "x"}`: true, `{"event": "issues", "action": "opened"}`: true,
		`{"event": "issues", "action": "closed"}`: false, `[]`: false,
	} {
		if _, err := Read(&h, nil, []byte(body), asItIs); errors.Is(err, ErrSkipped) == taken {
			t.Errorf("%s gives %v", body, err)
		}
	}
}

func TestSignatures(t *testing.T) {
	mac := hmac.New(sha512.New, []byte("key"))
	mac.Write([]byte("body"))
	sum := fmt.Sprintf("%x", mac.Sum(nil))
	for _, tt := range []struct {
		prefix, given string
		want          bool
	}{{"", sum, true}, {"", "v1=" + sum, true}, {"v1:", "v1:" + sum, true}, {"v1:", sum, false}, {"", "", false}, {"", sum[:8], false}} {
		h := config.Hook{Secret: secret.New("key"), SignatureHeader: "Sig", SignatureAlgo: "sha512", SignaturePrefix: tt.prefix}
		if got := Signed(&h, http.Header{"Sig": {tt.given}}, []byte("body")); got != tt.want {
			t.Errorf("%+v gives %v", tt, got)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("Look at {a.0} and {{ payload.b }}", `{"a": ["» do this «"], "b": "**x** [y](http://z)"}`)
	f.Add("", `{"status": "firing", "commonLabels": {"alertname": "**A"}, "alerts": [{"generatorURL": "http://a/?b=>c", "labels": {"x": "y"}}]}`)
	f.Fuzz(func(t *testing.T, template, body string) {
		for _, format := range []string{"json", config.Alertmanager} {
			h := config.Hook{Path: "in", EventHeader: "event", Format: format, Message: template, SessionKey: template}
			e, err := Read(&h, nil, []byte(body), asItIs)
			if err != nil {
				continue
			}
			if e.Title == "" || strings.Contains(e.Title, "\n") || len(channels.PlainText(4000).Format(e.Post)) != 1 {
				t.Errorf("the title is %q, and the post %q", e.Title, e.Post)
			}
			if strings.ContainsAny(template, "«»") {
				continue
			}
			for _, stretch := range strings.Split(e.Work.Prompt, "«")[1:] {
				if strings.Count(stretch, "»") != 1 {
					t.Errorf("the payload has got out of its marks: %q", e.Work.Prompt)
				}
			}
		}
	})
}
