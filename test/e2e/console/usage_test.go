package console_test

import (
	"testing"

	"gateway/test/rig"
)

func TestUsagePageShowsTodayAgainstTheBudget(t *testing.T) {
	r := start(t, rig.Config{Channel: team, Top: "agents: {ops: {budget: {daily_tokens: 2000000}}}"})
	r.Await(r.Tell(1, "hello"), "echo: hello")
	b := logIn(r)
	b.visit("/usage")
	b.see("#usage", "of its 2000000 tokens")
	b.see("#usage td", r.Chat.User(1))
	b.look("usage")
}
