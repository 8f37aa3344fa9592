package local

import (
	"bytes"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"

	"gateway/shell"
)

func TestHintsNameTheCauseAndTheNarrowestRemedy(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	key := os.Getenv("HOME") + "/.ssh/hinted"
	for _, name := range []string{key, "keys/a", "work/closed", "work/plain.sh", "work/fixed/file", "public/two words"} {
		h.write(name, "true")
	}
	h.must(os.Chmod(h.path("work/closed"), 0))
	h.must(os.Chmod(h.path("work/plain.sh"), 0o644))
	h.must(os.Chmod(h.path("work/fixed"), 0o555))
	t.Cleanup(func() { _ = os.Chmod(h.path("work/fixed"), 0o755) })
	h.write("public/fixed", "")
	h.must(os.Chmod(h.path("public/fixed"), 0o444))
	h.options.Sandbox.Hide = []string{h.path("keys")}
	h.needProgram("python3")
	h.greet("a")

	for _, tt := range []struct {
		mode         shell.Mode
		script, want string
	}{
		{shell.Confined, "cat " + key, "keeps " + key + " private"},
		{shell.Confined, "cat " + key + "; echo done", "`sandbox.read`"},
		{shell.Confined, "cat " + key + " 2>/dev/null | wc -l", "`sandbox.read`"},
		{shell.Confined, python("open('" + key + "')"), "`sandbox.read`"},
		{shell.Confined, "cat ../etc/gateway.yaml", "on purpose"},
		{shell.Confined, "cat @/keys/a", "`sandbox.hide`"},
		{shell.Confined, "cat closed", "The mode of @/work/closed (0000"},
		{shell.Confined, "touch fixed/new", "The mode of @/work/fixed (0555"},
		{shell.Confined, "echo a >fixed/new", "The mode of @/work/fixed (0555"},
		{shell.Confined, "echo a >fixed/new", "Change its mode"},
		{shell.Confined, "echo a >@/public/fixed", "Nor is it in `sandbox.write`"},
		{shell.Confined, "./plain.sh", "chmod +x"},
		{shell.Confined, "echo a >@/public/new || true", "write to @/public. "},
		{shell.Confined, "cd @/public && touch new", "write to @/public. "},
		{shell.Confined, "mkdir -p @/public/a/b", "write to @/public. "},
		{shell.Confined, "chmod 600 @/public/notes", "write to @/public/notes. "},
		{shell.Confined, "cd ../public; chmod -f 600 n*; true", "write to @/public/notes. "},
		{shell.Confined, dial("../a") + " 2>&-; true", "closes the socket @/a."},
		{shell.Confined, "rm '@/public/two words'", `write to "@/public/two words". `},
		{shell.Confined, `echo 'connection to server on socket "@/a" failed: Permission denied'`, "`sandbox.sockets`"},
		{shell.Confined, "echo 'git@host: Permission denied (publickey).'; false", "`ssh -i`"},
		{shell.Confined, "echo 'ERROR: permission denied for table users'; false", ""},
		{shell.Confined, "mkdir @/public/new 2>/dev/null; true", "write to @/public. "},
		{shell.Confined, "echo a 2>/dev/null >>@/public/notes; true", "write to @/public/notes. "},
		{shell.Confined, "cat @/public/notes 2>/dev/null >@/work/copy", ""},
		{shell.Confined, "echo 'cat: plain.sh: Permission denied'; false", ""},
		{shell.Confined, "ls @/etc 2>/dev/null; cat @/public/notes @/missing 2>/dev/null", ""},
		{shell.Confined, "echo 'sh: 1: cannot create /dev/stderr: Permission denied'", ""},
		{shell.LookOnly, "grep -r public @/public 2>/dev/null | wc -l", "names and sizes at @/public,"},
		{shell.LookOnly, "du -sh @/public 2>/dev/null | sort -h", ""},
		{shell.Confined, "du -sh @/work 2>/dev/null >@/public/notes", "write to @/public/notes. "},
		{shell.LookOnly, "cat @/public/notes", "without `read_only`"},
		{shell.LookOnly, "touch new", "can change nothing"},
		{shell.LookOnly, "cat " + key, "keeps " + key + " private"},
		{shell.Unconfined, "echo 'cat: @/etc/gateway.yaml: Permission denied'; false", ""},
	} {
		here := strings.NewReplacer("@/", h.root+"/")
		exit, out := h.run(shell.Command{Script: here.Replace(tt.script), Mode: tt.mode})
		got := strings.Join(exit.Hints, "\n")
		if !strings.Contains(got, here.Replace(tt.want)) || len(exit.Hints) != min(len(tt.want), 1) || strings.Contains(got, "unconfined") {
			t.Errorf("%s: %s\nprinted %q\ngot  %q\nwant %q", tt.mode, tt.script, out, got, tt.want)
		}
	}
}

func TestOnlyPrivilegesCallForAnUnconfinedRun(t *testing.T) {
	h := newHost(t)
	sudo := shell.Command{Script: `echo 'sudo: The "no new privileges" flag is set'`}
	for _, tt := range []struct {
		mode       shell.Mode
		unit, want string
	}{{shell.Confined, "", "--unconfined"}, {shell.Unconfined, "", ""}, {shell.Unconfined, "id", "NoNewPrivileges"}} {
		t.Setenv("INVOCATION_ID", tt.unit)
		sudo.Mode = tt.mode
		exit, _ := h.run(sudo)
		if got := strings.Join(exit.Hints, ""); !strings.Contains(got, tt.want) || tt.want == "" && got != "" {
			t.Errorf("%+v: got %q", tt, got)
		}
	}
}

func TestAnExcerptKeepsBothEnds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var whole bytes.Buffer
		e := excerpt{next: &whole}
		for i := range random.IntN(8) {
			_, _ = e.Write(bytes.Repeat([]byte{'a' + byte(i)}, random.IntN(3*excerptSize)>>random.IntN(4)))
		}
		want := whole.String()
		if len(want) > 2*excerptSize {
			want = want[:excerptSize] + "\n" + want[len(want)-excerptSize:]
		}
		if e.String() != want {
			t.Fatalf("wrong excerpt of %d bytes", whole.Len())
		}
	}
}

func FuzzSuspects(f *testing.F) {
	f.Add("cd /srv && cat 'a b' 2>/dev/null", "cat: ‘a b’: Permission denied\nopen /x: eacces")
	f.Fuzz(func(t *testing.T, script, output string) {
		found := suspectsIn("/work", script, output)
		for _, s := range found {
			if !strings.HasPrefix(s.path, "/") || len(found) > maxSuspects {
				t.Fatalf("got %+v", found)
			}
		}
	})
}

func TestAReadOnlyFileSystemIsNotBlamedOnTheSandbox(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can mount one")
	}
	t.Parallel()
	h := newHost(t)
	h.must(os.Mkdir(h.path("work"), 0o755))
	need(t, syscall.Mount("tmpfs", h.path("work"), "tmpfs", syscall.MS_RDONLY, "size=1m"))
	t.Cleanup(func() { h.must(syscall.Unmount(h.path("work"), syscall.MNT_DETACH)) })
	exit, _ := h.run(shell.Command{Script: "touch file"})
	if got := strings.Join(exit.Hints, ""); !strings.Contains(got, "read-only file system, for unconfined commands too") || strings.Contains(got, "sandbox.") {
		t.Errorf("got %q", got)
	}
}
