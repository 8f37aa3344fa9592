package console_test

import (
	"strings"
	"testing"

	"gateway/test/rig"
)

func TestGrantsSchedulesAndAFailedReloadAreInTheConsole(t *testing.T) {
	r := start(t, rig.Config{Channel: team, Top: `
schedules:
  - {name: disk, cron: "0 9 1 1 *", channel: chat, chat: "$U0", command: "df -h / # ` + rig.ModelKey + `"}
  - {name: digest, cron: "@every 48h", channel: chat, chat: "$U0", prompt: "Sum up the errors in app.log."}`})
	b := logIn(r)
	b.visit("/schedules")
	b.see("#schedule-disk", "df -h / # ")
	if strings.Contains(b.eval("document.body.innerText"), rig.ModelKey) {
		t.Error("a schedule shows a secret")
	}
	b.see("#schedule-disk time", "Jan 1")
	b.see("#schedule-digest", "Sum up the errors")
	b.look("schedules")

	b.visit("/grants")
	b.see("#grants", "No grant is in force")
	command := "echo '" + hostile + "'"
	r.Press(r.AwaitCard(r.Tell(1, "/run "+command), "window.hit"), 0, "Approve for 1 h")
	b.see("#grants .command", command)
	b.see("#grants h2", r.Chat.User(1))
	b.wantNoMarkup()
	r.Configure(rig.Config{Channel: team + "alow_shell: true"})
	b.see("#reload-failed", "alow_shell")
	b.look("grants")
	b.click("#grants button")
	b.see("#grants", "No grant is in force")
	r.Press(r.AwaitCard(r.Tell(1, "/run "+command), "window.hit"), 0, "Deny")

	b.visit("/audit")
	b.see("#entries summary", "denied by")
	b.see("#entries summary", "revoked")
	b.look("audit-kinds")
}
