package local

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
)

const (
	gitSettings    = "gitconfig"
	maxGitIncludes = 16
	maxGitFile     = 1 << 20
)

// harmlessGitKeys say who commits and how. None holds a credential or names a program.
const harmlessGitKeys = `user.name user.email author.name author.email committer.name committer.email
	init.defaultbranch pull.rebase pull.ff push.default push.autosetupremote core.autocrlf core.eol safe.directory`

var (
	gitSection = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\[\s*([A-Za-z]+)(?:\s+"((?:[^"\\]|\\.)*)")?\s*\]`)
	})
	gitSetting = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^([A-Za-z][A-Za-z0-9-]*)\s*=\s*((?:[^"\\#;]|\\.|"(?:[^"\\]|\\.)*")*)(?:[#;].*)?$`)
	})
)

// copyGitSettings gives commands the harmless part of the user's git settings. They arrive as
// the system's, so that a repository's own settings and `git config --global` still win.
// A failure, as on a full disk, must not stop the command that would mend it.
func (s *setting) copyGitSettings() {
	c := gitCopy{home: s.realHome, dir: s.settings}
	xdg := filepath.Join(cmp.Or(s.Variables["XDG_CONFIG_HOME"], filepath.Join(s.realHome, ".config")), "git")
	text := "[include]\npath = /etc/gitconfig\n" + c.ignore(filepath.Join(xdg, "ignore")) +
		c.filter(filepath.Join(xdg, "config")) + c.filter(filepath.Join(s.realHome, ".gitconfig"))
	c.save(gitSettings, text)
}

// gitCopy copies git's settings from home to dir.
type gitCopy struct {
	home, dir string
	files     int // copied so far, besides the first
}

// filter returns the harmless settings of a file. Those of the files that it includes are saved beside them.
func (c *gitCopy) filter(file string) string {
	text, _ := readSetting(file)
	var out strings.Builder
	var header, section, condition string
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "[") {
			section = ""
			if m := gitSection().FindStringSubmatch(line); m != nil {
				header, section, condition, line = m[0], strings.ToLower(m[1]), m[2], strings.TrimSpace(line[len(m[0]):])
			}
		}
		m := gitSetting().FindStringSubmatch(line)
		if m == nil {
			continue
		}
		switch key, value := section+"."+strings.ToLower(m[1]), strings.TrimSpace(m[2]); {
		case condition == "" && slices.Contains(strings.Fields(harmlessGitKeys), key):
			fmt.Fprintf(&out, "%s\n%s = %s\n", header, m[1], value)
		case c.files >= maxGitIncludes:
		case key == "core.excludesfile":
			out.WriteString(c.ignore(c.locate(value, file)))
		case key == "include.path" || key == "includeif.path" && strings.HasPrefix(condition, "gitdir"):
			name := c.nextName()
			c.save(name, c.filter(c.locate(value, file)))
			fmt.Fprintf(&out, "%s\npath = %s\n", strings.Replace(header, ":~/", ":"+c.home+"/", 1), name)
		}
	}
	return out.String()
}

// ignore copies a list of files that git is to ignore, lest a command commit them, and returns the setting for it.
func (c *gitCopy) ignore(file string) string {
	// Only by such a name: a command that can write the user's settings must not get any file copied out.
	text, base := readSetting(file)
	if !says(strings.ToLower(base), "ignore|exclude") {
		return ""
	}
	name := c.nextName()
	c.save(name, text)
	return fmt.Sprintf("[core]\nexcludesFile = %q\n", filepath.Join(c.dir, name))
}

// readSetting returns the text and the real name of a small, plain file, or nothing.
func readSetting(file string) (text, base string) {
	file, err := filepath.EvalSymlinks(file)
	if err != nil {
		return "", ""
	}
	f, err := os.OpenFile(file, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", ""
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return "", ""
	}
	data, _ := io.ReadAll(io.LimitReader(f, maxGitFile))
	return string(data), filepath.Base(file)
}

func (c *gitCopy) nextName() string {
	c.files++
	return fmt.Sprint(gitSettings, ".", c.files)
}

// locate returns the file that a value in another file names.
func (c *gitCopy) locate(value, from string) string {
	value = strings.Trim(value, `"`)
	if rest, ok := strings.CutPrefix(value, "~/"); ok {
		return filepath.Join(c.home, rest)
	}
	if filepath.IsAbs(value) {
		return value
	}
	return filepath.Join(filepath.Dir(from), value)
}

// save replaces a file in one step, since other commands may be reading it.
func (c *gitCopy) save(name, text string) {
	if old, base := readSetting(filepath.Join(c.dir, name)); base != "" && old == text {
		return
	}
	// From the folder above, so that a link in the place of ours leads nowhere else.
	root, err := os.OpenRoot(filepath.Dir(c.dir))
	if err != nil {
		return
	}
	defer root.Close()
	dir := filepath.Base(c.dir)
	draft := filepath.Join(dir, "draft"+rand.Text())
	if root.WriteFile(draft, []byte(text), 0o600) != nil || root.Rename(draft, filepath.Join(dir, name)) != nil {
		_ = root.Remove(draft)
	}
}
