package config

import (
	"net/mail"
	"strings"
)

// A need is a key without which a platform cannot connect, and its usual variable.
type need struct {
	platform      Platform
	key, variable string
}

var needs = []need{
	{Slack, "token", "SLACK_BOT_TOKEN"},
	{Slack, "app_token", "SLACK_APP_TOKEN"},
	{Telegram, "token", "TELEGRAM_BOT_TOKEN"},
	{Discord, "token", "DISCORD_BOT_TOKEN"},
	{WhatsApp, "token", "WHATSAPP_ACCESS_TOKEN"},
	{WhatsApp, "phone_number_id", "WHATSAPP_PHONE_NUMBER_ID"},
	{WhatsApp, "verify_token", "WHATSAPP_VERIFY_TOKEN"},
	{WhatsApp, "app_secret", "WHATSAPP_APP_SECRET"},
	{Email, "token", "EMAIL_APP_PASSWORD"},
	{Email, "email_address", "EMAIL_ADDRESS"},
}

// complete fills in the platform's variables, and says why the channel cannot connect, if so.
func (c channelLoader) complete(v *Value, platform Platform) string {
	var missing []string
	for _, n := range needs {
		if n.platform != platform {
			continue
		}
		c.fallBack(v, n.key, n.variable)
		switch entry := v.Get(n.key); {
		case !entry.Present():
			missing = append(missing, n.key+" is missing (set it, or $"+n.variable+")")
		case entry.text == "" || entry.unset != "":
			missing = append(missing, whyEmpty(entry))
		}
	}
	if hidden := v.Get("approval_webhook_secret"); hidden.Present() && (hidden.text == "" || hidden.unset != "") {
		missing = append(missing, whyEmpty(hidden))
	}
	if api := v.Get("api_url"); api.unset != "" { // the token is not for the platform's own server
		missing = append(missing, whyEmpty(api))
	}
	reason := strings.Join(missing, ", ")
	if reason != "" {
		c.findings.Warnf(v.keyPos, "channel %s is disabled: %s", v.name(), reason)
	}
	return reason
}

func whyEmpty(v *Value) string {
	if v.unset != "" {
		return v.Key + " is empty (set $" + v.unset + ")"
	}
	return v.Key + " is empty (give it a value)"
}

func connection(v *Value, platform Platform) Connection {
	conn := Connection{Platform: platform, Token: v.Get("token").secret(), APIURL: strings.TrimRight(v.Get("api_url").Text(), "/")}
	switch platform {
	case Slack:
		conn.AppToken = v.Get("app_token").secret()
	case WhatsApp:
		conn.PhoneNumberID = v.Get("phone_number_id").Text()
		conn.VerifyToken, conn.AppSecret = v.Get("verify_token").secret(), v.Get("app_secret").secret()
		conn.WebhookHost, conn.WebhookPort = v.Get("webhook_host").Text(), v.Get("webhook_port").number()
		conn.WebhookPath = "/" + strings.TrimPrefix(v.Get("webhook_path").Text(), "/")
		if !onlyOf(conn.WebhookPath, lower+upper+digits+"/_-.~") {
			v.Get("webhook_path").want("a plain path such as /webhook")
		}
	case Email:
		conn.EmailAddress = v.Get("email_address").Text()
		if address, err := mail.ParseAddress(conn.EmailAddress); conn.EmailAddress != "" && (err != nil || address.Address != conn.EmailAddress) {
			v.Get("email_address").want("a plain address such as bot@example.com")
		}
		conn.IMAPServer, conn.IMAPPort = v.Get("imap_server").Text(), v.Get("imap_port").number()
		conn.SMTPServer, conn.SMTPPort = v.Get("smtp_server").Text(), v.Get("smtp_port").number()
		conn.AuthservID = v.Get("authserv_id").Or("mx.google.com").Text()
		if !v.Get("authserv_id").Present() && !strings.EqualFold(conn.IMAPServer, gmailIMAP) {
			v.Get("imap_server").Errorf("a server other than Gmail needs authserv_id, or senders could be forged; copy the first word of the top Authentication-Results header of a mail that it delivered")
		}
	}
	return conn
}
