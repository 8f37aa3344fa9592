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

// discovery holds the Python files that may be loaded, and a notice for those that may not. Each kind of
// file has a gate: a switch such as GATEWAY_ALLOW_LOCAL_TOOLS. No file is opened while its gate is shut.
type discovery struct {
	cfg     *config.Config
	options Options
	cwd     string // empty for the daemon

	scripts  []*script // in falling precedence
	readable []string  // folders that hold only code, and single files from other folders
	notices  []string
}

func discover(cfg *config.Config, o Options) *discovery {
	d := &discovery{cfg: cfg, options: o}
	if o.Interactive {
		d.cwd, _ = os.Getwd() // without one, nothing counts as inside it
	}
	d.namedFiles()
	if !o.NoDiscovery {
		d.toolsPy()
		d.toolFolders()
	}
	if cfg.Switches.Plugins {
		d.plugins()
	}
	return d
}

func (d *discovery) noticef(format string, args ...any) {
	d.notices = append(d.notices, fmt.Sprintf(format, args...))
}

// add admits s, unless it leads out of root (if given) or to where the daemon's commands write.
func (d *discovery) add(s *script, root string) {
	target := config.Resolve(s.path)
	switch {
	case slices.ContainsFunc(d.scripts, func(known *script) bool { return config.Resolve(known.path) == target }):
	case root != "" && !inside(root, target):
		d.noticef("Refusing to exec %s: outside working directory.", s.path)
	case !d.options.Interactive && Writable(d.cfg, s.path):
		d.noticef("Refusing to exec %s: commands can write there; keep tools out of the workspace.", s.path)
	default:
		d.scripts = append(d.scripts, s)
	}
}

func (d *discovery) namedFiles() {
	for _, name := range slices.Backward(d.options.Files) {
		if !d.cfg.Switches.AllowLocalTools {
			d.noticef("No tools loaded from %s: local tools are disabled. Enable with %s or --allow-local-tools.", name, allowLocal)
			continue
		}
		path := absolute(name)
		d.add(&script{path: path, folder: d.importable(path), explicit: true}, cmp.Or(d.cwd, os.DevNull))
	}
}

// toolsPy finds the tools.py of the template, and of the working directory or the daemon's config.
func (d *discovery) toolsPy() {
	own := d.cwd
	if !d.options.Interactive && d.cfg.Path != "" {
		own = d.cfg.Dir
	}
	gates := d.cfg.Switches
	for _, dir := range slices.Compact([]string{absolute(d.options.TemplateDir), own}) {
		path := filepath.Join(dir, "tools.py")
		if dir == "" || !isFile(path) {
			continue
		}
		s, local := &script{path: path, folder: d.importable(path)}, dir == own || inside(d.cwd, dir)
		switch {
		case gates.AllowTemplateTools:
			d.add(s, "")
			if !local { // its folder may be the user's home
				d.readable = append(d.readable, modulesIn(s.folder)...)
			}
		case gates.AllowLocalTools && local:
			d.add(s, d.cwd)
		case local:
			d.noticef("Refusing to exec %s: set %s to enable.", path, allowLocal)
		default:
			d.noticef("Refusing to exec %s: outside working directory. Set %s to enable.", path, allowTemplate)
		}
	}
}

// importable returns the folder that a lone file may import from. The daemon's
// lies beside the config and its credentials, so has none.
func (d *discovery) importable(path string) string {
	if !d.options.Interactive {
		return ""
	}
	return filepath.Dir(path)
}

func (d *discovery) toolFolders() {
	var places []string
	count := 0
	for _, dot := range d.cfg.Folders() {
		dir := filepath.Join(dot, "tools")
		paths := d.pythonFiles(dir)
		if d.cfg.Switches.AllowLocalTools {
			d.addFolder(dot, dir, paths, false)
		} else if paths = slices.DeleteFunc(paths, untouchedExample); len(paths) > 0 {
			count, places = count+len(paths), append(places, d.shown(dir)+"/")
		}
	}
	if noun := "files"; count > 0 {
		if count == 1 {
			noun = "file"
		}
		remedy := allowLocal
		if d.options.Interactive {
			remedy += " or --allow-local-tools"
		}
		d.noticef("Found %d local tool %s in %s but local tools are disabled. Enable with %s.", count, noun, strings.Join(places, " and "), remedy)
	}
}

// plugins finds the plugins. One replaces another of the same file name, whose hooks would else run too.
func (d *discovery) plugins() {
	for _, dot := range d.cfg.Folders() {
		dir := filepath.Join(dot, "plugins")
		paths := slices.DeleteFunc(d.pythonFiles(dir), func(path string) bool {
			return slices.ContainsFunc(d.scripts, func(s *script) bool { return s.plugin && filepath.Base(s.path) == filepath.Base(path) })
		})
		d.addFolder(dot, dir, paths, true)
	}
	d.scripts = slices.DeleteFunc(d.scripts, func(s *script) bool {
		if !s.plugin {
			return false
		}
		_, err := s.text()
		nameless := err == nil && s.pluginName() == ""
		if nameless {
			d.noticef("%s is not loaded as a plugin: its opening docstring needs a line `Plugin Name: NAME`.", s.path)
		}
		return nameless
	})
}

func (d *discovery) addFolder(dot, dir string, paths []string, plugins bool) {
	root := ""
	if d.options.Interactive && !slices.Contains(d.cfg.Homes, dot) {
		root = filepath.Dir(dot) // a checkout's links may not lead out of it
	}
	folder := dir
	if root != "" && !inside(root, dir) || !d.options.Interactive && Writable(d.cfg, dir) {
		folder = ""
	}
	before := len(d.scripts)
	for _, path := range slices.Backward(paths) {
		d.add(&script{path: path, folder: folder, plugin: plugins}, root)
	}
	if len(d.scripts) > before && folder != "" && !private(d.cfg, dir) {
		d.readable = append(d.readable, dir)
	}
}

// pythonFiles lists the public modules in dir, in order of name.
func (d *discovery) pythonFiles(dir string) []string {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		d.noticef("Cannot look for tools in %s: %v.", dir, errors.Unwrap(err))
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
func (d *discovery) shown(dir string) string {
	if rest, ok := config.Relative(userHome(d.cfg), dir); ok && slices.Contains(d.cfg.Homes, filepath.Dir(dir)) {
		return "~/" + rest
	}
	if relative, err := filepath.Rel(d.cwd, dir); err == nil {
		return relative
	}
	return dir
}
