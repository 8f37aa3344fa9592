package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gateway/config/secret"
)

// Setting is one effective value and where it came from.
type Setting struct {
	Key    string `json:"key"`
	Value  string `json:"value"`  // secrets are masked
	Layer  string `json:"layer"`  // default, managed, global, project, env-config, file, env or flag
	Source string `json:"source"` // an absolute path, env:NAME or a flag; empty for a default
	Line   int    `json:"line,omitempty"`
}

// Provenance lists the effective settings by key. A list whose entries come
// from several layers has a row for each.
func (c *Config) Provenance() []Setting {
	if c.settings == nil {
		return nil
	}
	masker, all := secret.NewMasker(c.Secrets...), c.settings()
	for i := range all {
		all[i].Value = masker.Mask(all[i].Value)
	}
	slices.SortStableFunc(all, func(a, b Setting) int { return cmp.Compare(a.Key, b.Key) })
	return all
}

func settings(name string, v *Value) []Setting {
	row := func(v *Value, text string) Setting {
		if v.key != nil && v.holdsSecret() && text != "" {
			text = secret.Masked
		}
		return Setting{Key: name, Value: text, Layer: v.src.layer, Source: v.src.origin, Line: v.Pos.Line}
	}
	var all []Setting
	switch {
	case v.off:
		return []Setting{row(v, "off")}
	case v.key != nil && v.key.kind == kindSchemas:
		return []Setting{row(v, string(v.JSON()))}
	case v.shape == mapping:
		for _, child := range v.children {
			all = append(all, settings(dotted(name, child.Key), child)...)
		}
		return append(all, defaults(name, v)...)
	case v.shape != sequence:
		return []Setting{row(v, v.text)}
	case len(v.children) == 0:
		return []Setting{row(v, "")}
	}
	for i, item := range v.children {
		switch {
		case item.shape == mapping:
			all = append(all, settings(fmt.Sprintf("%s[%d]", name, i), item)...)
		case i > 0 && item.src == v.children[i-1].src:
			all[len(all)-1].Value += ", " + item.text
		default:
			all = append(all, row(item, item.text))
		}
	}
	return all
}

// defaults lists the keys of a block that nothing sets.
func defaults(name string, v *Value) []Setting {
	if v.block == nil {
		return nil
	}
	// Under a channel, these blocks hold only what overrides the top level.
	if strings.HasPrefix(name, "channels.") && (v.Key == "sandbox" || v.Key == "permissions") && v.key.kind == kindBlock {
		return nil
	}
	var all []Setting
	for _, k := range v.block.keys {
		applies := k.platform == "" || strings.EqualFold(k.platform, v.Get("platform").Or(v.Key).text)
		if k.def != "" && applies && !v.Get(k.name).Present() {
			all = append(all, Setting{Key: dotted(name, k.name), Value: k.def, Layer: layerDefault})
		}
	}
	return all
}

func dotted(prefix, name string) string { return strings.TrimPrefix(prefix+"."+name, ".") }
