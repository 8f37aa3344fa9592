package skills

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gateway/config"
)

const good = "---\ndescription: Free space.\n---\nRun df.\n"

// site makes a daemon's config beside these files. A text that starts with -> is a link.
func site(t *testing.T, files map[string]string) *config.Config {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if target, isLink := strings.CutPrefix(text, "->"); err == nil && isLink {
			err = os.Symlink(target, path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(text), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	etc := filepath.Join(dir, "etc")
	return &config.Config{
		Path: filepath.Join(etc, "gateway.yaml"), Dir: etc, Gateway: config.Gateway{Workspace: filepath.Join(dir, "work")},
		Projects: []string{filepath.Join(etc, ".gateway")}, Homes: []string{filepath.Join(dir, "home/.gateway")},
	}
}

func TestWhatIsLeftOut(t *testing.T) {
	const skill = "etc/.gateway/skills/disk/"
	for name, tt := range map[string]struct {
		files map[string]string
		why   string
	}{
		"no file":            {map[string]string{skill + "notes.md": good}, "no SKILL.md"},
		"no front matter":    {map[string]string{skill + "SKILL.md": "# Disk"}, "no front matter"},
		"never closed":       {map[string]string{skill + "SKILL.md": "---\ndescription: x\n"}, "never closed"},
		"too large":          {map[string]string{skill + "SKILL.md": good + strings.Repeat("x", 1<<20)}, "1 MiB"},
		"an odd name":        {map[string]string{"etc/.gateway/skills/a: b/SKILL.md": good}, "cannot name a skill"},
		"a linked file":      {map[string]string{skill + "SKILL.md": "->../../../x.md", "etc/x.md": good}, "out of its folder"},
		"a linked skill":     {map[string]string{"etc/.gateway/skills/disk": "->../../x", "etc/x/SKILL.md": good}, "out of its folder"},
		"linked skills":      {map[string]string{"etc/.gateway": "->../x", "x/skills/disk/SKILL.md": good}, "out of its folder"},
		"in the workspace":   {map[string]string{"home/.gateway/skills": "->../../work", "work/disk/SKILL.md": good}, "commands can write"},
		"linked AGENTS.md":   {map[string]string{"etc/AGENTS.md": "->../x.md", "x.md": "x"}, "out of its folder"},
		"AGENTS.md of keys":  {map[string]string{"etc/AGENTS.md": "->gateway.env", "etc/gateway.env": "KEY=x"}, "secrets"},
		"too long AGENTS.md": {map[string]string{"etc/AGENTS.md": strings.Repeat("x", 65<<10)}, "64 KiB"},
	} {
		l, findings := Load(site(t, tt.files))
		if len(l.Skills) > 0 || l.Instructions != "" || l.Tools() != nil ||
			len(findings.Warnings()) != 1 || !strings.Contains(findings[0].Message, tt.why) {
			t.Errorf("%s: got %+v, %v", name, l, findings)
		}
	}
}

func TestReadingASkill(t *testing.T) {
	const skill = "etc/.gateway/skills/disk/"
	l, findings := Load(site(t, map[string]string{
		skill + "SKILL.md": "\ufeff" + strings.ReplaceAll(good, "\n", "\r\n"), skill + ".env": "KEY=x", skill + "logo.png": "\x89PNG\x00",
		skill + "refs/long.md": strings.Repeat("line\n", 7000) + "end", skill + "out": "->../../../AGENTS.md",
		"etc/.gateway/skills/README.md": "ours", "etc/AGENTS.md": "->RULES.md", "etc/RULES.md": "Be brief.\n",
		"home/.gateway/skills/disk/SKILL.md":   good,
		"home/.gateway/skills/backup/SKILL.md": "---\ndescription: Back up.\n---\n",
		"home/.gateway/skills/wipe/SKILL.md":   "---\ndescription: Wipe.\ndisable-model-invocation: Yes\n---\nBy hand.",
	}))
	tool := l.Tools()[0]
	if !strings.HasSuffix(tool.Guide, "\n- backup: Back up.\n- disk: Free space.") || l.Instructions != "Be brief." ||
		len(findings) != 1 || !strings.Contains(findings[0].Message, "has its name") {
		t.Errorf("got the guide %q, the instructions %q and %v", tool.Guide, l.Instructions, findings)
	}
	for arguments, want := range map[string]string{
		`{"name":"disk"}`:                                "Run df.\n\n[Its other files, which read_skill gives: logo.png, out, refs/long.md.",
		`{"name":"wipe"}`:                                "By hand.",
		`{"name":"dsk"}`:                                 `did you mean "disk"?`,
		`{"name":"disk","file":"refs/long.md"}`:          "line\n\n[This was part 1 of 2.",
		`{"name":"disk","file":"refs/long.md","part":2}`: "line\nend<nil>",
		`{"name":"disk","file":"refs/long.md","part":3}`: "the last part is 2",
		`{"name":"disk","file":"../README.md"}`:          "out of its folder",
		`{"name":"disk","file":"out"}`:                   "out of its folder",
		`{"name":"disk","file":".env"}`:                  "secrets",
		`{"name":"disk","file":"logo.png"}`:              "not text",
		`{"name":"disk","file":"refs"}`:                  "not a regular file",
	} {
		text, err := tool.Run(t.Context(), []byte(arguments))
		if got := fmt.Sprintf("%s%v", text, err); !strings.Contains(got, want) {
			t.Errorf("%s gives %.200q, want %q", arguments, got, want)
		}
	}
}

func TestTheTerminalReadsTheProjectUpToItsGitRoot(t *testing.T) {
	dir := filepath.Dir(site(t, map[string]string{
		"AGENTS.md": "Outside.", "shop/.git/HEAD": "", "shop/AGENTS.md": "Outer.", "shop/cart/AGENTS.md": "Inner.",
		"shop/.gateway/skills/disk/SKILL.md": good,
	}).Dir)
	t.Setenv("HOME", t.TempDir())
	t.Chdir(filepath.Join(dir, "shop/cart"))
	cfg, findings := config.Load(config.Options{Interactive: true})
	if cfg == nil {
		t.Fatal(findings)
	}
	if l, findings := Load(cfg); l.Instructions != "Outer.\n\nInner." || len(l.Skills) != 1 || findings != nil {
		t.Errorf("got %+v, %v", l, findings)
	}
}
