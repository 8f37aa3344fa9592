package email

import (
	"net/mail"
	"strings"

	"go.uber.org/zap"

	"gateway/channels"
	"gateway/config"
)

// Platform describes email.
var Platform = channels.Platform{
	Platform: config.Platform{
		Name: "email", Title: "email", TokenVariable: "EMAIL_APP_PASSWORD",
		Keys: []config.PlatformKey{
			{Name: "email_address", Kind: config.WordKey, Variable: "EMAIL_ADDRESS", Doc: "The bot's address and login."},
			{Name: "imap_server", Kind: config.HostKey, Default: gmailIMAP, Doc: "Where mail is read."},
			{Name: "imap_port", Kind: config.PortKey, Default: "993", Doc: "Its port."},
			{Name: "smtp_server", Kind: config.HostKey, Default: "smtp.gmail.com", Doc: "Where mail is sent."},
			{Name: "smtp_port", Kind: config.PortKey, Default: "587", Doc: "Its port."},
			{Name: "authserv_id", Kind: config.WordKey, Doc: "The first word of your own server's " +
				"`Authentication-Results` header; `*.` stands for any subdomain. Not needed for Gmail, iCloud, Fastmail, Yahoo or AOL."},
		},
		Check: checkKeys, Prefix: "/", SpellUser: strings.ToLower,
	},
	New: func(c config.Connection, log *zap.Logger) channels.Adapter { return New(c, log) },
}

func checkKeys(channel *config.Value) {
	own := channel.Get("email_address")
	if parsed, err := mail.ParseAddress(own.Text()); own.Text() != "" && (err != nil || parsed.Address != own.Text()) {
		own.Errorf("email_address must be a plain address such as bot@example.com")
	}
	imap := channel.Get("imap_server")
	if _, known := findAuthserv(channel.Get("authserv_id").Text(), imap.Text()); !known {
		imap.Errorf("this server needs authserv_id, or senders could be forged; " +
			"copy the first word of the top Authentication-Results header of a mail that it delivered")
	}
}
