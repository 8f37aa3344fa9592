package config

import (
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// checkBlock checks a mapping against the keys of b. It leaves only known keys, under
// their first names, with variables expanded and lists as lists. What it
// refuses it drops, so that later steps can read on.
func (l *loader) checkBlock(v *Value, b *block) {
	if v.shape == scalar && b.shorthand != "" {
		inner := *v
		inner.Key = b.shorthand
		v.shape, v.children = mapping, []*Value{&inner}
	}
	wrongShape := v.shape == scalar || v.shape == sequence
	entries := v.Entries()
	v.shape, v.block, v.children = mapping, b, nil
	for _, child := range entries {
		k := b.find(child.Key)
		switch {
		case k == nil:
			checkUnknown(child, b)
		case child.shape == null && k.kind >= kindBlock: // a heading with nothing under it
		case child.shape == null && slices.Contains(strings.Fields(b.mayBeBlank), k.name):
		case k.trusted && !isEmptyList(child, k) && !l.trusts(child, k.name):
		default:
			l.check(child, k)
			v.keep(child, k)
		}
	}
	for _, k := range b.keys {
		if k.required && !wrongShape && !v.Get(k.name).Present() {
			v.Errorf("%s needs the key %s", v.name(), k.name)
		}
	}
}

// isEmptyList reports whether v lists nothing, which even an untrusted file may do.
func isEmptyList(v *Value, k *key) bool {
	return k.list && (v.shape == null || v.shape == sequence && len(v.children) == 0)
}

// keep adds child under the first name of its key, which wins over an alias.
func (v *Value) keep(child *Value, k *key) {
	written := child.Key
	child.Key = k.name
	other := v.Get(k.name)
	switch {
	case !other.Present():
	case child.blank:
		return
	case other.blank:
		written = k.name
	case other.shape == scalar && other.text == child.text:
	case k.kind == kindHost:
		child.Errorf("%s and %s name different addresses; keep one", k.name, k.aliases[0])
	default:
		child.Warnf("%s and %s are the same setting, and %[1]s wins; keep one", k.name, k.aliases[0])
	}
	if !other.Present() || written == k.name {
		v.set(child)
	}
}

// set adds or replaces an entry.
func (v *Value) set(child *Value) {
	if i := slices.IndexFunc(v.children, func(c *Value) bool { return c.Key == child.Key }); i >= 0 {
		v.children[i] = child
		return
	}
	v.shape, v.children = mapping, append(v.children, child)
}

// trusts reports whether the source of v may set what, and complains if not.
func (l *loader) trusts(v *Value, what string) bool {
	if v.src.found {
		l.findings.Errorf(v.keyPos, "%s is refused in a file that was only found in this folder or above; %s", what, v.src.howToTrust())
	}
	return !v.src.found
}

func (l *loader) check(v *Value, k *key) {
	v.key, v.blank = k, v.shape == null
	switch {
	case k.list:
		l.checkList(v, k)
	case k.canBeOff && v.shape == scalar:
		l.expand(v)
		if v.off = slices.Contains(falseWords, v.word()); !v.off && !slices.Contains(trueWords, v.word()) {
			v.want("off, or a mapping")
		}
		v.shape, v.block = mapping, k.of
	case k.kind == kindBlock:
		l.checkBlock(v, k.of)
	case k.kind > kindBlock:
		l.checkByName(v, k)
	default:
		l.expand(v)
		l.checkScalar(v)
	}
}

func (l *loader) checkByName(v *Value, k *key) {
	v.children = v.Entries()
	v.shape = mapping
	v.limit()
	switch k.name {
	case "channels":
		v.children = slices.DeleteFunc(v.children, l.lacksPlatform)
	case "commands":
		v.children = slices.DeleteFunc(v.children, isCommandSwitch)
	}
	for _, child := range v.children {
		child.key = k
		if strings.TrimSpace(child.Key) == "" {
			child.Errorf("a name under %s is empty", k.name)
		}
		switch k.kind {
		case kindNamed:
			l.checkBlock(child, k.of)
		case kindSchemas:
			if child.shape == scalar {
				l.expand(child)
			}
		default:
			l.expand(child)
		}
	}
}

func (l *loader) checkList(v *Value, k *key) {
	whole := v.shape != sequence
	items := v.children
	switch {
	case v.shape == null:
	case v.shape == mapping && !isReference(v):
		v.is(sequence)
		items = nil
	case whole:
		item := *v
		items = []*Value{&item}
	}
	v.shape, v.children = sequence, nil
	for _, item := range items {
		item.key = k
		if k.kind != kindBlock {
			l.expand(item)
		}
		// Names never hold commas, so one variable in a list may stand for several.
		split := whole && k.kind != kindScript && k.name != "command" || k.kind == kindWord
		for _, part := range parts(item, split) {
			if k.kind == kindBlock {
				l.checkBlock(part, k.of)
			} else if l.checkScalar(part); part.text == "" && (whole || k.kind != kindText) {
				continue
			}
			v.children = append(v.children, part)
		}
	}
	if k.kind != kindWord {
		v.limit()
	}
	v.single = whole
}

// maxEntries bounds lists and mappings, since each channel gets a copy of some.
// Lists of names and ids have no bound but the file's size.
const maxEntries = 1000

func (v *Value) limit() {
	if len(v.children) > maxEntries {
		v.Errorf("%s has %d entries, and may have %d", v.name(), len(v.children), maxEntries)
		v.children = v.children[:maxEntries]
	}
}

// parts splits a comma string into values of their own.
func parts(v *Value, split bool) []*Value {
	if !split || v.shape != scalar || !strings.Contains(v.text, ",") {
		return []*Value{v}
	}
	var values []*Value
	for text := range strings.SplitSeq(v.text, ",") {
		part := *v
		part.text = strings.TrimSpace(text)
		if v.text == v.written {
			part.written = part.text
		}
		values = append(values, &part)
	}
	return values
}

func (l *loader) checkScalar(v *Value) {
	k := v.key
	if k.kind != kindText && k.kind != kindScript {
		v.text = strings.TrimSpace(v.text)
	}
	switch {
	case v.shape > scalar:
		v.is(scalar)
		v.setText(k.def)
		v.shape = absent
		return
	case v.unset != "" && (k.kind == kindPath || k.kind == kindRule || k.name == "mount_paths"):
		v.Errorf("%s would mean something else without $%s; set it, or give a default with ${%[2]s:-…}", k.name, v.unset)
		v.text = ""
		return
	case strings.TrimSpace(v.text) == "" && (k.filled || k.required || k.kind == kindPath && !k.list):
		what := k.name
		if k.list {
			what = "an entry of " + what
		}
		v.Errorf("%s cannot be empty; give it a value or remove it", what)
		return
	case k.mustBeExact() && startsWithCurlyQuote(v.written):
		v.Errorf("%s has a curly quote, which would become a part of its value; type a straight one", k.name)
	}
	switch k.kind {
	case kindSecret:
		l.addSecret(v.text, "the value of "+k.name, v.Pos)
	case kindHost:
		checkHost(v)
	case kindURL, kindHTTPS:
		l.checkURL(v, k.kind == kindHTTPS)
	case kindBool:
		v.Bool()
	case kindInt:
		v.number()
	case kindFloat:
		v.Float(k.min, k.max)
	case kindDuration:
		v.duration()
	case kindEnum:
		v.choice()
	}
}

// mustBeExact reports whether a key holds an id, a path or the like, and not words for people to read.
func (k *key) mustBeExact() bool {
	label := k.name == "name" || k.name == "description"
	return !label && slices.Contains([]kind{kindWord, kindSecret, kindPath, kindHost}, k.kind)
}

// startsWithCurlyQuote spots a value whose quotes an editor or a web page has made curly.
func startsWithCurlyQuote(text string) bool {
	return strings.IndexAny(text, "“”„‘’") == 0
}

func checkHost(v *Value) {
	v.text = strings.TrimSuffix(strings.TrimPrefix(v.text, "["), "]")
	if _, err := netip.ParseAddr(v.text); err != nil && strings.ContainsAny(v.text, ":/@* \t\n") {
		v.want("a host name or an IP address, with no scheme or port")
	}
}

// checkURL never quotes the value, which may hold a password.
func (l *loader) checkURL(v *Value, secure bool) {
	if v.text == "" {
		return
	}
	u, err := url.Parse(v.text)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		v.Errorf("%s must be a URL that starts with https:// or http://", v.name())
		return
	case secure && u.Scheme != "https" && !isLoopback(u.Hostname()):
		v.Errorf("%s must start with https://; plain HTTP is for loopback only", v.name())
	}
	l.addURL(u, v.name(), v.Pos)
}

func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
