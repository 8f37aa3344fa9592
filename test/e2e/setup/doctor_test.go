package setup_test

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gateway/internal/ops/doctor"
	"gateway/test/rig"
	"gateway/test/sim/discordsim"
	"gateway/test/sim/modelsim"
	"gateway/test/sim/slacksim"
	"gateway/test/sim/telegramsim"
)

const owned = `
owner_user_id: "$U0"
allow_shell: true
`

// examine runs the doctor, and checks what must hold of every report.
func examine(t *testing.T, r *rig.Rig, healthy bool) doctor.Checks {
	t.Helper()
	out := run(r, map[bool]int{true: 0, false: 1}[healthy], "doctor", "--json")
	wantNoSecrets(t, r, out)
	var report struct {
		Healthy bool
		Checks  doctor.Checks
	}
	r.Must(json.Unmarshal([]byte(out), &report))
	if report.Healthy != healthy {
		t.Errorf("healthy is %v in:\n%s", report.Healthy, out)
	}
	for _, c := range report.Checks {
		if (c.Status == doctor.OK) != (c.Remedy == "") {
			t.Errorf("%+v: want a remedy for just what did not pass", c)
		}
	}
	return report.Checks
}

func wantCheck(t *testing.T, checks doctor.Checks, status doctor.Status, name, fragment string) {
	t.Helper()
	for _, c := range checks {
		if c.Status == status && strings.HasPrefix(c.Name, name) && strings.Contains(c.Detail+"; "+c.Remedy, fragment) {
			return
		}
	}
	var b strings.Builder
	checks.Print(&b)
	t.Errorf("want %s: %s with %q in:\n%s", status, name, fragment, &b)
}

func TestDoctorPassesASoundSiteAndChangesNothing(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, r *rig.Rig) {
		r.Configure(rig.Config{Channel: owned})
		before := snapshot(t, r.Dir)
		checks := examine(t, r, true)
		wantUnchanged(t, r.Dir, before)
		wantCheck(t, checks, doctor.Warning, "daemon", "not running")
		wantCheck(t, checks, doctor.OK, "chat confinement", "neither write elsewhere nor read")
		wantCheck(t, checks, doctor.OK, "chat chat "+r.Chat.User(owner), "direct messages")
		wantCheck(t, checks, doctor.OK, "model", "answered")
		wantCheck(t, checks, doctor.OK, "port", "free")
		if len(r.Chat.Posts()) > 0 || r.Chat.Connections() > 0 {
			t.Error("the doctor posted, or listened for messages")
		}
	})
}

func TestDoctorNamesTheCommandThatTriesAnEnvironment(t *testing.T) {
	t.Parallel()
	r := rig.New(t, telegramsim.New())
	r.Configure(rig.Config{Channel: owned + "environment: {backend: docker}"})
	wantCheck(t, examine(t, r, true), doctor.Warning, "chat confinement", "gateway env check --channel chat")
}

func TestDoctorWarnsOfUnguardedAttributes(t *testing.T) {
	t.Parallel()
	r := rig.New(t, telegramsim.New())
	r.Configure(rig.Config{Channel: owned + "sandbox: {guard_attributes: false}"})
	wantCheck(t, examine(t, r, true), doctor.Warning, "chat confinement", "guard_attributes")
}

func TestDoctorOnlyReadsTheDatabaseOfADaemonThatRunsDiedOrStopped(t *testing.T) {
	t.Parallel()
	r := rig.New(t, telegramsim.New())
	r.Configure(rig.Config{Channel: owned})
	r.Start()
	checks := examine(t, r, true)
	wantCheck(t, checks, doctor.OK, "daemon", "running")
	wantCheck(t, checks, doctor.OK, "port", "in use")
	wantCheck(t, checks, doctor.OK, "database", "format")
	r.Await(r.Tell(owner, "still there?"), "echo:")

	for _, end := range []func(){r.Daemon.Kill, func() { r.Start(); r.Daemon.Stop() }} {
		end()
		before := snapshot(t, r.Dir)
		checks = examine(t, r, true)
		wantUnchanged(t, r.Dir, before)
		wantCheck(t, checks, doctor.Warning, "daemon", "not running")
		wantCheck(t, checks, doctor.OK, "database", "format")
	}
}

func TestDoctorGivesEachFaultItsRemedy(t *testing.T) {
	t.Parallel()
	top := func(yaml string) func(*rig.Rig) {
		return func(r *rig.Rig) { r.Configure(rig.Config{Channel: owned, Top: yaml}) }
	}
	for _, tt := range []struct {
		name, check, want string
		harm              func(*rig.Rig)
	}{
		{"misspelt key", "config", `did you mean "sandbox"?`, top("sandbx: off")},
		{"revoked token", "chat token", "@BotFather", func(r *rig.Rig) { r.Chat.Revoke() }},
		{"unset token", "slack", "$SLACK_BOT_TOKEN", func(r *rig.Rig) { r.Configure(rig.Config{Others: "slack: {}"}) }},
		{"unreachable approver", "chat chat ann", "", func(r *rig.Rig) { r.Configure(rig.Config{Channel: owned + "approval_users: [ann]"}) }},
		{"refused key", "model", "check the API key", func(r *rig.Rig) {
			locked := modelsim.Start(modelsim.Options{Key: "another-key"})
			r.T.Cleanup(locked.Close)
			top("agent: {fallback_models: [{model: spare, base_url: '" + locked.URL() + "'}]}")(r)
		}},
		{"missing sandbox path", "chat confinement", "create it", top("sandbox: {write: [../absent]}")},
		{"secret in a readable config", "file modes", "chmod o-r", func(r *rig.Rig) { r.Must(os.Chmod(r.Config, 0o644)) }},
		{"writable config", "file modes", "chmod o-w", func(r *rig.Rig) { r.Must(os.Chmod(r.Config, 0o602)) }},
		{"state is a file", "state", "gateway.state_dir", func(r *rig.Rig) { r.Must(os.WriteFile(r.State, nil, 0o600)) }},
		{"taken port", "port", "gateway.port", func(r *rig.Rig) {
			l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", r.Port))
			r.Must(err)
			r.T.Cleanup(func() { l.Close() })
		}},
		{"damaged database", "database", "gateway restore", func(r *rig.Rig) {
			r.Must(os.Mkdir(r.State, 0o700))
			r.Must(os.WriteFile(filepath.Join(r.State, "gateway.db"), []byte(strings.Repeat("not a database", 500)), 0o600))
		}},
		{"PostgreSQL is down", "database", "database_url", func(r *rig.Rig) {
			r.Configure(rig.Config{Gateway: "database_url: postgres://bot:" + rig.ModelKey + "@/bot?host=" + r.Home})
		}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t, telegramsim.New())
			r.Configure(rig.Config{Channel: owned})
			tt.harm(r)
			wantCheck(t, examine(t, r, false), doctor.Failed, tt.check, tt.want)
		})
	}
}

func TestDoctorNamesMissingScopesAndIntents(t *testing.T) {
	t.Parallel()
	slack, discord := slacksim.New(), discordsim.New()
	defer discord.Close()
	slack.Withhold("files:read")
	discord.Behave(discordsim.Behaviour{NoContentIntent: true})
	r := rig.New(t, slack)
	r.Configure(rig.Config{Others: "discord:\n" + rig.Indent(strings.Join(discord.Settings(), "\n"), 1)})
	wantContains(t, run(r, 1, "doctor"), "FAIL  chat scopes: the bot token lacks files:read\n      fix: add them", "message content intent: off", "1 failure")
}
