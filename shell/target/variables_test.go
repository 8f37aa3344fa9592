package target_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"gateway/channels/all"
	"gateway/config"
	"gateway/shell"
	"gateway/shell/target"
	"gateway/test/sim/boxsim"
)

// load makes the rig's target from a config and a gateway.env, as a start or a reload does.
func (r *rig) load(dir, yaml, variables string) {
	r.Helper()
	yaml += "\ngateway: {workspace: '" + r.workspace("") + "'}\n"
	file := filepath.Join(dir, "gateway.yaml")
	if err := errors.Join(
		os.WriteFile(file, []byte(yaml), 0o600),
		os.WriteFile(filepath.Join(dir, "gateway.env"), []byte(variables), 0o600),
	); err != nil {
		r.Fatal(err)
	}
	cfg, problems := config.Load(config.Options{File: file, Platforms: all.Platforms.Config()})
	if cfg == nil {
		r.Fatal(problems)
	}
	r.pool.Retire(cfg)
	r.target = target.Target{Config: cfg, Channel: cfg.Channels[0], Agent: cfg.Agents[0].Key}
}

func TestARotatedVariableReachesTheNextCommand(t *testing.T) {
	t.Parallel()
	for _, environment := range []string{"", ", environment: {backend: local}"} {
		r, dir := newRig(t, "", nil), t.TempDir()
		for _, value := range []string{"first-value", "second-value"} {
			r.load(dir, "sandbox: {env: [DEPLOY_KEY]}\nchannels: {telegram: {token: '1:a'"+environment+"}}",
				"DEPLOY_KEY="+value+"\nNOT_LISTED=x\n")
			r.want(`echo "$DEPLOY_KEY$NOT_LISTED"`, value)
		}
	}
}

func TestAVendorsKeyComesFromTheConfig(t *testing.T) {
	t.Parallel()
	r, dir := newRig(t, "e2b", nil), t.TempDir()
	r.vendor = vendors["e2b"](t)
	defer r.close() // while the stand-in is still there
	yaml := "sandbox: {hosts: [192.0.2.0/24]}\nchannels: {telegram: {token: '1:a', " +
		"environment: {backend: e2b, network: allowlist, working_dir: '" + r.env.WorkingDir + "'}}}"
	addresses := "E2B_API_URL=" + r.vendor.URL + "\nE2B_SANDBOX_URL=" + r.vendor.URL + "\n"
	r.load(dir, yaml, addresses+"E2B_API_KEY="+boxsim.Key)
	r.want("echo up", "up")
	if sent := r.vendor.Boxes()[0].Request; !bytes.Contains(sent, []byte(`"allowOut":["192.0.2.0/24"]`)) {
		t.Errorf("the range did not reach the vendor: %s", sent)
	}
	r.load(dir, yaml, addresses+"E2B_API_KEY=another-key-123456")
	r.wantError(r.try(shell.Command{Script: "true"}).err, "check E2B_API_KEY")
}
