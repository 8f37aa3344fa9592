package local

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"gateway/config"
	"gateway/shell"
)

func TestSecretsCannotBeRead(t *testing.T) {
	onEachABI(t, func(h *host) {
		key := filepath.Join(os.Getenv("HOME"), ".ssh", fmt.Sprint("key", h.abi))
		h.write(key, secret)
		h.write("keys/real/key", secret)
		h.must(os.Symlink("keys/real", h.path("alias")))
		h.must(os.Symlink("etc", h.path("shortcut")))
		h.options.Sandbox.Hide = []string{h.path("alias"), h.path("public/later")}

		h.works(shell.Confined, "cat $ROOT/public/notes")
		h.write("public/later", secret)
		for _, mode := range []shell.Mode{shell.Confined, shell.LookOnly} {
			h.refuses(mode, "cat $ROOT/etc/gateway.yaml", "cat $ROOT/state/gateway.db", "cat "+key,
				"cat $ROOT/alias/key", "cat $ROOT/keys/real/key", "cat $ROOT/shortcut/gateway.yaml", "cat $ROOT/public/later",
				"ln -sf $ROOT/etc/gateway.yaml soft && cat soft", "ln $ROOT/etc/gateway.yaml hard",
				fmt.Sprintf("cat /proc/%d/environ", os.Getpid()),
				fmt.Sprintf("cat /proc/%d/root$ROOT/etc/gateway.yaml", os.Getpid()))
		}
	})
}

func TestWhatPrivateFoldersLinkToIsPrivate(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	link := func(name, target string) {
		h.must(os.MkdirAll(filepath.Dir(h.path(name)), 0o755))
		h.must(os.Symlink(h.path(target), h.path(name)))
	}
	for name, file := range map[string]string{
		"home/.netrc": "dot/netrc", "home/.aws/credentials": "dot/aws", "home/.config/gh/hosts.yml": "dot/gh",
		"dot/ssh/other": "vault/other", "etc/token": "vault/token",
	} {
		h.write(file, secret)
		link(name, file)
	}
	h.write("dot/ssh/key", secret)
	link("home/.ssh", "dot/ssh")
	// These lead to what ordinary work needs, or to what the settings open.
	for _, file := range []string{"dot/readme", "dot/kube", "opt/tool"} {
		h.write(file, "true")
	}
	for name, target := range map[string]string{
		"home/www": "public", "home/.wine/z": "/", "home/.settings": "/etc", "home/.editor": "/bin/cat",
		"home/.kube/config": "dot/kube", "home/.bin/tool": "opt/tool", "home/.loop": "home/.loop", "work/.planted": "public",
	} {
		link(name, target)
	}
	h.options.Sandbox.Read = []string{h.path("home/.kube"), h.path("vault")}
	h.options.Env = append(h.options.Env, "PATH="+h.path("home/.bin")+":"+defaultPath)
	s, err := h.started().setting()
	h.must(err)
	s.policy.Homes = []string{h.path("home")}

	h.refuses(shell.Confined, "cat $ROOT/home/.ssh/key", "cat $ROOT/dot/ssh/key", "cat $ROOT/dot/netrc", "cat $ROOT/dot/aws",
		"cat $ROOT/dot/gh", "cat $ROOT/vault/other", "cat $ROOT/vault/token")
	h.works(shell.Confined, "cat $ROOT/public/notes $ROOT/dot/readme $ROOT/home/.kube/config /etc/shells && tool")
}

func TestWritesStayInTheCommandsOwnFolders(t *testing.T) {
	onEachABI(t, func(h *host) {
		h.write("app/file", "")
		h.write("etc/shared/file", "shared")
		h.options.Sandbox.Write = []string{h.path("app")}
		h.options.Sandbox.Read = []string{h.path("etc/shared")}
		h.works(shell.Confined, "echo a >here && mv here ~/there && mv ~/there $TMPDIR/ && echo b >$ROOT/app/file",
			"cat $ROOT/etc/shared/file", "echo a >/dev/null >/dev/stderr", "cat <(echo a)")
		h.refuses(shell.Confined, "echo a >$ROOT/new", "echo a >>$ROOT/public/notes", "rm $ROOT/public/notes",
			"truncate -s0 $ROOT/public/notes", "mv $ROOT/public/notes .", "mkdir $ROOT/state/x", "echo a >$ROOT/etc/shared/file")
	})
}

func TestPlantedLinksGrantNothing(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.write("state/inner/key", secret)
	h.options.Sandbox.Read = []string{h.path("work/data")}
	h.options.Sandbox.Write = []string{h.path("work/out")}
	h.options.Env = append(h.options.Env, "PATH="+h.path("work/bin")+":"+defaultPath)
	h.works(shell.Confined, "for l in data out bin; do ln -s $ROOT/state/inner $l; done")
	h.refuses(shell.Confined, "cat $ROOT/state/inner/key", "touch $ROOT/state/inner/new")
}

func TestHidingInsideAWritableFolderIsAnError(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.options.Sandbox.Hide = []string{h.path("work/keys")}
	_, err := h.started().Run(t.Context(), shell.Command{Script: "true"})
	if err == nil || !strings.Contains(err.Error(), "sandbox.hide names "+h.path("work/keys")) {
		t.Errorf("got %v", err)
	}
}

func TestCommandsRunWhereverTheConfigLies(t *testing.T) {
	t.Parallel()
	for _, folder := range []string{"/", "/etc", os.TempDir(), ".", "work", "work/.gateway"} {
		h := newHost(t)
		h.options.Private = append(h.options.Private, h.path(folder))
		h.works(shell.Confined, "echo a >file && cat file /etc/passwd && ls . / && mktemp")
		h.refuses(shell.Confined, "cat $ROOT/state/gateway.db")
		if strings.HasPrefix(h.root, h.path(folder)) {
			h.refuses(shell.Confined, "cat $ROOT/public/notes")
		}
	}
}

func TestFoldersMadeAfterTheFirstCommandAreReadable(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	for i := range 5 {
		h.write(fmt.Sprint("new", i, "/file"), "")
		h.works(shell.Confined, fmt.Sprint("cat $ROOT/new", i, "/file"))
	}
	h.must(os.RemoveAll(h.path("work")))
	h.works(shell.Confined, "touch file")
}

func TestToolchainsInTheHomeStayReadable(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	kit := filepath.Join(os.Getenv("HOME"), ".kit")
	h.write(kit+"/bin/tool", "#!/bin/sh\ncat "+kit+"/lib/data")
	h.write(kit+"/lib/data", "data")
	h.write(kit+"/credentials", secret)
	h.options.Env = append(h.options.Env, "PATH="+kit+"/bin:"+os.Getenv("HOME")+":"+defaultPath)
	h.works(shell.Confined, "tool")
	h.refuses(shell.Confined, "cat "+kit+"/credentials")
}

func TestOnlyItsOwnProcessesCanBeSignalled(t *testing.T) {
	onEachABI(t, func(h *host) {
		bystander := exec.Command("sleep", "300")
		bystander.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		h.must(bystander.Start())
		defer func() { _ = bystander.Process.Kill(); _ = bystander.Wait() }()
		pid := bystander.Process.Pid

		h.refuses(shell.Confined, fmt.Sprint("kill ", pid), fmt.Sprint("kill -- -", pid),
			fmt.Sprint("prlimit --nofile=9 --pid ", pid), fmt.Sprint("kill -0 ", os.Getpid()), "kill -0 $PPID")
		// A signal to any thread reaches the whole process, and one of the keeper's is inside the fence.
		h.works(shell.Confined, fmt.Sprintf(`for t in /proc/{$PPID,%d}/task/*; do
			kill -0 ${t##*/} && exit 1; : <$t/mem && exit 2; done; true`, os.Getpid()))
		h.works(shell.Confined, "sleep 300 & kill -9 $!; wait $!; test $? = 137",
			"set -m; sleep 300 & kill -9 -- -$!; wait $!; test $? = 137", "timeout 0.01 sleep 300; test $? = 124")
	})
}

func TestPrivilegesCannotBeGained(t *testing.T) {
	onEachABI(t, func(h *host) {
		h.works(shell.Confined, `grep -q 'NoNewPrivs:.1' /proc/self/status && ! grep -E 'Cap(Prm|Eff|Amb):.*[1-9a-f]' /proc/self/status`)
		h.refuses(shell.Confined, "unshare -U true", "touch file && chmod u+s file")
	})
}

// greet answers each connection to a scratch socket with its name.
func (h *host) greet(name string) {
	listener, err := net.Listen("unix", h.path(name))
	h.must(err)
	h.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = io.WriteString(conn, name)
			conn.Close()
		}
	}()
}

func dial(path string) string {
	return python(fmt.Sprintf("import socket; s = socket.socket(socket.AF_UNIX); s.connect(%q); print(s.recv(9).decode())", path))
}

// fetch returns a script that gets a page from a scratch server.
func (h *host) fetch() string {
	server := httptest.NewServer(http.NotFoundHandler())
	h.Cleanup(server.Close)
	return fmt.Sprintf(`exec 3<>/dev/tcp/%s && printf 'GET / HTTP/1.0\r\n\r\n' >&3 && grep -q 404 <&3`,
		strings.Replace(server.Listener.Addr().String(), ":", "/", 1))
}

func TestSocketsAreClosed(t *testing.T) {
	onEachABI(t, func(h *host) {
		h.needProgram("python3")
		h.greet("a")
		h.works(shell.Confined, h.fetch(), python("import socket; socket.socketpair()"))
		h.refuses(shell.Confined, dial(h.path("a")), python("import socket; socket.socketpair(type=socket.SOCK_DGRAM)"))
	})
}

func TestListedSocketsOpen(t *testing.T) {
	onEachABI(t, func(h *host) {
		h.needProgram("python3")
		h.greet("a")
		h.greet("b")
		h.options.Sandbox.Sockets = []string{h.path("a")}
		if got := h.works(shell.Confined, h.fetch(), dial(h.path("a")), dial("../a")); got != "a" {
			h.Errorf("got %q from the listed socket", got)
		}
		h.refuses(shell.Confined, dial(h.path("b")))
		h.refuses(shell.LookOnly, dial(h.path("a")))
	})
}

func TestNetworkCanBeTurnedOff(t *testing.T) {
	onEachABI(t, func(h *host) {
		h.options.Sandbox.Network = config.NetworkOff
		h.refuses(shell.Confined, h.fetch())
		h.works(shell.Unconfined, h.fetch())
	})
}

func TestLookOnlyChangesNothing(t *testing.T) {
	onEachABI(t, func(h *host) {
		h.write("logs/app.log", "line")
		h.options.Sandbox.Read = []string{h.path("logs")}
		h.works(shell.Confined, "echo a >file; git init -q; git config --global user.name Test")
		h.works(shell.LookOnly, "cat file $ROOT/logs/app.log; ls -l", "df .", "ps -p $$", "cat /proc/loadavg", "git status 2>&1")
		h.refuses(shell.LookOnly, "echo b >file", "rm file", "touch file", "chmod 600 file", "chown $UID file",
			"mkdir new", "mktemp", "cat $ROOT/public/notes", h.fetch())
	})
}

func TestLookOnlyHoldsWithTheSandboxOff(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.options.Sandbox.Off = true
	h.works(shell.Confined, "touch $ROOT/public/new")
	h.refuses(shell.LookOnly, "rm $ROOT/public/new")
}

func TestAnOldKernelRunsNothingConfined(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.abi = 1
	if _, err := h.started().Run(t.Context(), shell.Command{Script: "touch ran"}); err == nil || !strings.Contains(err.Error(), "Linux 5.19") {
		t.Errorf("got %v", err)
	}
	h.works(shell.Unconfined, "test ! -e ran")
}

func TestOrdinaryWorkNeedsNoSettings(t *testing.T) {
	onEachABI(t, func(h *host) {
		h.needProgram("python3")
		h.works(shell.Confined,
			"git init -q && echo a >a && git add a && git -c user.name=T -c user.email=t@example.com commit -qm a",
			"python3 -m venv --without-pip v && v/bin/python -c 'import json'",
			"tar czf a.tgz --owner=123 a && tar xzf a.tgz -C $(mktemp -d)",
			"df . && ps ax && ls / /etc /var/log && id && head -c1 /dev/urandom && cat <<<here")
	})
}

func TestGoNeedsNoSettings(t *testing.T) {
	if os.Getenv("CI") != "true" {
		t.Skip("compiles the runtime afresh; set CI=true")
	}
	t.Parallel()
	h := newHost(t)
	h.write("work/go.mod", "module scratch")
	h.write("work/a.go", `package main; func main() {}`)
	h.works(shell.Confined, "go run -gcflags=all='-N -l' .")
}

func TestAllHoldsForAnOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("the other tests already ran as one")
	}
	t.Parallel()
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		t.Fatal(err)
	}
	defer self.Close()
	// By descriptor, since the binary's folder is closed to other users.
	cmd := exec.CommandContext(t.Context(), "/proc/self/fd/3", "-test.skip=GoNeeds|HugeOutput|NetworkFence")
	cmd.ExtraFiles, cmd.Dir, cmd.Env = []*os.File{self}, "/", []string{"PATH=" + defaultPath, "CI=" + os.Getenv("CI")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
}
