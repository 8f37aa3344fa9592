package replicas_test

import (
	"strings"
	"testing"

	"gateway/test/rig"
	"gateway/test/sim/pgtest"
	"gateway/test/sim/slacksim"
)

func TestTheOwnerHearsOnceOfAReloadThatFailsOnEveryReplica(t *testing.T) {
	t.Parallel()
	f := newFleet(t, slacksim.New(), 2, 1, database(pgtest.Database(t), "15s"))
	for _, r := range f.replicas {
		r.Configure(rig.Config{Channel: "alow_shell: true"})
	}
	for _, r := range f.replicas {
		r.AwaitLog("reload failed")
	}
	f.Await(0, "could not be reloaded", "alow_shell")
	f.Await(f.Tell(0, "after"), "echo: after")
	told := 0
	for _, post := range f.Chat.Posts() {
		told += strings.Count(post.Text, "could not be reloaded")
	}
	if told != 1 {
		t.Errorf("the owner was told %d times", told)
	}
}
