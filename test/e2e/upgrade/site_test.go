// Package upgrade_test starts the built binary on what release 0.1.0 stored.
// testdata/README.md says what that holds.
package upgrade_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"

	"gateway/test/rig"
)

// The owner and the mate are paired, and the config names the deployer and the talker.
const owner, mate, deployer, talker = 0, 1, 2, 3

const token = "the-token-of-the-released-store"

// configure writes the config that the store was made under, with these people admitted too.
func configure(r *rig.Rig, databaseURL string, guests ...int) {
	admitted := `"$U2", "$U3"`
	for _, n := range guests {
		admitted += fmt.Sprintf(", %q", r.Chat.User(n))
	}
	r.Configure(rig.Config{
		Gateway: fmt.Sprintf("auth_token: %s\ndatabase_url: %q", token, databaseURL),
		Channel: `
allowed_users: [` + admitted + `]
unknown_user_policy: pair
allow_shell: true
auto_approve_shell: false
approval_timeout: 1h`,
		Others: "console: {allow_shell: true, auto_approve_shell: false}",
		Top: `
commands:
  deploy: {run: 'echo "deployed-$1" >> ran'}
schedules:
  - {name: yearly, cron: 0 0 1 1 *, channel: chat, chat: "$G0", command: echo scheduled >> ran}
  - {name: behind, cron: 0 0 1 1 *, channel: chat, chat: "$G0", command: echo behind >> ran}`,
	})
}

// login is a browser's session with the console.
type login struct{ Cookie, Key string }

// visit sends a request as that browser, and returns the status and the page.
func (l login) visit(r *rig.Rig, method, path, body string) (int, string) {
	r.T.Helper()
	address := fmt.Sprintf("http://127.0.0.1:%d%s", r.Port, path)
	req, err := http.NewRequestWithContext(r.Context(), method, address, strings.NewReader(body))
	r.Must(err)
	req.Header.Set("Cookie", fmt.Sprintf("gateway_session%d=%s", r.Port, l.Cookie))
	req.Header.Set("X-Console-Key", l.Key)
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	r.Must(err)
	defer resp.Body.Close()
	page, err := io.ReadAll(resp.Body)
	r.Must(err)
	return resp.StatusCode, string(page)
}
