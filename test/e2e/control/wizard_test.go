package control_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gateway/test/rig"
	"gateway/test/sim/telegramsim"
)

// The way of someone who comes from PraisonAI: one bot at the top level, and its token in that program's file.
func TestRecipeSingleBot(t *testing.T) {
	t.Parallel()
	d := daemon{rig.New(t, telegramsim.New())}
	theirs := filepath.Join(d.Home, ".praisonai")
	d.Must(os.Mkdir(theirs, 0o700))
	d.Must(os.WriteFile(filepath.Join(theirs, ".env"), []byte("TELEGRAM_BOT_TOKEN="+telegramsim.Token+"\n"), 0o600))
	bot := slices.DeleteFunc(d.Chat.Settings(), func(line string) bool { return strings.HasPrefix(line, "token") })
	d.Must(d.WriteConfig(strings.Join(bot, "\n") + `
token: ${TELEGRAM_BOT_TOKEN}
allow_shell: true
ack_emoji: "⏳"
gateway: {port: 0}
agent: {name: Helper, llm: gpt-4o-mini, base_url: "` + d.Model.URL() + `"}
`))
	d.Launch()
	d.AwaitLog("channel is connected", `"channel":"telegram"`)
	d.pair(owner, "--owner")
	d.Await(d.Tell(owner, "run echo ran >> log"), "result:")
	d.wantFile("log", "ran\n")
}
