package chat_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gateway/test/rig"
)

// withRunbook starts a daemon that has one good skill, a broken one, and AGENTS.md.
func withRunbook(t *testing.T, c rig.Config) *rig.Rig {
	t.Parallel()
	r := rig.New(t, platforms["telegram"]())
	r.Configure(c)
	for name, text := range map[string]string{
		".gateway/skills/disk/SKILL.md":   "---\nname: disk\ndescription: Free space.\nallowed-tools: Bash\n---\nLook in the spool first.",
		".gateway/skills/broken/SKILL.md": "# No front matter",
		"AGENTS.md":                       "We deploy on Tuesdays.",
	} {
		path := filepath.Join(filepath.Dir(r.Config), name)
		r.Must(os.MkdirAll(filepath.Dir(path), 0o700))
		r.Must(os.WriteFile(path, []byte(text), 0o600))
	}
	r.Start()
	return r
}

func TestTheModelReadsARunbookWhichGrantsNothing(t *testing.T) {
	r := withRunbook(t, rig.Config{Channel: team})
	r.AwaitLog("broken/SKILL.md", "left out")
	r.Await(r.Tell(mate, "/skills"), "disk Free space.")
	play(r, use("read_skill", arguments{"name": "disk"}), run("touch ran"))
	r.AwaitCard(r.Tell(mate, "the disk is full"), "touch ran")
	first, second := asked(r, "the disk is full"), asked(r, "Look in the spool first.")
	wantContains(t, "the instructions", first.System, "We deploy on Tuesdays.")
	wantContains(t, "the instructions", first.System, "\n- disk: Free space.")
	if strings.Contains(first.System, "spool") || strings.Contains(first.System, "broken") || second.System != first.System {
		t.Errorf("the instructions are %q, and then %q", first.System, second.System)
	}
	for _, args := range [][]string{{"lint"}, {"skills", "list", "--channel", "chat"}} {
		if out, code := r.CLI(args...); code != 0 || !strings.Contains(out, "broken/SKILL.md: warning: this skill is left out") {
			t.Errorf("%v exits with %d: %s", args, code, out)
		}
	}

	mended := filepath.Join(filepath.Dir(r.Config), ".gateway/skills/broken/SKILL.md")
	r.Must(os.WriteFile(mended, []byte("---\ndescription: Mended.\n---\n"), 0o600))
	r.AwaitLog("config reloaded")
	r.Await(r.Tell(owner, "/skills"), "broken Mended.")
}

func TestANamedCommandKeepsItsNameOverANewBuiltIn(t *testing.T) {
	r := withRunbook(t, rig.Config{Channel: team, Top: "commands: {skills: {run: echo mine, ask: false}, read_skill: {run: echo also mine, ask: false}}"})
	r.AwaitLog("skills", "takes the place of the built-in")
	r.Await(r.Tell(mate, "/skills"), "mine", "Exit code 0")
	if help := r.Await(r.Tell(mate, "/help"), "/whoami"); strings.Count(help.Text, "/skills") != 1 {
		t.Error(help.Text)
	}
	play(r, use("read_skill", arguments{}))
	r.Await(r.Tell(mate, "go"), "All done.")
	if req := asked(r, "also mine"); strings.Contains(req.System, "Free space.") {
		t.Errorf("the model is told of skills that it cannot read: %s", req.System)
	}
}
