package inbox

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"gateway/approval"
	"gateway/channels"
	"gateway/config"
	"gateway/config/secret"
	"gateway/internal/store"
)

const loginPath = "/login?code="

// loginCode matches the end of a link whose code is from [rand.Text].
var loginCode = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(regexp.QuoteMeta(loginPath) + `[A-Z2-7]{26}`) })

// offersLogin reports whether a channel's platform can vouch for a person to the console.
func offersLogin(ch *config.Channel) bool {
	p := ch.Platform
	return p.ProvesSender && p.Name != config.Console && p.Name != config.Terminal
}

// loginLink answers /console with a link that logs the sender in as themselves.
func (o order) loginLink() (string, error) {
	ch, settings, listener := o.policy.Channel, o.policy.Config.Gateway, ""
	if o.inbox.ConsoleURL != nil {
		listener = o.inbox.ConsoleURL()
	}
	switch {
	case !ch.Platform.ProvesSender:
		return "I cannot log you in from here, since the sender of an email can be forged.", nil
	case !offersLogin(ch):
		return "You are the operator here. `gateway console` prints a login link for you.", nil
	case o.asker.Standing != approval.Admitted:
		return "The console is not open to guests. Whoever runs me can add you to `allowed_users`.", nil
	case !o.Source.Direct():
		return fmt.Sprintf("Send me `%sconsole` in a direct message. Anyone who saw the link here could log in as you.", o.prefix()), nil
	case listener == "":
		return "The console is turned off. Whoever runs me can turn it on with `gateway.control_plane`.", nil
	}
	code, now := rand.Text(), time.Now()
	holder := store.Holder{Channel: ch.Name, User: o.asker.ID, Name: channels.Cut(o.asker.Name, 100), Chat: o.Source.Chat}
	reply := fmt.Sprintf("This link logs you in to the console. It works once, within %s. Do not pass it on.\n<%s%s>",
		approval.Duration(store.LinkLife), strings.TrimSuffix(cmp.Or(settings.PublicURL, listener), "/"), loginPath+code)
	if settings.PublicURL == "" {
		reply += "\nIf it does not open from your device, whoever runs me can set `gateway.public_url`."
	}
	return reply, o.tx.AddLogin(store.Digest(code), holder, now, now.Add(store.LinkLife))
}

// Mask returns text that came from chat without its secrets. Those include the code of a login link,
// which a reply to the link, or the history of its thread, would otherwise hand to the model.
func Mask(secrets *secret.Masker, text string) string {
	if strings.Contains(text, loginPath) {
		text = loginCode().ReplaceAllLiteralString(text, loginPath+"[secret]")
	}
	return secrets.Mask(text)
}
