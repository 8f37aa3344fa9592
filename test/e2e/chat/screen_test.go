package chat_test

import (
	"strings"
	"testing"

	"gateway/test/rig"
)

func TestColoursAndRedrawnLinesReachNeitherChatNorModel(t *testing.T) {
	r := start(t, "telegram", rig.Config{Channel: solo})
	const command = `printf '10%%\r99%% \033[1;31mFAILED\033[0m.\n'`
	for _, ask := range []string{"/run ", "run "} {
		reply := r.Await(r.Tell(owner, ask+command), "99% FAILED.")
		if strings.Contains(reply.Text, "10%") {
			t.Errorf("%q gave %q", ask, reply.Text)
		}
	}
}
