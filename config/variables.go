package config

import (
	"errors"
	"maps"
	"os"
	"strings"
	"sync"
)

// Getenv returns the variable GATEWAY_name, or PRAISONAI_name where that is unset.
func Getenv(name string) string {
	var vars variables
	return vars.get(vars.ours(name))
}

// LookupEnv returns a variable of the process, or else of gateway.env as it was when c was loaded.
func (c *Config) LookupEnv(name string) (string, bool) {
	var vars variables
	if c.variables != nil {
		vars = c.variables()
	}
	return vars.lookup(name)
}

// Environ returns, by name, every variable that [Config.LookupEnv] finds.
func (c *Config) Environ() map[string]string {
	all := map[string]string{}
	if c.variables != nil {
		maps.Copy(all, c.variables())
	}
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		if value, ok := c.LookupEnv(name); ok {
			all[name] = value
		}
	}
	return all
}

// exported holds the names that ExportEnv has set, which a later Load must not
// take for the process's own.
var exported sync.Map

// ExportEnv makes the variables of gateway.env the process's own, for code that
// reads them directly. It takes back those of an earlier config.
func (c *Config) ExportEnv() error {
	var vars variables
	if c.variables != nil {
		vars = c.variables()
	}
	var errs []error
	for name := range exported.Range {
		if _, kept := vars[name.(string)]; !kept {
			errs = append(errs, os.Unsetenv(name.(string)))
			exported.Delete(name)
		}
	}
	for name, value := range vars {
		if _, own := inherited(name); !own {
			exported.Store(name, true)
			errs = append(errs, os.Setenv(name, value))
		}
	}
	return errors.Join(errs...)
}

// inherited looks up a variable that did not come from ExportEnv.
func inherited(name string) (string, bool) {
	if _, ok := exported.Load(name); ok {
		return "", false
	}
	return os.LookupEnv(name)
}

// variables are those of gateway.env, which stand in for ones that the process
// lacks. Outside a Load there are none, and the process is taken as it is.
type variables map[string]string

func (vs variables) lookup(name string) (string, bool) {
	if vs == nil {
		return os.LookupEnv(name)
	}
	if value, ok := inherited(name); ok {
		return value, true
	}
	value, ok := vs[name]
	return value, ok
}

func (vs variables) get(name string) string {
	value, _ := vs.lookup(name)
	return value
}

// ours returns the full name under which one of our variables is to be read.
func (vs variables) ours(name string) string {
	name = strings.TrimPrefix(name, "GATEWAY_")
	if _, ok := vs.lookup("GATEWAY_" + name); !ok {
		if _, ok := vs.lookup("PRAISONAI_" + name); ok {
			return "PRAISONAI_" + name
		}
	}
	return "GATEWAY_" + name
}

// outside returns a checked value for an entry of b that comes from no file.
func (l *loader) outside(b *block, name, text, layer, from string) *Value {
	pos := Pos{File: from}
	src := &source{name: from, layer: layer, origin: strings.Replace(from, "$", "env:", 1), dir: l.cwd, findings: l.findings}
	v := &Value{Key: name, Pos: pos, keyPos: pos, src: src, key: b.find(name), shape: scalar, text: text, written: from}
	if !v.key.list {
		l.checkScalar(v)
		return v
	}
	for _, part := range splitCommas(text) {
		item := *v
		item.text, item.children = part, nil
		v.children = append(v.children, &item)
	}
	v.shape = sequence
	return v
}

// fallBack fills an absent entry of v from a variable, if that is set. An empty
// one counts only for a list, where it means nobody.
func (l *loader) fallBack(v *Value, name, variable string) {
	text, set := l.vars.lookup(variable)
	if entry := v.Get(name); set && !entry.Present() && (text != "" || entry.key.list) {
		v.set(l.outside(v.block, name, text, layerEnv, "$"+variable))
	}
}
