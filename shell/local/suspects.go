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
	sshErrors = "host key verification failed|permission denied (publickey"
	// changeWords show that a failed call was to change something.
	changeWords = "create|touch|remove|mkdir|write|writing|move|chang|unlink|rename|read-only"
	// silencers hide errors.
	silencers = "2>/dev/null|2> /dev/null|&>/dev/null|&> /dev/null|/dev/null 2>&1|2>&-"
)

// changers are programs that change each path that they are given.
const changers = "touch mkdir rmdir rm mv tee chmod chown truncate"

// measurers are programs that need only names and sizes, which the sandbox never hides.
const measurers = "du df"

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
	var all []suspect
	var dirs []string
	for line := range strings.Lines(output) {
		if len(all) < maxSuspects && says(strings.ToLower(line), fileErrors) {
			if dirs == nil {
				dirs = foldersEntered(dir, script)
			}
			all = append(all, namedByError(line, script, dirs)...)
		}
	}
	if len(all) == 0 && says(script, silencers) {
		all = namedByScript(script)
	}
	// These lead to the files of whoever follows them, which here would be the daemon.
	all = slices.DeleteFunc(all, func(s suspect) bool {
		return slices.ContainsFunc([]string{"/dev/std", "/dev/fd/", "/proc/self/", "/proc/thread-self/"},
			func(prefix string) bool { return strings.HasPrefix(s.path, prefix) })
	})
	return all[:min(len(all), maxSuspects)]
}

func namedByError(line, script string, dirs []string) (found []suspect) {
	byShell := strings.HasPrefix(line, "bash: ") || strings.HasPrefix(line, "sh: ")
	names := namesIn(line)
	for _, name := range names[:min(len(names), maxSuspects)] {
		redirected := strings.Contains(script, ">"+name) || strings.Contains(script, "> "+name)
		s := suspect{
			path: filepath.Clean(name), anchored: filepath.IsAbs(name), runs: byShell && !redirected,
			writes: byShell && redirected || says(strings.ToLower(strings.ReplaceAll(line, name, "")), changeWords),
		}
		if s.anchored {
			found = append(found, s)
			continue
		}
		for _, dir := range dirs {
			s.path = filepath.Join(dir, name)
			found = append(found, s)
		}
	}
	return found
}

// namedByScript returns the absolute paths in a script. It reads loosely, as it only suggests.
func namedByScript(script string) (found []suspect) {
	for _, step := range strings.FieldsFunc(script, func(r rune) bool { return strings.ContainsRune(";|&\n", r) }) {
		all := words(strings.ReplaceAll(step, ">", " \x7f ")) // a mark that, unlike >, counts as a word
		for i, word := range all {
			if !filepath.IsAbs(word) || strings.HasPrefix(word, "/dev/") {
				continue
			}
			writes := i > 0 && (all[i-1] == "\x7f" || slices.Contains(strings.Fields(changers), all[0]))
			if writes || !slices.Contains(strings.Fields(measurers), all[0]) {
				found = append(found, suspect{path: filepath.Clean(word), anchored: true, silenced: true, writes: writes})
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
