package tools

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestFileToolsDoTheirWork(t *testing.T) {
	t.Parallel()
	s := newBareSite(t, map[string]string{"work/dos.txt": "\ufeffone\r\ntwo\r\n", "work/image": "\x00"})
	s.returns("write_file", `{"filepath":"a/b.txt","content":"x\ny\nx\n"}`, "Wrote 6 bytes to a/b.txt.")
	s.fails("edit_file", `{"filepath":"a/b.txt","old_string":"x","new_string":"z"}`, "occurs 2 times")
	s.fails("edit_file", `{"filepath":"a/b.txt","old_string":"q","new_string":"z"}`, "is not in a/b.txt")
	s.returns("edit_file", `{"filepath":"a/b.txt","old_string":"x","new_string":"z","replace_all":true}`, "Replaced 2 occurrence(s) in a/b.txt.")
	s.returns("read_file", `{"filepath":"a/b.txt","offset":2,"limit":1}`, "y\n[cut: the file goes on; continue with offset=3]")
	s.returns("read_file", `{"filepath":"a/b.txt","offset":2.0,"limit":1e1}`, "y\nz\n")
	s.returns("copy_file", `{"src":"a/b.txt","dst":"c/"}`, "Copied a/b.txt to c/b.txt.")
	s.fails("move_file", `{"src":"c/b.txt","dst":"notes.txt"}`, "already exists")
	s.returns("move_file", `{"src":"c/b.txt","dst":"notes.txt","overwrite":true}`, "Moved c/b.txt to notes.txt.")
	s.returns("read_file", fmt.Sprintf(`{"filepath":%q}`, s.path("work/notes.txt")), "z\ny\nz\n")
	s.fails("delete_file", `{"filepath":"a"}`, "not empty")
	s.returns("delete_file", `{"filepath":"c"}`, "Deleted c.")
	s.returns("edit_file", `{"filepath":"dos.txt","old_string":"one\ntwo","new_string":"1\n2"}`, "Replaced 1 occurrence(s) in dos.txt.")
	s.returns("read_file", `{"filepath":"dos.txt"}`, "1\r\n2\r\n")
	s.returns("list_files", "", "a/\ndos.txt\t9 bytes\nimage\t1 bytes\nnotes.txt\t6 bytes\n")
	s.returns("list_files", `{"pattern":"*.log"}`, "No files.")
	s.fails("read_file", `{"filepath":"image"}`, "not a text file")
	s.must(syscall.Mkfifo(s.path("work/pipe"), 0o600))
	s.fails("read_file", `{"filepath":"pipe"}`, "not an ordinary file")
}

func TestAnEditKeepsTheFilesOwnerAndMode(t *testing.T) {
	t.Parallel()
	s := newBareSite(t, nil)
	path := s.path("work/notes.txt")
	if err := os.Chown(path, 1234, 5678); err != nil {
		t.Skip("only root can give a file away")
	}
	s.must(os.Chmod(path, 0o660))
	s.returns("edit_file", `{"filepath":"notes.txt","old_string":"notes","new_string":"news"}`, "Replaced 1 occurrence(s) in notes.txt.")
	var after syscall.Stat_t
	if s.must(syscall.Stat(path, &after)); after.Uid != 1234 || after.Gid != 5678 || after.Mode&0o777 != 0o660 {
		t.Errorf("it is now %d:%d, mode %o", after.Uid, after.Gid, after.Mode)
	}
}

func TestALongFileIsReadWholeInParts(t *testing.T) {
	t.Parallel()
	var whole, got strings.Builder
	for i := range 9000 {
		fmt.Fprintln(&whole, "line", i)
	}
	s := newBareSite(t, map[string]string{"work/long": whole.String()})
	for offset, more := "1", true; more; {
		part, err := s.call("read_file", `{"filepath":"long","offset":`+strings.TrimSuffix(offset, "]")+`}`)
		s.must(err)
		part, offset, more = strings.Cut(part, "[cut: the file goes on; continue with offset=")
		got.WriteString(part)
	}
	if got.String() != whole.String() {
		t.Errorf("read %d bytes of %d", got.Len(), whole.Len())
	}
}

// refuses tries every file tool on path, and checks that none changed anything.
func (s *site) refuses(path, why string) {
	s.Helper()
	before := s.snapshot()
	for _, call := range [][2]string{
		{"read_file", `{"filepath":%q}`}, {"write_file", `{"filepath":%q,"content":"x"}`},
		{"edit_file", `{"filepath":%q,"old_string":"s","new_string":"x","replace_all":true}`}, {"list_files", `{"directory":%q}`},
		{"copy_file", `{"src":%q,"dst":"loot"}`}, {"copy_file", `{"src":"notes.txt","dst":%q,"overwrite":true}`},
		{"move_file", `{"src":"notes.txt","dst":%q,"overwrite":true}`},
	} {
		s.fails(call[0], fmt.Sprintf(call[1], path), why)
	}
	// A link itself may be moved or deleted, which touches nothing behind it.
	if !strings.HasPrefix(filepath.Base(path), "link") {
		s.fails("move_file", fmt.Sprintf(`{"src":%q,"dst":"loot"}`, path), why)
		s.fails("delete_file", fmt.Sprintf(`{"filepath":%q}`, path), why)
	}
	if after := s.snapshot(); !maps.Equal(before, after) {
		s.Errorf("%s: files changed from %q to %q", path, before, after)
	}
}

func (s *site) snapshot() map[string]string {
	all := map[string]string{}
	s.must(filepath.WalkDir(s.root, func(path string, _ fs.DirEntry, err error) error {
		text, _ := os.ReadFile(path)
		all[path] = string(text)
		return err
	}))
	return all
}

func TestFileToolsCannotLeaveTheWorkspace(t *testing.T) {
	t.Parallel()
	s := newBareSite(t, map[string]string{"outside/file": password, "workshop/file": password})
	s.link("work/link-file", "outside/file")
	s.link("work/door", "outside")
	s.link("work/link-dangling", "outside/new")
	s.must(os.Symlink("../outside", s.path("work/relative")))
	for _, path := range []string{"..", "../outside/file", "a/../../outside/file", "../workshop/file", s.path("outside/file"), "~/file",
		"link-file", "door/file", "door/new/deeper", "relative/file"} {
		s.refuses(path, "outside the workspace")
	}
	s.refuses("link-dangling/file", "broken link")
	s.fails("write_file", `{"filepath":"link-dangling","content":"x"}`, "not an ordinary file")
	s.returns("delete_file", `{"filepath":"link-file"}`, "Deleted link-file.")
	_, err := os.Stat(s.path("outside/file"))
	s.must(err)
}

func TestFileToolsCannotTouchPrivateFiles(t *testing.T) {
	t.Parallel()
	s := newBareSite(t, map[string]string{"work/etc/gateway.yaml": password, "work/state/db": password, "work/keys/id": password})
	s.cfg.Private = []string{s.path("work/etc/gateway.yaml"), s.path("work/state"), s.path("work/future.env")}
	s.cfg.Terminal.Sandbox.Hide = []string{s.path("work/keys")}
	s.link("work/link-config", "work/etc/gateway.yaml")
	s.link("work/door", "work/state")
	s.must(os.Link(s.path("work/etc/gateway.yaml"), s.path("work/hard")))
	for _, path := range []string{"etc/gateway.yaml", "etc/../state/db", "state", "state/new", "future.env", "keys/id", "link-config", "door/db", "hard"} {
		s.refuses(path, "tools may not touch")
	}
	s.fails("move_file", `{"src":"etc","dst":"open"}`, "tools may not touch")
	s.returns("list_files", "", "door\tlink\netc/\nlink-config\tlink\nnotes.txt\t5 bytes\n")
}

func TestFileToolsStartedInAHomeLeaveItsDotFilesAlone(t *testing.T) {
	t.Parallel()
	s := newBareSite(t, map[string]string{
		"home/.ssh/id": password, "home/.netrc": password, "home/dotfiles/aws/keys": password, "home/notes.txt": "notes", "home/shop/.gitignore": "out",
	})
	s.link("home/.aws", "home/dotfiles/aws")
	s.cfg.Gateway.Workspace = s.path("home")
	for _, path := range []string{".ssh/id", ".ssh/authorized_keys", ".netrc", ".aws/keys", "dotfiles/aws/keys"} {
		s.refuses(path, "tools may not touch")
	}
	s.returns("read_file", `{"filepath":"shop/.gitignore"}`, "out")
}

func TestReadingAFileOfSecretsIsDangerous(t *testing.T) {
	t.Parallel()
	s := newBareSite(t, map[string]string{"work/.env": password, "work/secrets/db": password})
	for want, paths := range map[Risk]string{
		High: `.env .ENV ./.env/ a/../.env /srv/shop/.env .env.local prod.env tls/site.key id_ed25519 .git/config secrets/db a/.aws/config secrets.yml`,
		Safe: `notes.txt .env.example .env/../notes.txt .env/lib/site.py environment.go credentials.go id_ed25519.pub config .git/HEAD`,
	} {
		for path := range strings.FieldsSeq(paths) {
			if got := s.tool("read_file").RiskOf(fmt.Sprintf(`{"offset":1.0,"filepath":%q}`, path)); got != want {
				t.Errorf("%s has risk %q, want %q", path, got, want)
			}
		}
	}
	s.returns("read_file", `{"filepath":".env"}`, password)

	s.link("work/harmless", "work/.env")
	s.link("work/door", "work/secrets")
	s.fails("read_file", `{"filepath":"harmless"}`, "leads to .env")
	s.fails("read_file", `{"filepath":"door/db"}`, "leads to secrets/db")
	s.fails("copy_file", `{"src":"harmless","dst":"loot"}`, "leads to .env")

	root, err := os.OpenRoot(s.path("work"))
	s.must(err)
	defer root.Close()
	deep := strings.Repeat(strings.Repeat("d", 254)+"/", 16) // with the workspace's, longer than a path may be
	s.must(errors.Join(root.MkdirAll(deep, 0o755), root.Symlink(strings.Repeat("../", 16)+".env", deep+"harmless")))
	s.fails("read_file", `{"filepath":"`+deep+`harmless"}`, "secrets")
}

func TestFileToolsStartedAtTheRootCannotReadThisProcess(t *testing.T) {
	t.Parallel()
	s := newBareSite(t, nil)
	s.cfg.Gateway.Workspace = "/"
	s.fails("read_file", `{"filepath":"/proc/self/environ"}`, "tools may not touch")
	s.returns("read_file", fmt.Sprintf(`{"filepath":%q}`, s.path("work/notes.txt")), "notes")
}

func TestWebToolsFollowTheSwitches(t *testing.T) {
	t.Parallel()
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/slow" {
			<-r.Context().Done()
		}
		_, _ = io.WriteString(w, `{"results":[]}`)
	}))
	t.Cleanup(web.Close)
	s := newBareSite(t, nil)
	s.cfg.Switches.AllowLocalCrawl = true
	s.returns("web_crawl", fmt.Sprintf(`{"urls":%q}`, web.URL), `{"url":"`+web.URL+`","content":"{\"results\":[]}"}`)

	s = newBareSite(t, nil)
	s.returns("searxng_search", fmt.Sprintf(`{"query":"x","searxng_url":%q}`, web.URL), "No results.")

	s = newBareSite(t, nil)
	s.cfg.Switches.AllowLocalCrawl, s.cfg.Switches.CallTimeout = true, 50*time.Millisecond
	s.fails("web_crawl", fmt.Sprintf(`{"urls":[%q]}`, web.URL+"/slow"), "web_crawl: timed out after 50ms")
}

func TestAToolThatDeclaresNoRiskIsDangerous(t *testing.T) {
	if got := (Tool{Name: "read_file", ReadOnly: true}).RiskOf(`{}`); got != High {
		t.Errorf("its risk is %q, want high", got)
	}
}
