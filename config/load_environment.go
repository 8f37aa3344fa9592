package config

import (
	"path"
	"slices"
	"strings"
)

const environmentFile = "environment.yaml"

// environmentFile reads the nearest environment file; it is absent if there is none.
func (l *loader) environmentFile(cfg *Config) *Value {
	k := rootBlock.find("environment")
	for _, root := range append(l.projectRoots(cfg), l.userHome) {
		if root == "" {
			continue
		}
		path := l.firstOf(inEach(dotDirs(root), environmentFile)...)
		if path == "" {
			continue
		}
		src := l.fileSource(path, layerProject)
		src.dir, src.environment = root, true
		if root == l.userHome {
			src.layer = layerGlobal
		}
		besideTrusted := cfg.Path != "" && !l.main.found && root == projectOf(cfg.Dir)
		src.found = l.opts.Interactive && !l.optedIn && root != l.userHome && !besideTrusted
		v := l.document(src)
		v.Key = "the environment definition"
		l.check(v, k)
		v.Key = "environment"
		return v
	}
	return &Value{Key: "environment", key: k, block: k.of, src: &source{findings: l.findings}}
}

// withCompute lays --compute over v.
func (l *loader) withCompute(v *Value) *Value {
	if l.opts.Compute == "" {
		return v
	}
	v = v.clone()
	backend := l.outside(v.block, "backend", "local", layerFlag, "--compute")
	backend.setText(l.opts.Compute)
	v.set(backend)
	return v
}

func (l *loader) environment(v *Value) *Environment {
	if v = l.withCompute(v); !v.Present() {
		return nil
	}
	wanted := v.Get("packages")
	env := &Environment{Pip: packages(wanted.Get("pip")), Apt: packages(wanted.Get("apt")), Npm: packages(wanted.Get("npm"))}
	env.Pos, env.Origin = v.keyPos, v.origin()
	l.decode(v, env, Platform{})
	if cpu := v.Get("resources").Get("cpu"); cpu.word() != "" && strings.Trim(cpu.word(), "0.") == "" {
		cpu.want("above zero")
	}
	if env.Backend == "" {
		env.Backend = "local"
		if env.Image != "" {
			env.Backend = "docker"
		}
	}
	for _, entry := range v.Get("env").Entries() {
		checkVariableName(entry)
	}
	l.distrustEnvironment(v, env.Backend)
	return env
}

// distrustEnvironment lets a file that was merely found prepare a container, but
// not change what runs on this host, nor send commands to a vendor.
func (l *loader) distrustEnvironment(v *Value, backend string) {
	switch backend {
	case "docker":
	case "local":
		for _, name := range []string{"packages", "setup", "env", "working_dir"} {
			if entry := v.Get(name); holdsAnything(entry) {
				l.trusts(entry, name+" on this host")
			}
		}
	default:
		l.trusts(v.Get("backend"), "a cloud back end")
	}
}

// holdsAnything is false for an empty value, and for a block that has only empty lists.
func holdsAnything(v *Value) bool {
	if v.key.kind == kindBlock {
		return slices.ContainsFunc(v.children, holdsAnything)
	}
	return len(v.children) > 0 || v.text != ""
}

// checkVariableName does not quote the key, which may be NAME=secret.
func checkVariableName(v *Value) {
	if !IsVariableName(v.Key) {
		v.src.findings.Errorf(v.keyPos, "a variable's name is letters, digits and underscores; write NAME: value")
	}
}

func packages(v *Value) []string {
	var names []string
	for _, item := range v.Items() {
		name := strings.TrimSpace(item.text)
		switch {
		case name == "":
			continue
		case name[0] == '-':
			item.Errorf("%s is an option, not a package; run the installer under setup to pass options", item.quoted())
		case strings.ContainsAny(name[:1], "<>=!~"):
			item.Errorf(`%s is half a requirement, cut at its comma; quote the whole in a list, as in ["requests>=2,<3"]`, item.quoted())
		case v.Key == "apt" && strings.Contains(name, " "):
			item.Errorf("%s is more than one package; put commas between them", item.quoted())
		}
		names = append(names, name)
	}
	return names
}

func (l *loader) mount(v *Value) Mount {
	fields := strings.Split(v.text, ":")
	var m Mount
	if last := fields[len(fields)-1]; len(fields) > 1 && (last == "ro" || last == "rw") {
		m.ReadOnly, fields = last == "ro", fields[:len(fields)-1]
	}
	m.Source = l.absolute(v.src.dir, fields[0])
	m.Target = m.Source
	if len(fields) > 1 {
		m.Target = path.Clean(fields[1])
	}
	if len(fields) > 2 || fields[0] == "" || !path.IsAbs(m.Target) {
		v.want("SOURCE, SOURCE:/target or SOURCE:/target:ro")
	} else if !m.ReadOnly {
		l.writable = append(l.writable, writablePath{m.Source, v})
	}
	return m
}
