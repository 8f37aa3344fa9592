package chat_test

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"testing"

	"gateway/test/rig"
)

func TestALoginLinkArrivesWholeOnEachPlatform(t *testing.T) {
	onEachPlatform(t, rig.Config{Channel: team}, func(t *testing.T, r *rig.Rig) {
		text := r.Await(r.Tell(mate, "!console"), "logs you in").Text
		link := regexp.MustCompile(fmt.Sprintf(`http://127\.0\.0\.1:%d/login\?code=\w+`, r.Port)).FindString(text)
		req, err := http.NewRequestWithContext(r.Context(), http.MethodGet, link, nil)
		r.Must(err)
		resp, err := http.DefaultClient.Do(req)
		r.Must(err)
		defer resp.Body.Close()
		page, err := io.ReadAll(resp.Body)
		r.Must(err)
		wantContains(t, "the link's page", string(page), r.Chat.User(mate))
	})
}
