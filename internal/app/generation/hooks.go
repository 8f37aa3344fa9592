package generation

import (
	"strings"

	"gateway/approval"
	"gateway/config"
)

// HookPerson returns the person that a hook asks as.
func HookPerson(path string) approval.Person {
	return approval.Person{Via: approval.ViaHook, ID: config.HookPrefix + path, Name: "Hook " + path}
}

// hook returns the hook that asks as the given person on a channel, or nil.
func (g *Generation) hook(ch *config.Channel, who approval.Person) *config.Hook {
	if who.Via != approval.ViaHook {
		return nil
	}
	if h := g.Config.Hook(strings.TrimPrefix(who.ID, config.HookPrefix)); h != nil && h.Channel == ch.Name {
		return h
	}
	return nil
}
