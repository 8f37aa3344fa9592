package setup_test

import (
	"strings"
	"testing"

	"gateway/test/rig"
	"gateway/test/sim"
	"gateway/test/sim/telegramsim"
)

func TestQuestionsLeadToABotThatAnswersItsOwner(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, r *rig.Rig) {
		conn := r.Chat.Connection()
		r.Env = without(r.Env, "OPENAI_")
		term := openTerminal(r, "init", "--api-url", conn.APIURL)
		term.answer("Platform", strings.ToUpper(conn.Platform))
		term.answer("Bot token", " "+conn.Token.Reveal()+" ")
		if !conn.Own["app_token"].Empty() {
			term.answer("App-level token", conn.Text("app_token"))
		}
		term.answer("Model [", "")
		term.answer("Its address", r.Model.URL())
		term.answer("API key", rig.ModelKey)
		term.answer("Run look-only calls", "Yes")
		term.expect("  pair ")
		code := term.expect("\r\n")

		r.Tell(stranger, "pair AAAAAAAA")
		r.Say(sim.Message{From: r.Chat.User(stranger), In: r.Chat.Thread(r.Chat.Group(0)), Mention: true, Text: "pair " + code})
		r.Await(r.Tell(owner, "Pair "+strings.ToLower(code)), "You are this bot's owner")
		term.expect("gateway doctor")
		term.wantExit(0)

		wantContains(t, term.screen, map[string]string{
			"telegram": "@BotFather", "slack": `"socket_mode_enabled": true`, "discord": "https://discord.com/oauth2/authorize?client_id=",
		}[conn.Platform])
		wantNoSecrets(t, r, term.screen)
		wantContains(t, read(t, r.Config), `owner_user_id: "`+r.Chat.User(owner)+`"`, "auto_approve_readonly: true", "read: [/var/log]")
		doMainJob(r)
	})
}

func TestAWrongAnswerIsAskedAgainAndPairingCanWait(t *testing.T) {
	t.Parallel()
	r := rig.New(t, telegramsim.New())
	term := openTerminal(r, "init", "--api-url", r.Chat.Connection().APIURL)
	term.answer("Platform", "telgram")
	term.expect(`did you mean "telegram"?`)
	term.answer("Platform", "telegram")
	term.answer("Bot token", "1:mistyped-token")
	term.expect("fix: copy the token from @BotFather")
	term.answer("Bot token", telegramsim.Token)
	term.answer("Model [", "")
	term.answer("Its address", "")
	term.answer("Enter keeps $OPENAI_API_KEY", "")
	term.answer("Run look-only calls", "maybe")
	term.expect("answer y or n")
	term.answer("Run look-only calls", "")
	term.expect("  pair ")
	term.press("\x03")
	term.expect("gateway pair approve CODE --owner")
	term.wantExit(0)
	wantContains(t, read(t, r.Config), "auto_approve_readonly: false")
	wantContains(t, read(t, beside(r, "gateway.env")), "TELEGRAM_BOT_TOKEN="+telegramsim.Token+"\nOPENAI_API_KEY="+rig.ModelKey+"\n")
}

func TestInterruptingTheQuestionsWritesNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t, nil)
	before := snapshot(t, r.Dir)
	term := openTerminal(r, "init")
	term.answer("Platform", "telegram")
	term.answer("Bot token", "half\x03")
	term.expect("nothing was written")
	term.wantExit(1)
	wantUnchanged(t, r.Dir, before)
}
