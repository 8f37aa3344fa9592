package config

import "slices"

// overlay returns what results when the checked value above overrides below.
// Mappings merge by key, with the keys of above first. Neither is changed.
func overlay(below, above *Value) *Value {
	switch {
	case !above.Present():
		return below
	case !below.Present():
		return above
	case above.key != nil && above.key.adds:
		both := *above
		both.children = slices.Concat(below.children, above.children)
		return &both
	case above.shape != mapping || below.shape != mapping:
		return above
	case above.block != nil && above.block.whole:
		return above
	}
	inherited := make(map[string]*Value, len(below.children))
	for _, child := range below.children {
		inherited[child.Key] = child
	}
	if above.block == &agentBlock {
		withholdCredentials(inherited, below, above)
	}
	merged := *above
	merged.children = make([]*Value, 0, len(above.children)+len(below.children))
	for _, child := range above.children {
		if old := inherited[child.Key]; old != nil && (above.key == nil || above.key.kind != kindSchemas) {
			child = overlay(old, child)
		}
		delete(inherited, child.Key)
		merged.children = append(merged.children, child)
	}
	for _, child := range below.children {
		if inherited[child.Key] != nil {
			merged.children = append(merged.children, child)
		}
	}
	return &merged
}

// withholdCredentials stops an agent from inheriting an endpoint or a key that was
// written for another provider, or a key that was written for another endpoint.
func withholdCredentials(inherited map[string]*Value, below, above *Value) {
	if model := above.Get("model"); model.Present() && ParseModel(model.text).Provider != ParseModel(below.Get("model").text).Provider {
		delete(inherited, "base_url")
		delete(inherited, "api")
		delete(inherited, "api_key")
	}
	if was, is := below.Get("base_url"), above.Get("base_url"); was.Present() && is.Present() && was.text != is.text {
		delete(inherited, "api_key")
	}
}

// clone returns a mapping that can be added to without changing v.
func (v *Value) clone() *Value {
	c := *v
	c.children = slices.Clone(v.children)
	return &c
}

// maxInherited bounds the copies of shared settings, in the units of [Value.weight].
const maxInherited = 500_000

// weight is what a copy of v costs: one for each node, and one more for each 256 bytes.
func (v *Value) weight() int {
	weight := 1 + len(v.text)/256
	for _, child := range v.children {
		weight += child.weight()
	}
	return weight
}

// limitInheritance refuses a config that would use too much memory, since each entry of named gets a copy of the shared values.
func limitInheritance(named *Value, shared ...*Value) {
	weight := 0
	for _, v := range shared {
		weight += v.weight()
	}
	if n := len(named.children); n > 1 && n*weight > maxInherited {
		named.Errorf("%d %s each inherit too much from the top level; move the long lists and texts to those that need them", n, named.Key)
		named.children = named.children[:1]
	}
}
