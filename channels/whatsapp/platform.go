package whatsapp

import (
	"strings"

	"go.uber.org/zap"

	"gateway/channels"
	"gateway/config"
)

// Platform describes WhatsApp.
var Platform = channels.Platform{
	Platform: config.Platform{
		Name: "whatsapp", Title: "WhatsApp", TokenVariable: "WHATSAPP_ACCESS_TOKEN",
		Keys: []config.PlatformKey{
			{Name: "phone_number_id", Kind: config.WordKey, Variable: "WHATSAPP_PHONE_NUMBER_ID", Doc: "The id of the business number."},
			{Name: "verify_token", Kind: config.SecretKey, Variable: "WHATSAPP_VERIFY_TOKEN", Doc: "Answers the webhook's handshake."},
			{Name: "app_secret", Kind: config.SecretKey, Variable: "WHATSAPP_APP_SECRET", Doc: "Checks the webhook's signatures."},
			{Name: "webhook_host", Kind: config.HostKey, Default: "127.0.0.1", Doc: "Address of the webhook listener."},
			{Name: "webhook_port", Kind: config.PortKey, Default: "8080", Doc: "Its port."},
			{Name: "webhook_path", Kind: config.WordKey, Default: "/webhook", Doc: "Its path."},
		},
		Check: checkKeys, HostKey: "webhook_host", PortKey: "webhook_port",
		Prefix: "/", ProvesSender: true, SpellUser: bareNumber, SpellChat: bareNumber,
	},
	New: func(c config.Connection, log *zap.Logger) channels.Adapter { return New(c, log) },
}

func checkKeys(channel *config.Value) {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/_-.~"
	if path := channel.Get("webhook_path"); strings.Trim(path.Text(), plain) != "" {
		path.Errorf("webhook_path must be a plain path such as /webhook")
	}
}

// bareNumber turns +1 (555) 010-0000 into the digits that WhatsApp reports.
func bareNumber(id string) string {
	if !strings.HasPrefix(id, "+") || strings.Trim(id, "0123456789+-() .") != "" {
		return id
	}
	return strings.NewReplacer("+", "", "-", "", "(", "", ")", "", " ", "", ".", "").Replace(id)
}

func (a *Adapter) path() string { return "/" + strings.TrimPrefix(a.conn.Text("webhook_path"), "/") }
