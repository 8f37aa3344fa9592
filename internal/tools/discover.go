package tools

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gateway/config"
)

const (
	allowLocal    = "GATEWAY_ALLOW_LOCAL_TOOLS=true"
	allowTemplate = "GATEWAY_ALLOW_TEMPLATE_TOOLS=true"
)

// findings are the Python files that may be loaded, and a notice for those that may not. Each kind of
// file has a gate: a switch such as GATEWAY_ALLOW_LOCAL_TOOLS. No file is opened while its gate is shut.
type findings struct {
	cfg     *config.Config
	options Options
	cwd     string // empty for the daemon

	scripts  []*script // in falling precedence
	readable []string  // folders that hold only code, and single files from other folders
	notices  []string
}

func discover(cfg *config.Config, o Options) *findings {
	f := &findings{cfg: cfg, options: o}
	if o.Interactive {
		f.cwd, _ = os.Getwd() // without one, nothing counts as inside it
	}
	f.namedFiles()
	if !o.NoDiscovery {
		f.toolsPy()
		f.toolFolders()
	}
	if cfg.Switches.Plugins {
		f.plugins()
	}
	return f
}

func (f *findings) noticef(format string, args ...any) {
	f.notices = append(f.notices, fmt.Sprintf(format, args...))
}

// add admits s, unless it leads out of root (if given) or to where the daemon's commands write.
func (f *findings) add(s *script, root string) {
	target := config.Resolve(s.path)
	switch {
	case slices.ContainsFunc(f.scripts, func(known *script) bool { return config.Resolve(known.path) == target }):
	case root != "" && !inside(root, target):
		f.noticef("Refusing to exec %s: outside working directory.", s.path)
	case !f.options.Interactive && Writable(f.cfg, s.path):
		f.noticef("Refusing to exec %s: commands can write there; keep tools out of the workspace.", s.path)
	default:
		f.scripts = append(f.scripts, s)
	}
}

func (f *findings) namedFiles() {
	for _, name := range slices.Backward(f.options.Files) {
		if !f.cfg.Switches.AllowLocalTools {
			f.noticef("No tools loaded from %s: local tools are disabled. Enable with %s or --allow-local-tools.", name, allowLocal)
			continue
		}
		path := absolute(name)
		f.add(&script{path: path, folder: f.importable(path), explicit: true}, cmp.Or(f.cwd, os.DevNull))
	}
}

// toolsPy finds the tools.py of the template, and of the working directory or the daemon's config.
func (f *findings) toolsPy() {
	own := f.cwd
	if !f.options.Interactive && f.cfg.Path != "" {
		own = f.cfg.Dir
	}
	gates := f.cfg.Switches
	for _, dir := range slices.Compact([]string{absolute(f.options.TemplateDir), own}) {
		path := filepath.Join(dir, "tools.py")
		if dir == "" || !isFile(path) {
			continue
		}
		s, local := &script{path: path, folder: f.importable(path)}, dir == own || inside(f.cwd, dir)
		switch {
		case gates.AllowTemplateTools:
			f.add(s, "")
			if !local { // its folder may be the user's home
				f.readable = append(f.readable, modulesIn(s.folder)...)
			}
		case gates.AllowLocalTools && local:
			f.add(s, f.cwd)
		case local:
			f.noticef("Refusing to exec %s: set %s to enable.", path, allowLocal)
		default:
			f.noticef("Refusing to exec %s: outside working directory. Set %s to enable.", path, allowTemplate)
		}
	}
}

// importable returns the folder that a lone file may import from. The daemon's
// lies beside the config and its credentials, so has none.
func (f *findings) importable(path string) string {
	if !f.options.Interactive {
		return ""
	}
	return filepath.Dir(path)
}

func (f *findings) toolFolders() {
	var places []string
	count := 0
	for _, dot := range f.cfg.Folders() {
		dir := filepath.Join(dot, "tools")
		paths := f.pythonFiles(dir)
		if f.cfg.Switches.AllowLocalTools {
			f.addFolder(dot, dir, paths, false)
		} else if paths = slices.DeleteFunc(paths, untouchedExample); len(paths) > 0 {
			count, places = count+len(paths), append(places, f.shown(dir)+"/")
		}
	}
	if noun := "files"; count > 0 {
		if count == 1 {
			noun = "file"
		}
		remedy := allowLocal
		if f.options.Interactive {
			remedy += " or --allow-local-tools"
		}
		f.noticef("Found %d local tool %s in %s but local tools are disabled. Enable with %s.", count, noun, strings.Join(places, " and "), remedy)
	}
}

// plugins finds the plugins. One replaces another of the same file name, whose hooks would else run too.
func (f *findings) plugins() {
	for _, dot := range f.cfg.Folders() {
		dir := filepath.Join(dot, "plugins")
		paths := slices.DeleteFunc(f.pythonFiles(dir), func(path string) bool {
			return slices.ContainsFunc(f.scripts, func(s *script) bool { return s.plugin && filepath.Base(s.path) == filepath.Base(path) })
		})
		f.addFolder(dot, dir, paths, true)
	}
	f.scripts = slices.DeleteFunc(f.scripts, func(s *script) bool {
		if !s.plugin {
			return false
		}
		_, err := s.text()
		nameless := err == nil && s.pluginName() == ""
		if nameless {
			f.noticef("%s is not loaded as a plugin: its opening docstring needs a line `Plugin Name: NAME`.", s.path)
		}
		return nameless
	})
}

func (f *findings) addFolder(dot, dir string, paths []string, plugins bool) {
	root := ""
	if f.options.Interactive && !slices.Contains(f.cfg.Homes, dot) {
		root = filepath.Dir(dot) // a checkout's links may not lead out of it
	}
	folder := dir
	if root != "" && !inside(root, dir) || !f.options.Interactive && Writable(f.cfg, dir) {
		folder = ""
	}
	before := len(f.scripts)
	for _, path := range slices.Backward(paths) {
		f.add(&script{path: path, folder: folder, plugin: plugins}, root)
	}
	if len(f.scripts) > before && folder != "" && !private(f.cfg, dir) {
		f.readable = append(f.readable, dir)
	}
}

// pythonFiles lists the public modules in dir, in order of name.
func (f *findings) pythonFiles(dir string) []string {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.noticef("Cannot look for tools in %s: %v.", dir, errors.Unwrap(err))
	}
	var paths []string
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		if strings.HasSuffix(name, ".py") && name[0] != '_' && name[0] != '.' && isFile(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// modulesIn lists the Python files in dir, helpers too, but no links.
func modulesIn(dir string) []string {
	entries, _ := os.ReadDir(dir) // what cannot be listed cannot be imported
	var paths []string
	for _, entry := range entries {
		if entry.Type().IsRegular() && strings.HasSuffix(entry.Name(), ".py") {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

// shown returns a tool folder as its user would write it.
func (f *findings) shown(dir string) string {
	if rest, ok := config.Relative(userHome(f.cfg), dir); ok && slices.Contains(f.cfg.Homes, filepath.Dir(dir)) {
		return "~/" + rest
	}
	if relative, err := filepath.Rel(f.cwd, dir); err == nil {
		return relative
	}
	return dir
}
