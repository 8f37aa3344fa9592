package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"gateway/internal/telemetry/stuck"
	"gateway/internal/web"
)

func (d *doctor) checkDaemon(ctx context.Context) Checks {
	const name = "daemon"
	client, err := web.Dial(d.stateDir)
	if errors.Is(err, web.ErrNoDaemon) {
		return Checks{warn(name, "not running", "run `gateway start`, or for the service `sudo systemctl start gateway`")}
	} else if err != nil {
		return Checks{failWith(name, err.Error(), "restart it")}
	}
	d.running = true
	status, err := client.Status(ctx)
	if err != nil {
		return Checks{fail(name, err.Error(), "see its log, and restart it")}
	}

	checks := Checks{pass(name, fmt.Sprintf("running as process %d, version %s", status.PID, status.Version))}
	for _, problem := range status.Problems {
		checks = append(checks, fail(name, "not ready: "+problem, "mend the other failures here, or see `gateway status` and the log"))
	}
	for _, item := range status.Stuck {
		if item.Kind != stuck.Channel { // those follow
			checks = append(checks, warn(name, fmt.Sprintf("%s %s is stuck: %s", item.Kind, item.Name, item.Cause), item.Remedy))
		}
	}
	// The daemon may hold an older token than the one that is tried here.
	for _, ch := range status.Channels {
		if !ch.Connected() && ch.LastError != "" {
			checks = append(checks, warn(name, fmt.Sprintf("channel %s is %s: %s", ch.Name, ch.State, ch.LastError), "if its checks below pass, restart the daemon"))
		}
	}
	switch reload := status.Reload; {
	case reload == nil:
	case reload.Error != "":
		checks = append(checks, fail(name, "still on its old config: "+reload.Error, "mend the file, and save it again"))
	case len(reload.NeedsRestart) > 0:
		checks = append(checks, warn(name, "not yet in force: "+strings.Join(reload.NeedsRestart, ", "), "restart it"))
	}
	return checks
}
