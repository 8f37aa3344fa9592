package config

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"gateway/config/secret"
)

// A key is declared by the tags of its field, and by nothing else:
//
//	Timeout time.Duration `key:"job_timeout" is:"positive" default:"2h" doc:"How long a job may run."`
//
// Checking, decoding, provenance and the schema follow from that, and
// `go generate ./config` writes its row in docs/configuration.md.
//
//	key      Its name, then any aliases. With "a.b" it is written under the empty struct that has the key "a".
//	default  As it would be written in a file.
//	range    The least and the most that a number may be.
//	values   All that it may be.
//	doc      Its meaning, with 'code' in single quotes.
//	is       One of [kinds], where the field's type does not say enough, and any of the words of [key.mark].
//
// A pointer stays nil while its key is absent, a slice is a list, and a struct
// is a mapping with the keys of its own fields. A field named _ declares a key
// that has no field of its own, and that the loader reads by name.

// declareKeys fills in every block. A process that loads no config does not pay for it.
var declareKeys = sync.OnceFunc(func() {
	rootBlock.declare(rootBlock.fields, nil)
	agentBlock.find("model").def = DefaultModel // a tag cannot name a constant
})

// kinds are the ones that a tag can name. Without one, a string is a word. A slice
// of structs that is "named" is written as a mapping by name, and is always manual.
var kinds = map[string]kind{
	"word": kindWord, "text": kindText, "script": kindScript, "path": kindPath, "host": kindHost,
	"url": kindURL, "https": kindHTTPS, "named": kindNamed,
}

// mark applies one word of an `is` tag.
func (k *key) mark(word string) {
	switch word {
	case "required":
		k.required = true
	case "filled": // it may be absent, but not empty
		k.filled = true
	case "positive": // a duration that may not be zero
		k.min = 1
	case "trusted": // a file that was merely found may not set it
		k.trusted = true
	case "adds": // a higher layer can only add to the list
		k.adds = true
	case "switchable": // the mapping may be written as `off`
		k.canBeOff = true
	case "person", "chat": // an id, which is spelt as the channel's platform does
		k.id = word
	case "manual": // the loader sets the field, and [loader.decode] does not
		k.manual = true
	default:
		kind, ok := kinds[word]
		if !ok {
			panic("config: the key " + k.name + " cannot be " + word)
		}
		k.kind, k.list = kind, k.list && kind != kindNamed
	}
}

// declare adds the keys of a struct, which is at the given index in the one that b is decoded into.
func (b *block) declare(fields reflect.Type, at []int) {
	b.keys = slices.Grow(b.keys, fields.NumField())
	for i := range fields.NumField() {
		field := fields.Field(i)
		switch {
		case field.Tag == `is:"inline"`:
			b.declare(field.Type, append(slices.Clip(at), i))
		case field.Tag.Get("key") != "":
			k, home := b.declareKey(field), b
			k.field = append(slices.Clip(at), i)
			if group, name, ok := strings.Cut(k.name, "."); ok {
				k.name, home = name, b.find(group).of
			}
			home.keys = append(home.keys, k)
		}
	}
}

func (b *block) declareKey(field reflect.StructField) key {
	names := strings.Fields(field.Tag.Get("key"))
	k := key{
		name: names[0], aliases: names[1:], def: field.Tag.Get("default"), doc: field.Tag.Get("doc"),
		values: strings.Fields(field.Tag.Get("values")),
	}
	t := field.Type
	if k.list = t.Kind() == reflect.Slice || t == reflect.TypeFor[IDs](); t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if k.kind = kindOf(t); len(k.values) > 0 {
		k.kind = kindEnum
	}
	if bounds := field.Tag.Get("range"); bounds != "" {
		if _, err := fmt.Sscan(bounds, &k.min, &k.max); err != nil {
			panic(err)
		}
	} else if k.kind == kindInt || k.kind == kindFloat {
		k.min, k.max = math.MinInt, math.MaxInt
	}
	for word := range strings.FieldsSeq(field.Tag.Get("is")) {
		k.mark(word)
	}
	k.group = t == reflect.TypeFor[struct{}]()
	k.manual = k.manual || k.kind == kindNamed || field.Name == "_" && !k.group
	if k.kind == kindBlock || k.kind == kindNamed {
		k.of = b.blockOf(k, t)
	}
	return k
}

func kindOf(t reflect.Type) kind {
	switch t {
	case reflect.TypeFor[secret.Value]():
		return kindSecret
	case reflect.TypeFor[time.Duration]():
		return kindDuration
	case reflect.TypeFor[Rule]():
		return kindRule
	case reflect.TypeFor[IDs](), reflect.TypeFor[Mount]():
		return kindWord
	case reflect.TypeFor[map[string]string]():
		return kindTexts
	case reflect.TypeFor[map[string]secret.Value]():
		return kindSecrets
	case reflect.TypeFor[map[string]json.RawMessage]():
		return kindSchemas
	}
	switch t.Kind() {
	case reflect.String:
		return kindWord
	case reflect.Bool:
		return kindBool
	case reflect.Int:
		return kindInt
	case reflect.Float64:
		return kindFloat
	case reflect.Struct:
		return kindBlock
	}
	panic("config: no key can be read into a " + t.String())
}

// blockOf returns the block under one of b's keys: one of [describedBlocks], or else a new one.
func (b *block) blockOf(k key, fields reflect.Type) *block {
	inner := &block{name: k.name}
	switch i := slices.IndexFunc(describedBlocks, func(d *block) bool { return d.fields == fields }); {
	case i >= 0:
		inner = describedBlocks[i]
	case k.group:
		inner.name, inner.mayBeBlank = b.name+"."+k.name, b.mayBeBlank
	case k.kind == kindNamed:
		inner.name += ".NAME"
	case k.list:
		inner.name += "[]"
	}
	if inner.keys == nil {
		inner.declare(fields, nil)
	}
	return inner
}

// meaning returns the key's doc as Markdown.
func (k *key) meaning() string {
	return regexp.MustCompile(`\B'(.+?)'\B`).ReplaceAllString(k.doc, "`$1`")
}
