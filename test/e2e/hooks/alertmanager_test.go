package hooks_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gateway/channels"
	"gateway/test/rig"
	"gateway/test/sim"
	"gateway/test/sim/modelsim"
)

// startAlertmanager runs the real one on loopback, and returns what gives it an alert that ends at some time.
func startAlertmanager(r *rig.Rig) (alert func(ends time.Time)) {
	program, err := exec.LookPath("prometheus-alertmanager")
	if err != nil && os.Getenv("CI") != "true" {
		r.T.Skip("prometheus-alertmanager is not installed")
	}
	r.Must(err)
	dir := r.T.TempDir()
	r.Must(os.WriteFile(filepath.Join(dir, "config.yml"), fmt.Appendf(nil, `
route: {receiver: gateway, group_by: [alertname], group_wait: 0s, group_interval: 1s, repeat_interval: 1s}
receivers:
  - name: gateway
    webhook_configs:
      - url: %s
        send_resolved: true
        max_alerts: 100
        http_config:
          authorization:
            credentials: %s
`, hookURL(r.Port), token), 0o600))
	port, err := rig.FreePort()
	r.Must(err)
	address := fmt.Sprint("127.0.0.1:", port)
	cmd := exec.CommandContext(r.T.Context(), program, "--config.file", filepath.Join(dir, "config.yml"), "--storage.path", dir,
		"--web.listen-address", address, "--cluster.listen-address=")
	r.Must(cmd.Start())
	r.T.Cleanup(func() { _ = cmd.Wait() }) // the test's end has killed it

	began := time.Now().Add(-time.Minute).Format(time.RFC3339)
	return func(ends time.Time) {
		body := fmt.Sprintf(`[{"labels": {"alertname": "DiskFull", "instance": "db1"}, "annotations": {"summary": "The disk is 97%% full"},
			"generatorURL": "http://prometheus.example.org/graph?g0.expr=disk&g0.tab=1", "startsAt": %q, "endsAt": %q}]`, began, ends.Format(time.RFC3339))
		for ctx := r.Context(); ; time.Sleep(20 * time.Millisecond) { // until it listens
			got, err := request(ctx, "POST", "http://"+address+"/api/v2/alerts", body, "Content-Type", "application/json")
			if strings.HasPrefix(got, "200") {
				return
			} else if ctx.Err() != nil {
				r.T.Fatalf("Alertmanager answers %q, %v", got, err)
			}
		}
	}
}

func TestAlertFiresRepeatsIsFollowedUpAndResolves(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"slack", "discord"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := start(t, name, rig.Config{Top: hook("format: alertmanager, message: Find the cause.")})
			alert := startAlertmanager(r)
			answerWith(r, func(req modelsim.Request) modelsim.Reply {
				switch last := req.Last(); {
				case strings.Contains(last.Text, "Find the cause."):
					return modelsim.Reply{Calls: []modelsim.Call{{Name: "execute_command", Arguments: `{"command": "echo old-logs", "read_only": true}`}}}
				case last.Role == modelsim.Tool && strings.Contains(last.Text, "old-logs"):
					reply := modelsim.Run("echo cleaned >> log")
					reply.Text = "Old logs fill the disk."
					return reply
				case last.Role == modelsim.Tool:
					return modelsim.Reply{Text: "Cleaned up."}
				case req.Contains("Old logs fill the disk.") && req.Contains("instance=db1"):
					return modelsim.Reply{Text: "Because of the old logs."}
				}
				return modelsim.Reply{Text: "I know nothing of it."}
			})

			alert(time.Now().Add(time.Hour))
			head := r.Await(0, "Firing: DiskFull", "The disk is 97% full", "instance=db1")
			if !strings.Contains(head.Raw, "prometheus.example.org") {
				t.Errorf("the post has no link: %s", head.Raw)
			}
			thread := channels.Address{Chat: head.Chat, Thread: head.ID}
			if name == "discord" {
				thread = channels.Address{Chat: head.ID}
			}
			diagnosis, card, repeat := r.Await(0, "Old logs fill the disk."), r.AwaitCard(0, "echo cleaned"), r.Await(0, "still firing")
			r.Press(card, owner, "Approve")
			r.Await(0, "Cleaned up.")
			followUp := r.Await(r.Say(sim.Message{From: r.Chat.User(mate), In: thread, Mention: true, Text: "why?"}), "Because of the old logs.")

			alert(time.Now().Add(-time.Second))
			if edited := r.Await(0, "Resolved: DiskFull"); edited.ID != head.ID {
				t.Errorf("the resolution is the post %s, want an edit of %s", edited.ID, head.ID)
			}
			for _, p := range []sim.Post{diagnosis, repeat, followUp, r.Await(0, "DiskFull was resolved")} {
				if p.Address != thread {
					t.Errorf("%q is in %v, want %v", p.Text, p.Address, thread)
				}
			}
			if heads, notes := postsWith(r, "instance=db1"), postsWith(r, "still firing"); len(heads) != 1 || len(notes) != 1 || r.Model.Count() != 4 {
				t.Errorf("there are %d posts, %d notes and %d model calls, want 1, 1 and 4", len(heads), len(notes), r.Model.Count())
			}
		})
	}
}

func notification(name, status string, began time.Time) string {
	return fmt.Sprintf(`{"groupKey": %q, "status": %q, "commonLabels": {"alertname": %[1]q},
		"alerts": [{"status": %[2]q, "labels": {"alertname": %[1]q}, "startsAt": %[3]q}]}`, name, status, began.Format(time.RFC3339))
}

func TestAlertThatFiresAfreshIsInvestigatedAfresh(t *testing.T) {
	t.Parallel()
	r, now := start(t, "slack", rig.Config{Top: hook("format: alertmanager")}), time.Now()
	post(r, `{"alerts": 3}`, `400 {"error":"the body is not a notification`)
	post(r, notification("Down", "firing", now), "202")
	post(r, notification("Down", "resolved", now), "202")
	post(r, notification("Down", "resolved", now), "200")
	post(r, notification("Down", "firing", now), "202")                  // as after a gap in scraping
	post(r, notification("Down", "firing", now.Add(3*time.Hour)), "202") // as if a resolution had been lost
	r.Must(r.Model.AwaitCount(r.Context(), 3))
	r.Await(0, "Resolved: Down")
	if firing := postsWith(r, "Firing: Down"); len(firing) != 2 {
		t.Errorf("the open groups are %v, want 2", firing)
	}
}
