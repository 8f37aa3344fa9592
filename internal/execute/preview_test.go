package execute

import (
	"os"
	"strings"
	"testing"

	"gateway/approval"
	"gateway/internal/agent"
)

func TestACardNamesTheFileThatALinkLeadsToAndHoldsForThatOne(t *testing.T) {
	for want, tt := range map[string]struct {
		tool string
		with arguments
	}{
		"Create test/new":        {"write_file", arguments{"filepath": "link/new", "content": "x"}},
		"Replace test/conf":      {"write_file", arguments{"filepath": "link/conf", "content": "x"}},
		"Edit test/conf":         {"edit_file", arguments{"filepath": "link/conf", "old_string": "a", "new_string": "b"}},
		"Copy test/conf to copy": {"copy_file", arguments{"src": "link/conf", "dst": "copy"}},
		"Delete test/conf":       {"delete_file", arguments{"filepath": "link/conf"}},
	} {
		t.Run(want, func(t *testing.T) {
			f := newTaskFixture(t)
			for _, dir := range []string{"work/test", "work/prod"} {
				must(t, os.Mkdir(f.path(dir), 0o700))
				f.write(dir+"/conf", "a\n")
			}
			must(t, os.Symlink("test", f.path("work/link")))
			c := f.newTask().call(tt.tool, tt.with).approved()
			if got := c.stored().Action.Summary; got != want {
				t.Errorf("the card says %q", got)
			}
			must(t, os.Remove(f.path("work/link")))
			must(t, os.Symlink("prod", f.path("work/link")))
			c.refused("the file has changed", approval.Cancelled)
		})
	}
}

func TestAnEditTellsNothingOfASecretUntilItIsApproved(t *testing.T) {
	f := newTaskFixture(t)
	for _, guess := range []string{"KEY=1", "KEY=2", "="} { // there once, never and twice
		c := f.newTask().call("edit_file", arguments{"filepath": ".env", "old_string": guess, "new_string": "x"}).waits()
		if got, want := c.stored().Subject(), "Edit .env\n@@ -1,1 +1,1 @@\n-"+guess+"\n+x"; got != want {
			t.Errorf("the card shows %q, want %q", got, want)
		}
	}
	f.newTask().call("edit_file", arguments{"filepath": ".env", "old_string": "KEY=1", "new_string": "KEY=3"}).approved().runs()
	if text, _ := os.ReadFile(f.path("work/.env")); string(text) != "KEY=3\nOTHER=2\n" {
		t.Errorf("the file holds %q", text)
	}
}

func TestAReasonHidesNoRepeatedKey(t *testing.T) {
	c := newTaskFixture(t).newTask().call("read_file", nil)
	c.Arguments = `{"filepath":"cart.py","reason":"To read the cart.","filepath":".env"}`
	c.refused("given twice", "")
}

func TestAReasonIsMasked(t *testing.T) {
	c := newTaskFixture(t).newTask().call(agent.ExecuteCommand, arguments{"command": "make", "reason": "With 1:not-a-real-token"})
	if got := c.waits().stored().Action.Reason; got != c.f.Mask.Mask("With 1:not-a-real-token") || got == "With 1:not-a-real-token" {
		t.Errorf("the reason is %q", got)
	}
}

func TestALongFileGetsACardIfItsChangeIsShort(t *testing.T) {
	f := newTaskFixture(t)
	long := strings.Repeat("unchanged\n", 5000)
	f.write("work/long.txt", long+"old\n")
	c := f.newTask().call("write_file", arguments{"filepath": "long.txt", "content": long + "new\n"}).approved()
	if got := c.stored().Subject(); !strings.HasSuffix(got, " unchanged\n-old\n+new") || len(got) > 200 {
		t.Errorf("the card shows %q", got)
	}
	c.runs()
	if text, _ := os.ReadFile(f.path("work/long.txt")); string(text) != long+"new\n" {
		t.Error("the file does not hold what was approved")
	}
	f.newTask().call("write_file", arguments{"filepath": "other.txt", "content": long}).refused("too long to show", "")
}
