package config

import (
	"encoding/json"
	"reflect"
	"strings"
	"time"

	"gateway/config/secret"
)

// decode sets the fields of the struct that into points at from a checked
// mapping, and from the defaults. Ids are spelt as the platform reports them.
func (l *loader) decode(v *Value, into any, platform Platform) {
	for i := range v.block.keys {
		switch k := &v.block.keys[i]; {
		case k.manual || k.platform != "":
		case k.group:
			l.decode(v.Get(k.name), into, platform)
		default:
			l.decodeValue(v.Get(k.name), reflect.ValueOf(into).Elem().FieldByIndex(k.field), platform)
		}
	}
}

func (l *loader) decodeValue(v *Value, field reflect.Value, platform Platform) {
	switch into := field.Addr().Interface().(type) {
	case *secret.Value:
		*into = v.secret()
	case *time.Duration:
		*into = v.duration()
	case *bool:
		*into = v.Bool()
	case *int:
		*into = v.number()
	case *float64:
		*into = v.Float(v.key.min, v.key.max)
	case *IDs:
		into.Set = v.Present()
		l.decodeValue(v, reflect.ValueOf(&into.List).Elem(), platform)
	case *Rule:
		*into = rule(v)
	case *Network:
		*into = network(v)
	case *Mount:
		*into = l.mount(v)
	case *map[string]string:
		*into = byName(v, (*Value).Text)
	case *map[string]secret.Value:
		*into = byName(v, (*Value).secret)
	case *map[string]json.RawMessage:
		*into = byName(v, toolSchema)
	default:
		l.decodeByKind(v, field, platform)
	}
}

func (l *loader) decodeByKind(v *Value, field reflect.Value, platform Platform) {
	switch field.Kind() {
	case reflect.String:
		field.SetString(l.text(v, platform))
	case reflect.Struct:
		l.decode(v, field.Addr().Interface(), platform)
	case reflect.Pointer:
		if v.Present() {
			field.Set(reflect.New(field.Type().Elem()))
			l.decodeValue(v, field.Elem(), platform)
		}
	case reflect.Slice: // an empty list stays nil
		items := v.Items()
		field.Grow(len(items))
		field.SetLen(len(items))
		for i, item := range items {
			l.decodeValue(item, field.Index(i), platform)
		}
	}
}

// text reads any kind that is kept as a string.
func (l *loader) text(v *Value, platform Platform) string {
	switch k := v.key; {
	case k.kind == kindEnum:
		return v.choice()
	case k.kind == kindPath:
		return l.path(v)
	case k.id == "person":
		return l.person(v, platform)
	case k.id == "chat":
		return spell(platform.SpellChat, v.Text())
	}
	return v.Text()
}

func (l *loader) person(v *Value, platform Platform) string {
	if v.text == "*" || strings.HasPrefix(v.text, "@") {
		v.Warnf("%s matches nobody, since people are named by id; a refused sender's id is in the log, and /whoami shows one's own", v.quoted())
	}
	for _, other := range l.opts.Platforms {
		prefix := other.GroupPrefix
		if v.key.list && prefix != "" && prefix != platform.GroupPrefix && platform.Name != "" && strings.HasPrefix(v.text, prefix) {
			v.Warnf("%s matches nobody on %s; %s is for %s", v.quoted(), platform.Name, prefix, other.Title)
		}
	}
	return spell(platform.SpellUser, v.text)
}

// byName reads each entry of a mapping. It returns nil if there is none.
func byName[T any](v *Value, read func(*Value) T) map[string]T {
	if len(v.Entries()) == 0 {
		return nil
	}
	values := make(map[string]T, len(v.children))
	for _, entry := range v.children {
		values[entry.Key] = read(entry)
	}
	return values
}
