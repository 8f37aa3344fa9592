package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// The layers, from the lowest to the highest.
const (
	layerDefault   = "default"
	layerManaged   = "managed"
	layerGlobal    = "global"
	layerProject   = "project"
	layerEnvConfig = "env-config"
	layerFile      = "file"
	layerEnv       = "env"
	layerFlag      = "flag"
)

const systemDir = "/etc/gateway"

// A source is where values come from.
type source struct {
	name         string // as findings show it
	path         string // absolute; empty for what is not a file
	origin       string // as provenance shows it
	dir          string // where relative paths start
	layer        string
	found        bool // by `run` or `chat`, and not opted in to
	terminalOnly bool // its channels and schedules are not read
	environment  bool // an environment file
	findings     *Findings
}

func (s *source) howToTrust() string {
	if s.environment {
		return "if you trust the file, pass --allow-local-tools"
	}
	return "if you trust the file, pass --config " + s.name + " or --allow-local-tools"
}

func (l *loader) fileSource(name, layer string) *source {
	path := l.absolute(l.cwd, name)
	return &source{name: name, path: path, origin: path, dir: filepath.Dir(path), layer: layer, findings: l.findings}
}

// readLayers returns all layers merged.
func (l *loader) readLayers() *Value {
	sources := l.userSources()
	if len(sources) > 0 {
		l.main = sources[len(sources)-1]
	}
	l.readVariables(sources)
	root := &Value{shape: mapping, block: rootWith(l.opts.Platforms), src: &source{findings: l.findings}}
	for _, src := range append(l.managedSources(), sources...) {
		layer := l.document(src)
		translate(layer, root.block)
		l.namesChannel = l.namesChannel || namesChannel(layer)
		if (src.found || src.terminalOnly) && layer.shape == mapping { // the terminal has no use for these, so need not trust them
			layer.take(func(v *Value) bool { return v.Key == "channels" || v.Key == "schedules" })
		}
		l.checkBlock(layer, root.block)
		root = overlay(root, layer)
	}
	return root
}

// userSources returns the layers that the operator wrote, the lowest first.
func (l *loader) userSources() []*source {
	inline, named := l.vars.ours("CONFIG_CONTENT"), l.vars.get(l.vars.ours("CONFIG"))
	switch {
	case l.opts.File != "":
		return []*source{l.fileSource(l.namedFile(), layerFile)}
	case l.vars.get(inline) != "":
		return []*source{{name: "$" + inline, origin: "env:" + inline, dir: l.cwd, layer: layerEnvConfig, findings: l.findings}}
	case named != "":
		return []*source{l.fileSource(named, layerEnvConfig)}
	}
	var sources []*source
	if global := l.firstOf(inEach(l.homes, "config.yaml")...); global != "" {
		sources = append(sources, l.fileSource(global, layerGlobal))
	}
	project := l.findProjectFile()
	if project == nil && !slices.ContainsFunc(sources, l.isEnoughAlone) {
		project = l.findBotFile()
	}
	if project == nil {
		l.warnOfUnreadFiles()
		return sources
	}
	return append(sources, project)
}

// namedFile returns the file that --config names, or the one in the folder that it names.
func (l *loader) namedFile() string {
	dir := l.absolute(l.cwd, l.opts.File)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return l.opts.File
	}
	if ours := l.firstOf(ownFiles(dir)...); ours != "" {
		return ours
	}
	return cmp.Or(l.firstOf(filepath.Join(dir, botFile)), filepath.Join(dir, "gateway.yaml")) // which is then reported as missing
}

// botFile is the config that PraisonAI's wizard writes.
const botFile = "bot.yaml"

// ownFiles returns the paths that our config may have in dir, in falling precedence.
func ownFiles(dir string) []string {
	return []string{filepath.Join(dir, "channels.yaml"), filepath.Join(dir, "gateway.yaml")}
}

func (l *loader) findProjectFile() *source {
	for _, dir := range append(l.searchPath(), systemDir) {
		paths := ownFiles(dir)
		if l.opts.Interactive && dir != l.userHome {
			paths = slices.Concat(paths, []string{filepath.Join(dir, "praisonai.yaml")}, inEach(dotDirs(dir), "config.yaml"))
		}
		if path := l.firstOf(paths...); path != "" {
			return l.projectSource(path)
		}
	}
	return nil
}

func (l *loader) findBotFile() *source {
	for _, path := range inEach(slices.Concat(l.searchPath(), []string{systemDir}, l.homes), botFile) {
		if l.present(path) {
			src := l.projectSource(path)
			src.found = src.found && !slices.Contains(l.homes, src.dir)
			src.terminalOnly = l.opts.Interactive
			return src
		}
	}
	return nil
}

// isEnoughAlone reports whether the global config leaves no need for a bot.yaml, which would override it.
func (l *loader) isEnoughAlone(global *source) bool {
	if l.opts.Interactive {
		return true
	}
	data, _ := l.read(global.path) // what is wrong with it is reported when it is read as a layer
	layer := ParseYAML(global.name, data, &Findings{})
	translate(layer, rootWith(l.opts.Platforms))
	return namesChannel(layer)
}

func (l *loader) projectSource(path string) *source {
	src := l.fileSource(l.shown(path), layerProject)
	src.found = l.opts.Interactive && !l.optedIn && src.dir != systemDir
	return src
}

func (l *loader) warnOfUnreadFiles() {
	for _, name := range []string{"channels.yml", "gateway.yml"} {
		if exists(name) {
			l.findings.Warnf(Pos{File: name}, "the file is not read; end its name in .yaml, or pass --config %s", name)
		}
	}
	if _, err := os.Stat(filepath.Join(systemDir, "gateway.yaml")); errors.Is(err, os.ErrPermission) && !l.opts.Interactive {
		l.findings.Warnf(Pos{File: systemDir}, "this user cannot read the folder, so no config in it is used")
	}
}

// managedSources returns the layers that an administrator supplies.
func (l *loader) managedSources() []*source {
	var sources []*source
	if variable := l.vars.ours("MANAGED_CONFIG_DIR"); l.vars.get(variable) != "" {
		dir := l.absolute(l.cwd, l.vars.get(variable))
		l.watched, l.private = append(l.watched, dir), append(l.private, dir)
		entries, err := os.ReadDir(dir)
		for _, entry := range entries {
			if name := entry.Name(); name[0] != '.' && slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name)) {
				sources = append(sources, l.fileSource(filepath.Join(dir, name), layerManaged))
			}
		}
		if err == nil && len(sources) == 0 {
			err = errors.New("it holds no .yaml, .yml or .json file")
		}
		if err != nil {
			l.findings.Errorf(Pos{File: "$" + variable}, "cannot read the managed config in %s: %v", dir, cause(err))
		}
	}
	if variable := l.vars.ours("MANAGED_CONFIG_URL"); l.vars.get(variable) != "" && !l.offline {
		sources = append(sources, &source{name: "$" + variable, origin: "env:" + variable, dir: l.cwd, layer: layerManaged, findings: l.findings})
	}
	return sources
}

// document reads and parses a source. An empty file is refused, since that is
// what one looks like halfway through being saved.
func (l *loader) document(src *source) *Value {
	before := len(*l.findings)
	data, err := l.contents(src)
	if err != nil {
		l.findings.Errorf(Pos{File: src.name}, "cannot read the config: %v", cause(err))
	}
	v := parse(src, data)
	if inline := src.path == "" && src.layer == layerEnvConfig; !v.Present() && !inline && len(*l.findings) == before {
		l.findings.Errorf(Pos{src.name, 1, 1}, "the file is empty; write {} if that is meant")
	}
	return v
}

func (l *loader) contents(src *source) (data []byte, err error) {
	if src.path != "" {
		return l.read(src.path)
	}
	if text := l.vars.get(strings.TrimPrefix(src.name, "$")); src.layer == layerManaged {
		data, err = l.fetch(text)
	} else {
		data, err = readText(strings.NewReader(text))
	}
	l.fingerprint(src.name, data)
	return data, err
}

// fetch gets a managed layer. Its errors leave out the address, which may hold a token.
func (l *loader) fetch(address string) ([]byte, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "https" && (u.Scheme != "http" || !isLoopback(u.Hostname())) {
		return nil, errors.New("the URL must start with https://; plain HTTP is for loopback only")
	}
	client := http.Client{
		Transport:     &http.Transport{Proxy: l.vars.proxy(), DisableKeepAlives: true},
		Timeout:       10 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	resp, err := client.Get(address)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", u.Host, resp.Status)
	}
	return readText(resp.Body)
}
