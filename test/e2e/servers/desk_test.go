package servers

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gateway/test/rig"
	"gateway/test/sim/sshdtest"
	"gateway/test/sim/telegramsim"
)

// desk is a gateway's machine, with an operator whose own ssh reads a scratch config.
type desk struct {
	*rig.Rig
	sshDir  string
	key     string // the operator's public one
	servers string // the config's block, as `servers add` has printed it
}

func newDesk(t *testing.T) *desk {
	t.Parallel()
	program, err := exec.LookPath("ssh")
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("this test needs openssh-client")
	}
	d := &desk{Rig: rig.New(t, telegramsim.New()), sshDir: t.TempDir()}
	d.Must(err)
	d.key, err = sshdtest.NewKey(filepath.Join(d.sshDir, "id"))
	d.Must(err)
	d.appendTo("config", strings.ReplaceAll(`IdentityFile DIR/id
IdentityAgent none
UserKnownHostsFile DIR/known_hosts
GlobalKnownHostsFile none
BatchMode yes`, "DIR", d.sshDir))
	// Another process writes it: a file that a parallel test's child still holds open for writing cannot be run.
	wrapper := fmt.Sprintf("#!/bin/sh\nexec %s -F %s/config \"$@\"\n", program, d.sshDir)
	d.Must(exec.Command("sh", "-c", `printf %s "$1" >"$2" && chmod +x "$2"`, "sh", wrapper, filepath.Join(d.sshDir, "ssh")).Run())
	d.Env = append(d.Env, "PATH="+d.sshDir+":"+os.Getenv("PATH"))
	d.Configure(d.config())
	return d
}

// config has a bot with a shell, and the servers that have been added.
func (d *desk) config() rig.Config {
	c := rig.Config{Channel: "owner_user_id: \"$U0\"\nallow_shell: true"}
	if d.servers != "" {
		c.Top = "servers:" + d.servers
	}
	return c
}

func (d *desk) appendTo(name, lines string) {
	file := filepath.Join(d.sshDir, name)
	old, _ := os.ReadFile(file)
	d.Must(os.WriteFile(file, append(old, lines+"\n"...), 0o600))
}

// machine starts a server that the operator knows and can log in to. Its authorized_keys has no final newline.
func (d *desk) machine(o sshdtest.Options) *sshdtest.Server {
	s := sshdtest.Start(d.T, o)
	d.Must(s.WriteFile(".ssh/authorized_keys", d.key))
	d.appendTo("known_hosts", "["+strings.Replace(s.Address(), ":", "]:", 1)+" "+s.HostKey())
	return s
}

// expect runs `gateway servers` with an answer to its question, and checks its exit code and output.
func (d *desk) expect(answer string, args []string, code int, fragments ...string) string {
	d.T.Helper()
	cmd := d.Command(d.Context(), append([]string{"servers"}, args...)...)
	cmd.Stdin = strings.NewReader(answer)
	out, _ := cmd.CombinedOutput()
	if got := cmd.ProcessState.ExitCode(); got != code {
		d.T.Fatalf("servers %q exited with %d, want %d:\n%s", args, got, code, out)
	}
	holds(d.T, string(out), fragments...)
	return string(out)
}

func holds(t testing.TB, text string, fragments ...string) {
	t.Helper()
	for _, fragment := range fragments {
		if !strings.Contains(text, fragment) {
			t.Fatalf("no %q in:\n%s", fragment, text)
		}
	}
}

func controlToken(r *rig.Rig) string {
	token, err := os.ReadFile(filepath.Join(r.State, "token"))
	r.Must(err)
	return strings.TrimSpace(string(token))
}

// send makes a request of the daemon's listener, and returns the body of the answer.
func send(r *rig.Rig, method, path, token string) string {
	url := fmt.Sprintf("http://127.0.0.1:%d%s", r.Port, path)
	request, err := http.NewRequestWithContext(r.Context(), method, url, strings.NewReader("{}"))
	r.Must(err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	r.Must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	r.Must(err)
	return string(body)
}

// add adds a server, and pastes the lines that are printed into the config.
func (d *desk) add(name, login string, flags ...string) string {
	d.T.Helper()
	out := d.expect("y\n", append([]string{"add", name, login}, flags...), 0, "A confined command ran on "+name, "\n  "+name+":\n")
	d.servers += out[strings.LastIndex(out, "\n  "+name+":\n"):]
	if d.Daemon == nil {
		d.Configure(d.config())
	} else {
		d.Reconfigure(d.config())
	}
	return out
}

func (d *desk) read(file string) string {
	d.T.Helper()
	text, err := os.ReadFile(file)
	d.Must(err)
	return string(text)
}

func installedNode(s *sshdtest.Server) string {
	return filepath.Join(s.Home(), ".local/libexec/gateway/gateway")
}
