package config

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var dotNames = []string{".gateway", ".praisonai"}

// dotDirs returns the .gateway and the .praisonai in dir. Each thing is looked for in both, in that order.
func dotDirs(dir string) []string {
	return []string{filepath.Join(dir, dotNames[0]), filepath.Join(dir, dotNames[1])}
}

// inEach returns the path of name in each of dirs.
func inEach(dirs []string, name string) (paths []string) {
	for _, dir := range dirs {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}

// homes returns the user's home and its [dotDirs]; both are empty without one.
func homes() (user string, dots []string) {
	user, err := os.UserHomeDir()
	if err != nil || !filepath.IsAbs(user) {
		return "", nil
	}
	return filepath.Clean(user), dotDirs(user)
}

// projectOf returns the folder that a file in dir belongs to: dir, or its parent if it is one of [dotDirs].
func projectOf(dir string) string {
	if slices.Contains(dotNames, filepath.Base(dir)) {
		return filepath.Dir(dir)
	}
	return dir
}

// firstOf returns the first of several rival files that exists, or "". It warns if another exists too.
func (l *loader) firstOf(paths ...string) string {
	paths = slices.DeleteFunc(paths, func(path string) bool { return !l.present(path) })
	if len(paths) == 0 {
		return ""
	}
	if len(paths) > 1 && Resolve(paths[0]) != Resolve(paths[1]) { // one may be a link to the other
		rival, _ := Relative(projectOf(filepath.Dir(paths[0])), paths[1])
		l.findings.Warnf(Pos{File: l.shown(paths[0])}, "%s beside it is not read; merge the two", rival)
	}
	return paths[0]
}

// shown names a file in the current folder by its base.
func (l *loader) shown(path string) string {
	if filepath.Dir(path) == l.cwd {
		return filepath.Base(path)
	}
	return path
}

// absolute resolves a path that may start at dir or with ~.
func (l *loader) absolute(dir, path string) string {
	if (path == "~" || strings.HasPrefix(path, "~/")) && l.userHome != "" {
		return filepath.Join(l.userHome, path[1:])
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// path reads a kindPath; it is empty if v is.
func (l *loader) path(v *Value) string {
	if v.text == "" {
		return ""
	}
	if first, _, _ := strings.Cut(v.text, "/"); strings.HasPrefix(first, "~") && (first != "~" || l.userHome == "") {
		v.Errorf("%s: cannot tell which home %s means; write the full path", v.name(), v.quoted())
	}
	return l.absolute(v.src.dir, v.text)
}

// searchPath returns the folders in which files are looked for, the nearest
// first. The walk up ends at the git root, and short of the home or of a folder
// that anyone can write.
func (l *loader) searchPath() []string {
	dirs := []string{l.cwd}
	for dir := l.cwd; l.opts.Interactive && dir != l.userHome && !exists(filepath.Join(dir, ".git")); {
		parent := filepath.Dir(dir)
		info, err := os.Stat(parent)
		if err != nil || parent == dir || parent == l.userHome || info.Mode().Perm()&0o002 != 0 {
			break
		}
		dir = parent
		dirs = append(dirs, dir)
	}
	return dirs
}

// projectRoots returns the folders whose [dotDirs] count, the nearest first. The home is not among them.
func (l *loader) projectRoots(cfg *Config) (roots []string) {
	if l.opts.Interactive {
		roots = l.searchPath()
	}
	if own := projectOf(cfg.Dir); cfg.Path != "" && !slices.Contains(roots, own) {
		roots = append(roots, own)
	}
	return slices.DeleteFunc(roots, func(root string) bool { return root == l.userHome })
}

// projectDirs returns the projects' folders that count if they exist, in falling precedence.
func (l *loader) projectDirs(cfg *Config) (dirs []string) {
	for _, root := range l.projectRoots(cfg) {
		dirs = append(dirs, dotDirs(root)...)
	}
	return dirs
}

// A writablePath is somewhere that commands can write, with the value that says so.
type writablePath struct {
	path string
	by   *Value
}

// guardPaths lists what commands must not read, and refuses a daemon whose
// commands could change what it runs or believes.
func (l *loader) guardPaths(cfg *Config) {
	files := slices.Sorted(maps.Keys(l.files))
	private := slices.Concat(l.private, files, []string{cfg.Gateway.StateDir, cfg.Gateway.SSHKey, l.vars.get("CREDENTIALS_DIRECTORY"), "/run/secrets"})
	private = slices.Concat(private, l.homes, inEach(l.homes, credentialsFile), inEach(l.homes, dotEnvFile))
	// In the terminal the config's folder is often the project itself.
	project := l.opts.Interactive && Within(cfg.Dir, cfg.Gateway.Workspace)
	if cfg.Path != "" && !project && cfg.Dir != "/" && cfg.Dir != "/etc" {
		private = append(private, cfg.Dir, filepath.Join(cfg.Dir, EnvFileName))
	}
	cfg.Private = unique(slices.DeleteFunc(private, func(path string) bool { return path == "" }))
	if l.opts.Interactive || len(l.writable) == 0 {
		return
	}

	guarded := l.guarded(cfg, files)
	seen := map[*Value]bool{}
	for _, w := range l.writable {
		if seen[w.by] || w.path == "" {
			continue
		}
		seen[w.by] = true
		if g, ok := guarded.find(w.path, Within); ok {
			w.by.Errorf("%s lets commands write %s, which holds %s (%s); choose a folder apart from it", w.by.name(), w.path, g.what, g.path)
		}
	}
}

type guardedPath struct{ path, what string }

type guardedPaths []guardedPath

func (all *guardedPaths) add(what string, paths ...string) {
	for _, path := range paths {
		if path != "" {
			*all = append(*all, guardedPath{path, what}, guardedPath{Resolve(path), what})
		}
	}
}

// find returns the first that path touches, as it is written or with its links followed.
func (all guardedPaths) find(path string, touches func(path, guarded string) bool) (guardedPath, bool) {
	target := Resolve(path)
	for _, g := range all {
		if touches(path, g.path) || touches(target, g.path) {
			return g, true
		}
	}
	return guardedPath{}, false
}

// guarded returns the paths that commands must not write, each with what it is.
func (l *loader) guarded(cfg *Config, files []string) guardedPaths {
	var guarded guardedPaths
	add := guarded.add
	add("the config", cfg.Path)
	add("a part of the config", files...)
	add("the state", cfg.Gateway.StateDir)
	add("the key to the servers", cfg.Gateway.SSHKey)
	dots := slices.Concat(l.homes, l.projectDirs(cfg))
	add("the tools", slices.Concat(inEach(dots, "tools"), inEach(dots, "plugins"))...)
	if binary, err := os.Executable(); err == nil {
		add("this program", binary)
	}
	// A file that would be read once it exists is as good as the config.
	add("a place where the config is looked for", unique(l.watched)...)
	return guarded
}

// Within reports whether path is dir or lies below it. It follows no links.
func Within(dir, path string) bool {
	_, ok := Relative(dir, path)
	return ok
}

// Relative returns the way from dir to path, and whether path is [Within] dir.
func Relative(dir, path string) (string, bool) {
	rel, err := filepath.Rel(dir, path)
	return rel, err == nil && filepath.IsLocal(rel)
}

// Resolve follows the links in as much of path as exists.
func Resolve(path string) string {
	if exists(path) { // one system call, where the walk takes one for each folder
		if target, err := filepath.EvalSymlinks(path); err == nil {
			return target
		}
	}
	if parent := filepath.Dir(path); parent != path && len(path) < 4096 {
		return filepath.Join(Resolve(parent), filepath.Base(path))
	}
	return path
}
