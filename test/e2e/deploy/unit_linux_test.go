package deploy_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"gateway/test/rig"
	"gateway/test/sim/boxsim"
	"gateway/test/sim/telegramsim"
)

// setting returns the last value that the unit gives a key.
func setting(t *testing.T, key string) (value string) {
	t.Helper()
	for line := range strings.Lines(read(t, repository(t)+"/deploy/gateway.service")) {
		if rest, ok := strings.CutPrefix(line, key+"="); ok {
			value = strings.TrimSpace(rest)
		}
	}
	return value
}

func TestUnitVerifiesAndHasTheDocumentedScore(t *testing.T) {
	r := newRig(t)
	boxsim.NeedProgram(t, "systemd-analyze")
	deploy, docs := repository(t)+"/deploy/", read(t, repository(t)+"/docs/deploy.md")
	unit := filepath.Join(r.Dir, "gateway.service")
	r.Must(os.WriteFile(unit, []byte(strings.ReplaceAll(read(t, deploy+"gateway.service"), "/usr/bin/gateway", r.Binary)), 0o644))

	score := func() float64 {
		if out, err := exec.Command("systemd-analyze", "verify", "--recursive-errors=no", unit).CombinedOutput(); err != nil || len(out) > 0 {
			t.Errorf("verify: %v\n%s", err, out)
		}
		_, verdict, _ := strings.Cut(output(t, nil, "systemd-analyze", "security", "--offline=true", unit), "exposure level for gateway.service: ")
		var level float64
		_, err := fmt.Sscan(verdict, &level)
		r.Must(err)
		return level
	}
	hardened := score()
	r.Must(os.Mkdir(unit+".d", 0o755))
	r.Must(os.WriteFile(unit+".d/allow-sudo.conf", []byte(read(t, deploy+"allow-sudo.conf")), 0o644))
	relaxed := score()

	if hardened > 2.5 || relaxed <= hardened {
		t.Errorf("the exposure is %.1f, and %.1f with the drop-in; want at most 2.5, and more", hardened, relaxed)
	}
	if strings.HasPrefix(output(t, nil, "systemd-analyze", "--version"), "systemd 252 ") { // each version weighs differently
		wantContains(t, docs, fmt.Sprintf("**%.1f**", hardened), fmt.Sprintf("**%.1f**", relaxed))
	}
}

func TestSudoersExampleParses(t *testing.T) {
	t.Parallel()
	wantContains(t, output(t, nil, boxsim.NeedProgram(t, "visudo"), "-cf", "deploy/sudoers.example"), "parsed OK")
}

func TestAMisspeltKeyExitsWithTheCodeThatIsNotRestarted(t *testing.T) {
	r := newRig(t)
	r.Must(r.WriteConfig("channels:\n  telegram:\n    alow_from: [1]\n"))
	out, code := r.CLI("start", "--config", r.Config)
	wantContains(t, out, r.Config+":3:", "alow_from", "allowed_users")
	if want := setting(t, "RestartPreventExitStatus"); strconv.Itoa(code) != want {
		t.Errorf("exit code %d, want %s", code, want)
	}
}

func TestDaemonTellsSystemdOfEachStage(t *testing.T) {
	r := newRig(t)
	name := fmt.Sprint("@gateway-test-notify-", r.Port)
	socket, err := net.ListenPacket("unixgram", name)
	r.Must(err)
	defer socket.Close()
	stages := make(chan string, 1000)
	go func() { // it reads all the time, since a full socket blocks its sender
		for packet := make([]byte, 256); ; {
			n, _, err := socket.ReadFrom(packet)
			if err != nil {
				return
			}
			stages <- string(packet[:n])
		}
	}()
	expect := func(want string) {
		t.Helper()
		for deadline := time.After(time.Minute); ; {
			select {
			case got := <-stages:
				if strings.HasPrefix(got, want) {
					return
				} else if got != "WATCHDOG=1" {
					t.Fatalf("systemd was told %q, want %q", got, want)
				}
			case <-deadline:
				t.Fatalf("systemd was not told %q", want)
			}
		}
	}

	r.Env = append(r.Env, "NOTIFY_SOCKET="+name, "WATCHDOG_USEC=900000")
	r.Configure(rig.Config{Channel: asking})
	r.Start()
	expect("READY=1")
	expect("WATCHDOG=1")
	wantContains(t, approved(r, "echo x${NOTIFY_SOCKET:-unset}"), "xunset")
	r.Daemon.Signal(syscall.SIGHUP)
	expect("RELOADING=1\nMONOTONIC_USEC=")
	expect("READY=1")
	if code := r.Daemon.Stop(); code != 0 {
		t.Errorf("exit code %d after SIGTERM", code)
	}
	expect("STOPPING=1")
}

func TestSecretsArriveAsACredentialThatCommandsCannotRead(t *testing.T) {
	r := newRig(t)
	name, _, _ := strings.Cut(setting(t, "LoadCredential"), ":")
	handed := filepath.Join(t.TempDir(), name)
	r.Must(os.WriteFile(handed, []byte("BOT_TOKEN="+telegramsim.Token+"\nOPENAI_API_KEY="+rig.ModelKey+"\n"), 0o440))
	r.Env = slices.DeleteFunc(r.Env, func(pair string) bool { return strings.HasPrefix(pair, "OPENAI_API_KEY=") })
	r.Env = append(r.Env, "CREDENTIALS_DIRECTORY="+filepath.Dir(handed))
	r.Configure(rig.Config{Channel: asking})
	r.Must(r.WriteConfig(strings.Replace(read(t, r.Config), telegramsim.Token, "${BOT_TOKEN}", 1)))
	r.Start()
	doMainJob(t, r, handed)
}
