package hook

import (
	"errors"
	"net/http"
	"testing"

	"gateway/config"
	"gateway/config/secret"
)

func TestHeadersMakeNothingNewOfASignedBody(t *testing.T) {
	h := config.Hook{Secret: secret.New("key"), EventHeader: "event", Events: []string{"release.published"}}
	read := func(event, body string) (Event, error) {
		return Read(&h, http.Header{"Event": {event}}, []byte(body), asItIs)
	}
	first, err := read("release", `{"action": "published"}`)
	again, againErr := read("release.published", `{"action": "published"}`)
	if err != nil || againErr != nil || first.Key == "" || first.Key != again.Key {
		t.Errorf("the keys are %q (%v) and %q (%v), want the same", first.Key, err, again.Key, againErr)
	}
	if _, err := read("release.published", `{"event": "release.drafted"}`); !errors.Is(err, ErrSkipped) {
		t.Errorf("a body that names another event gives %v", err)
	}
}
