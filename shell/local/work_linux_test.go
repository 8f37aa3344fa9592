package local

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"gateway/shell"
)

func TestSharedMemoryIsTheCommandsOwn(t *testing.T) {
	onEachABI(t, func(h *host) {
		h.needProgram("python3")
		other, err := os.CreateTemp("/dev/shm", "gateway-test")
		h.must(err)
		defer os.Remove(other.Name())
		defer other.Close()
		_, err = other.WriteString(secret)
		h.must(err)
		name := strings.TrimPrefix(other.Name(), "/dev/shm/")

		h.works(shell.Confined,
			python(`import multiprocessing as m; assert m.get_context("fork").Pool(2).map(abs, [-1, -2]) == [1, 2]; m.Value("i", 1)`),
			python(`import multiprocessing as m; assert m.get_context("spawn").Pool(1).map(abs, [-1]) == [1]`),
			python(fmt.Sprintf(`from multiprocessing.shared_memory import SharedMemory as S
a = S(%q, True, 8); a.buf[0] = 7; b = S(a.name); assert b.buf[0] == 7; a.unlink()`, name)))
		h.refuses(shell.Confined, "cat "+other.Name(), "rm "+other.Name(),
			python(`import os; os.open("/dev/shm/../shm/`+name+`", os.O_RDWR|os.O_NOFOLLOW)`))
		h.refuses(shell.LookOnly, python(`import multiprocessing as m; m.Lock()`))
		if left, _ := os.ReadFile(other.Name()); string(left) != secret {
			h.Errorf("another program's memory now holds %q", left)
		}
	})
}

func TestTerminalsAreTheCommandsOwn(t *testing.T) {
	onEachABI(t, func(h *host) {
		h.needProgram("python3")
		h.needProgram("script")
		master, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
		h.must(err)
		defer unix.Close(master)
		h.must(unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0))
		index, err := unix.IoctlGetInt(master, unix.TIOCGPTN)
		h.must(err)

		h.works(shell.Confined, "script -qec 'test -t 0 && echo hi >/dev/tty' /dev/null | grep -q hi",
			python(`import os
m, s = os.openpty(); byname = os.open(os.ttyname(s), os.O_RDWR|os.O_NOCTTY)
os.write(byname, b"a"); assert os.read(m, 1) == b"a"
os.close(m); assert os.read(s, 1) == b""`))
		h.refuses(shell.Confined, fmt.Sprint("echo a >/dev/pts/", index),
			python(fmt.Sprintf(`import os; os.openpty(); os.open("/dev/pts/%d", os.O_RDWR|os.O_NOCTTY)`, index)))
	})
}

func TestNothingOutsideCanBeTruncated(t *testing.T) {
	onEachABI(t, func(h *host) {
		h.needProgram("python3")
		h.works(shell.Confined, "echo abc >file && "+python(`import os; os.truncate("file", 1)`)+` && test $(cat file) = a`)
		for _, mode := range []shell.Mode{shell.Confined, shell.LookOnly} {
			for _, call := range []string{"truncate(f, 0)", "open(f, os.O_RDONLY|os.O_TRUNC)", "open(f, 3|os.O_TRUNC)", "open(f, os.O_WRONLY|os.O_TRUNC)"} {
				h.refuses(mode, python(`import os; f = "../public/notes"; os.`+call))
			}
		}
		h.works(shell.Confined, "test -s ../public/notes")
	})
}

func TestLookOnlySeesTrueSizes(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.write("logs/app/old.log", strings.Repeat("x", 700<<10))
	const script = "du -sh $ROOT/logs 2>/dev/null | sort -h"
	if got, want := h.works(shell.LookOnly, script), h.works(shell.Unconfined, script); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestGitKnowsWhoCommitsAndNoCredential(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.options.Variables["HOME"] = h.path("home")
	delete(h.options.Variables, "XDG_CONFIG_HOME")
	h.write("home/.gitconfig", "\ufeff"+strings.ReplaceAll(`[User]
	Name = "Test; User" # `+secret+`
	signingKey = `+secret+`
[url "https://`+secret+`@example.com/"]
	insteadOf = https://example.com/
[http] extraHeader = `+secret+`
[commit]
	gpgSign = true
[core]
	excludesFile = ~/ignored
[include]
	path = .more
	path = .leak
[includeIf "gitdir:**/job/"]
	path = ~/.job
`, "\n", "\r\n"))
	h.write("home/.more", "[user] email = home@example.com\n[github]\ntoken = "+secret)
	h.write("home/.job", "[user]\nemail = job@example.com")
	h.write("home/.leak", "[core]\nexcludesFile = ~/.linked-ignore")
	h.must(os.Symlink(h.path("etc/gateway.yaml"), h.path("home/.linked-ignore")))
	h.write("home/ignored", ".env")
	commit := func(dir, setUp string) string {
		return h.works(shell.Confined, "git init -q "+dir+" && cd "+dir+" && touch a .env && "+setUp+
			" && git add -A && git commit -qm a && git log --format='%an %ae' && git ls-files")
	}
	for dir, want := range map[string]string{"plain": "home", "job": "job"} {
		if got := commit(dir, "true"); got != "Test; User "+want+"@example.com\na" {
			t.Errorf("%s: got %q", dir, got)
		}
	}
	if got := commit("own", "git config user.name Own"); !strings.HasPrefix(got, "Own ") {
		t.Errorf("the repository's own name lost: %q", got)
	}
	if got := h.works(shell.Confined, "git config -l; cat $GIT_CONFIG_SYSTEM*"); strings.Contains(got, secret) {
		t.Errorf("a credential came along:\n%s", got)
	}
}

func TestVersionManagersFindTheirToolchains(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.options.Variables = map[string]string{"HOME": h.path("home")}
	h.write("home/.rustup/toolchains/stable/bin/rustc", "#!/bin/sh")
	h.write("home/.rustup/other", secret)
	h.write("home/.cargo/credentials.toml", secret)
	h.works(shell.Confined, "$RUSTUP_HOME/toolchains/stable/bin/rustc")
	h.refuses(shell.Confined, "cat $RUSTUP_HOME/other", "cat $ROOT/home/.cargo/credentials.toml")
}

func TestTheSettingsMoveTheFence(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	for _, dir := range []string{"app", "etc", "etc/open", "keys", "state", "work"} {
		h.write(dir+"/file", "")
	}
	h.options.Sandbox.Write, h.options.Sandbox.Read = []string{h.path("app")}, []string{h.path("etc/open")}
	h.options.Sandbox.Hide = []string{h.path("keys")}
	h.works(shell.Confined, "touch new $HOME/new $TMPDIR/new "+h.path("app/new"))
	for _, mode := range []shell.Mode{shell.Confined, shell.LookOnly} {
		h.works(mode, "cat file "+h.path("etc/open/file"))
		for _, dir := range []string{"etc", "state", "keys"} {
			h.refuses(mode, "cat "+h.path(dir)+"/file")
		}
	}
}

func TestBuildToolsNeedNoSettings(t *testing.T) {
	t.Parallel()
	for program, script := range map[string]string{
		"make": `printf 'a b:\n\ttouch $@\n' >Makefile && make -j2 a b`,
		"node": `node -e 'fs.mkdtempSync(os.tmpdir() + "/a"); child_process.execSync("true")'`,
		"java": `java -XshowSettings:properties -version 2>&1 | grep -cE "(user.home = $HOME|java.io.tmpdir = $TMPDIR)$" | grep 2`,
	} {
		t.Run(program, func(t *testing.T) {
			h := newHost(t)
			h.needProgram(program)
			h.works(shell.Confined, script)
		})
	}
}
