package config

import (
	"maps"
	"os"
	"strings"
)

// Getenv returns the variable GATEWAY_name, or PRAISONAI_name where that is unset.
func (c *Config) Getenv(name string) string { return c.vars().get(c.vars().ours(name)) }

// LookupEnv returns a variable of the process, or else of gateway.env as it was when c was loaded.
func (c *Config) LookupEnv(name string) (string, bool) { return c.vars().lookup(name) }

// Environ returns, by name, every variable that [Config.LookupEnv] finds.
func (c *Config) Environ() map[string]string {
	all := map[string]string{}
	maps.Copy(all, c.vars())
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		all[name] = os.Getenv(name)
	}
	return all
}

func (c *Config) vars() variables {
	if c.variables == nil {
		return nil
	}
	return c.variables()
}

// variables are those of gateway.env, which stand in for ones that the process
// lacks. They never become the process's own, so a Load changes nothing that is live.
type variables map[string]string

func (vs variables) lookup(name string) (string, bool) {
	if value, ok := os.LookupEnv(name); ok {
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

// supply fills an absent entry of v with a text that comes from no file, unless that is empty.
func (l *loader) supply(v *Value, name, text, layer, from string) {
	if text != "" && !v.Get(name).Present() {
		v.set(l.outside(v.block, name, text, layer, from))
	}
}

// fallBack fills an absent entry of v from a variable, if that is set. An empty
// one counts only for a list, where it means nobody.
func (l *loader) fallBack(v *Value, name, variable string) {
	text, set := l.vars.lookup(variable)
	if entry := v.Get(name); set && !entry.Present() && (text != "" || entry.key.list) {
		v.set(l.outside(v.block, name, text, layerEnv, "$"+variable))
	}
}
