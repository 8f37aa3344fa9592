package local

import (
	"path/filepath"
	"slices"
	"strings"
)

const maxSuspects = 32

// How programs word the errors that the sandbox can cause, in lower case and parted by bars.
const (
	fileErrors      = "permission denied|operation not permitted|access denied|accessdenied|eacces|eperm|read-only file system|erofs|invalid cross-device link"
	privilegeErrors = "no new privileges|effective uid is not 0|must be setuid|perm_sudoers"
	networkErrors   = "could not resolve|failure in name resolution|couldn't connect to server|socket: permission denied|" +
		"socket: operation not permitted|eai_again|unknownhostexception"
	// changeWords show that a failed call was to change something.
	changeWords = "create|touch|remove|mkdir|write|writing|move|chang|unlink|rename|read-only"
)

func says(lower, phrases string) bool {
	for phrase := range strings.SplitSeq(phrases, "|") {
		if strings.Contains(lower, phrase) {
			return true
		}
	}
	return false
}

// suspect is a path that a command may have been refused.
type suspect struct {
	path     string
	anchored bool // it was given in full, so it is a path even if nothing is there
	writes   bool // the error speaks of a change
	runs     bool // the error is the shell's
	silenced bool // no error names it, but the script does, and hides its errors
}

// suspectsIn returns the paths that errors in the output name, or failing those, that a script which hides its errors names.
func suspectsIn(dir, script, output string) []suspect {
	var found []suspect
	add := func(s suspect) {
		// These lead to the files of whoever follows them, which here would be the daemon.
		own := slices.ContainsFunc([]string{"/dev/std", "/dev/fd/", "/proc/self/", "/proc/thread-self/"},
			func(prefix string) bool { return strings.HasPrefix(s.path, prefix) })
		if !own && len(found) < maxSuspects && !slices.Contains(found, s) {
			found = append(found, s)
		}
	}
	if says(strings.ToLower(output), fileErrors) {
		dirs := foldersEntered(dir, script)
		for line := range strings.Lines(output) {
			lower := strings.ToLower(line)
			if !says(lower, fileErrors) {
				continue
			}
			for _, name := range namesIn(line) {
				s := suspect{path: filepath.Clean(name), anchored: filepath.IsAbs(name)}
				byShell := strings.HasPrefix(line, "bash: ") || strings.HasPrefix(line, "sh: ")
				redirected := strings.Contains(script, ">"+name) || strings.Contains(script, "> "+name)
				s.writes = byShell && redirected || says(strings.ReplaceAll(lower, strings.ToLower(name), ""), changeWords)
				s.runs = byShell && !redirected
				if s.anchored {
					add(s)
					continue
				}
				for _, dir := range dirs {
					s.path = filepath.Join(dir, name)
					add(s)
				}
			}
		}
	}
	if len(found) == 0 && says(script, "2>/dev/null|2> /dev/null|&>/dev/null|&> /dev/null|/dev/null 2>&1|2>&-") {
		for _, word := range words(script) {
			if filepath.IsAbs(word) && !strings.HasPrefix(word, "/dev/") {
				add(suspect{path: filepath.Clean(word), anchored: true, silenced: true})
			}
		}
	}
	return found
}

// namesIn returns what an error message may name as its file: what it quotes, else the words
// with a slash, else the part before the error. The program's own name, which comes first, is none.
func namesIn(line string) []string {
	line = strings.NewReplacer("unix://", "", "‘", "'", "’", "'", `"`, "'", "`", "'").Replace(strings.TrimSpace(line))
	parts := strings.Split(line, ": ")
	if len(parts) > 2 && !strings.Contains(parts[0], " ") {
		parts = parts[1:]
		line = strings.Join(parts, ": ")
	}
	var names []string
	for quoted := strings.Split(" "+line, " '")[1:]; len(quoted) > 0; quoted = quoted[1:] {
		if name, _, ok := strings.Cut(quoted[0], "'"); ok && name != "" && !strings.Contains(name, "://") {
			names = append(names, name)
		}
	}
	if len(names) > 0 {
		return names
	}
	if len(parts) > 1 && filepath.IsAbs(parts[len(parts)-2]) {
		return parts[len(parts)-2 : len(parts)-1] // whole, as it may hold spaces
	}
	for _, word := range words(line) {
		if word = strings.TrimRight(word, ":.,"); strings.Contains(word, "/") && !strings.Contains(word, "://") {
			names = append(names, word)
		}
	}
	if len(names) == 0 && len(parts) > 1 {
		return parts[len(parts)-2 : len(parts)-1]
	}
	return names
}

// foldersEntered returns the folders from which a script's relative paths may start.
func foldersEntered(dir, script string) []string {
	dirs, all := []string{dir}, words(script)
	for i := 1; i < len(all) && len(dirs) < 4; i++ {
		if all[i-1] != "cd" && all[i-1] != "-C" {
			continue
		}
		if filepath.IsAbs(all[i]) {
			dirs = append(dirs, all[i])
		} else {
			dirs = append(dirs, filepath.Join(dirs[len(dirs)-1], all[i]))
		}
	}
	return dirs
}

func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r <= ' ' || strings.ContainsRune(`'"();|&<>=`, r) })
}
