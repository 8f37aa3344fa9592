package config

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"os"
	"slices"

	"gateway/config/secret"
)

// Options are the flags that bear on the config.
type Options struct {
	Platforms []Platform // those that channels may be on, besides the console

	File    string // --config
	Model   string
	Seed    *int
	Compute string // an environment's back end
	Host    string // of the control listener
	Port    string

	// Interactive is for `run` and `chat`. They look for files up to the git root,
	// distrust what they find there, and work in the current folder.
	Interactive bool
	// Inspect is for looking at a daemon from outside. For the packaged service's
	// config, the default workspace is then the unit's and not the caller's.
	Inspect bool

	AllowLocalTools bool
	NoPlugins       bool
	SkipApproval    bool
}

// Load reads every source and reports all that is wrong at once. The Config is
// nil if any finding is an error. Load writes nothing, and uses the network only
// for a managed layer that is named by URL.
func Load(opts Options) (*Config, Findings) {
	l := newLoader(opts)
	cfg := l.build(l.readLayers())
	findings := l.maskedFindings(cfg.Secrets)
	if findings.Err() != nil {
		return nil, findings
	}
	return cfg, findings
}

// maskedFindings returns all that was found, in order.
func (l *loader) maskedFindings(secrets []secret.Value) Findings {
	findings := *l.findings
	if len(findings) > 0 {
		masker := secret.NewMasker(secrets...)
		for i, f := range findings {
			findings[i].Message = masker.Mask(f.Message)
		}
	}
	// Warnings about ordinary words are not masked. They quote no value, and masking one of their own words would reveal it.
	return append(findings, l.ordinary...).Sorted()
}

// Reload loads again with the same options. It refuses to fall back to another
// policy because the main file has gone, as it does while some editors save.
func (c *Config) Reload() (*Config, Findings) {
	next, findings := Load(c.opts)
	if next != nil && next.Path != c.Path && c.Path != "" && !exists(c.Path) {
		return nil, Findings{{Pos{File: c.Path}, Error, "the file is gone; put it back, or restart to do without it"}}
	}
	return next, findings
}

// A loader holds what one Load has learnt so far.
type loader struct {
	opts         Options
	findings     *Findings
	vars         variables
	cwd          string
	userHome     string    // empty when there is none
	homes        []string  // ~/.gateway and ~/.praisonai
	optedIn      bool      // the user trusts files that `run` or `chat` found by searching
	offline      bool      // a managed layer is not fetched
	knownServers []*Server // what `on` may name

	main         *source // the highest layer; nil with no config at all
	dotEnv       string  // the path of PraisonAI's variables, if they are the ones in vars
	namesChannel bool    // some layer does, even if the channel is left out

	files     map[string][]byte     // all that was read, by path
	stored    map[string]Credential // by provider
	digest    hash.Hash
	watched   []string
	private   []string
	secrets   map[string]bool
	ordinary  Findings       // warnings of secrets that commands may hold by chance
	inScripts []secret.Value // what scripts take from gateway.env: maybe secret, so kept off cards and records
	expanded  int            // bytes that references have added
	writable  []writablePath
}

func newLoader(opts Options) *loader {
	l := &loader{opts: opts, findings: &Findings{}, vars: variables{}, files: map[string][]byte{}, digest: sha256.New()}
	l.secrets = map[string]bool{}
	var err error
	if l.cwd, err = os.Getwd(); err != nil {
		l.findings.Errorf(Pos{}, "cannot tell the current folder: %v", err)
	}
	l.userHome, l.homes = homes()
	switches, _ := readSwitches(l.vars, opts, &Findings{})
	l.optedIn = switches.AllowLocalTools
	return l
}

// read reads a file that the config depends on, once.
func (l *loader) read(path string) ([]byte, error) {
	if data, ok := l.files[path]; ok {
		return data, nil
	}
	l.watched = append(l.watched, path)
	data, err := ReadFile(path)
	if err == nil {
		l.files[path] = data
		l.fingerprint(path, data)
	}
	return data, err
}

func (l *loader) fingerprint(name string, data []byte) {
	fmt.Fprintf(l.digest, "%q %d\n%s", name, len(data), data)
}

// present reports whether an optional file exists, and watches for it either way.
func (l *loader) present(path string) bool {
	l.watched = append(l.watched, path)
	return exists(path)
}

// build resolves the merged layers. It reads on past errors, to find them all.
func (l *loader) build(root *Value) *Config {
	vars := l.vars
	cfg := &Config{Dir: l.cwd, Homes: l.homes, opts: l.opts, variables: func() variables { return vars }}
	if l.main != nil {
		cfg.Path, cfg.Dir = l.main.path, l.main.dir
	}
	var switches []Setting
	cfg.Switches, switches = readSwitches(l.vars, l.opts, l.findings)
	l.decode(root, cfg, Platform{})
	cfg.Projects = slices.DeleteFunc(l.projectDirs(cfg), func(dir string) bool { return !exists(dir) })
	cfg.Roots = l.projectRoots(cfg)
	cfg.Gateway = l.gateway(root)
	cfg.Agents = l.agents(root)
	cfg.Servers = l.servers(root.Get("servers"))
	l.knownServers = cfg.Servers
	l.channels(cfg, root)
	cfg.MCP = l.mcpServers(root.Get("mcp"))
	cfg.Schedules = l.schedules(cfg, root.Get("schedules"))
	cfg.Hooks = l.hooks(cfg, root.Get("hooks"))
	l.guardPaths(cfg)

	l.listSecrets(cfg)
	cfg.Watched = unique(l.watched)
	cfg.Fingerprint = hex.EncodeToString(l.digest.Sum(nil))
	cfg.settings = func() []Setting { return append(settings("", root), switches...) }
	return cfg
}

func unique(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }
