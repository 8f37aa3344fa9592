package setup_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gateway/internal/tools"
	"gateway/test/rig"
	"gateway/test/sim/modelsim"
	"gateway/test/sim/slacksim"
	"gateway/test/sim/telegramsim"
)

// initFlags puts the stand-in's tokens in the usual variables, and returns the command line that uses them.
func initFlags(r *rig.Rig, more ...string) []string {
	conn := r.Chat.Connection()
	r.Env = append(r.Env, strings.ToUpper(conn.Platform)+"_BOT_TOKEN="+conn.Token.Reveal(), "SLACK_APP_TOKEN="+conn.Text("app_token"))
	return append([]string{"init", "--platform", conn.Platform, "--api-url", conn.APIURL}, more...)
}

func TestFlagsWriteAConfigThatDoesTheMainJob(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, r *rig.Rig) {
		out := run(r, 0, initFlags(r, "--owner", r.Chat.User(owner))...)
		wantNoSecrets(t, r, out+read(t, r.Config))
		if info, err := os.Stat(beside(r, "gateway.env")); err != nil || info.Mode() != 0o600 {
			t.Errorf("gateway.env: %v, %v; want mode 0600", info, err)
		}
		wantContains(t, read(t, beside(r, ".gateway/tools/example.py")), tools.Example)
		if _, err := os.Stat(r.State); err == nil {
			t.Error("init made a state folder")
		}
		run(r, 0, "lint", "--strict")
		wantContains(t, run(r, 78, "skills", "list"), "pass --channel NAME")
		wantContains(t, run(r, 0, "tools", "list", "--channel", r.Chat.Connection().Platform), "execute_command")
		doMainJob(r)
	})
}

func TestWithNoOwnerTheDaemonOffersTheLineThatInitPromised(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, r *rig.Rig) {
		wantContains(t, run(r, 0, initFlags(r)...), "gateway pair approve CODE --owner")
		startAsWritten(r)
		r.Await(r.Tell(owner, "hello"), "gateway pair approve", "--owner")
	})
}

func TestSecretsComeFromFilesAsEditorsSaveThem(t *testing.T) {
	t.Parallel()
	r := rig.New(t, telegramsim.New())
	token, key := filepath.Join(r.Dir, "token"), filepath.Join(r.Dir, "key")
	r.Must(os.WriteFile(token, []byte("\ufeff"+telegramsim.Token+"\r\n"), 0o600))
	r.Must(os.WriteFile(key, []byte("sk-ant-from-a-file\n"), 0o600))
	config := filepath.Join(r.Dir, "new folder", "bot.yaml")

	out := run(r, 0, "init", "--config", config, "--platform", "telegram", "--api-url", r.Chat.Connection().APIURL, "--token-file", token,
		"--model", "anthropic/claude", "--base-url", r.Model.URL(), "--key-file", key)
	wantContains(t, out, "gateway start --config '"+config+"'")
	wantContains(t, read(t, filepath.Join(r.Dir, "new folder", "gateway.env")), "="+telegramsim.Token+"\nANTHROPIC_API_KEY=sk-ant-from-a-file\n")
}

func TestInitTakesTheEndpointFromWhereTheDaemonWould(t *testing.T) {
	t.Parallel()
	r := rig.New(t, telegramsim.New())
	r.Env = append(without(r.Env, "OPENAI_BASE_URL="), "OPENAI_API_BASE="+r.Model.URL())
	run(r, 0, initFlags(r, "--skip-checks")...)
	wantContains(t, read(t, r.Config), `base_url: "`+r.Model.URL())
}

func TestInitOverwritesNothing(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"gateway.yaml", "channels.yaml", "gateway.env"} {
		r := rig.New(t, telegramsim.New())
		r.Must(os.WriteFile(beside(r, name), []byte("# mine\n"), 0o600))
		before := snapshot(t, r.Dir)
		wantContains(t, run(r, 1, initFlags(r)...), name+" exists")
		wantUnchanged(t, r.Dir, before)
	}

	r := rig.New(t, telegramsim.New())
	example := beside(r, ".gateway/tools/example.py")
	r.Must(os.MkdirAll(filepath.Dir(example), 0o700))
	r.Must(os.WriteFile(example, []byte("# mine\n"), 0o600))
	run(r, 0, initFlags(r)...)
	wantContains(t, read(t, example), "# mine")
}

func TestAFailedInitSaysWhyAndLeavesNothing(t *testing.T) {
	t.Parallel()
	locked := modelsim.Start(modelsim.Options{Key: "another-key"})
	t.Cleanup(locked.Close)
	for _, tt := range []struct {
		name, env   string
		flags, want []string
	}{
		{name: "wrong token", env: "TELEGRAM_BOT_TOKEN=1:mistyped", want: []string{"FAIL", "@BotFather"}},
		{name: "no token", env: "TELEGRAM_BOT_TOKEN=", want: []string{"$TELEGRAM_BOT_TOKEN", "--token-file"}},
		{name: "token with a second line", env: "TELEGRAM_BOT_TOKEN=a\nGATEWAY_TOOL_SAFETY=off", flags: []string{"--skip-checks"}, want: []string{"copy the secret alone"}},
		{name: "token in place of its file", flags: []string{"--token-file", telegramsim.Token}, want: []string{"name of a file"}},
		{name: "wrong key", flags: []string{"--base-url", locked.URL()}, want: []string{"FAIL", "check the API key"}},
		{name: "address with no scheme", flags: []string{"--base-url", "localhost:1"}, want: []string{"--base-url must be a URL"}},
		{name: "name for an id", flags: []string{"--owner", "@ann"}, want: []string{"--pair"}},
		{name: "model that the daemon would refuse", flags: []string{"--model", "a,b", "--skip-checks"}, want: []string{"one model"}},
		{name: "no terminal", flags: []string{"--platform", ""}, want: []string{"no terminal", "--platform"}},
		{name: "platform that needs more", flags: []string{"--platform", "email"}, want: []string{"docs/email.md"}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t, telegramsim.New())
			args := initFlags(r, tt.flags...)
			if tt.env != "" {
				r.Env = append(r.Env, tt.env)
			}
			before := snapshot(t, r.Dir)
			out := run(r, 1, args...)
			wantContains(t, out, tt.want...)
			wantNoSecrets(t, r, out)
			wantUnchanged(t, r.Dir, before)
		})
	}
}

func TestInitNamesAMissingScope(t *testing.T) {
	t.Parallel()
	slack := slacksim.New()
	slack.Withhold("im:write")
	r := rig.New(t, slack)
	wantContains(t, run(r, 1, initFlags(r)...), "lacks im:write", "reinstall")
}
