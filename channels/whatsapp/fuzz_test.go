package whatsapp

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"unicode/utf8"

	"go.uber.org/zap"

	"gateway/channels"
	"gateway/config"
	"gateway/test/channeltest"
	"gateway/test/sim"
	"gateway/test/sim/whatsappsim"
)

type heard struct {
	channels.Receiver
	messages []channels.Message
}

func (h *heard) Receive(_ context.Context, messages ...channels.Message) error {
	h.messages = append(h.messages, messages...)
	return nil
}

func FuzzWebhook(f *testing.F) {
	f.Add(whatsappsim.Envelope(hello))
	f.Add(whatsappsim.Envelope(`"contacts":[{"user_id":"US.1","profile":{"name":"One"}}],"messages":[{"id":"a","from_user_id":"US.1",
		"timestamp":"4000000000","group_id":"g","type":"image","image":{"id":"9","mime_type":"image/png","caption":"/run x"},"context":{"forwarded":true}}]`))
	f.Add(whatsappsim.Envelope(`"statuses":[{"recipient_id":"2","errors":[{"code":131047,"error_data":{"details":"x"}}]}]`))
	conn := config.Connection{Own: sim.Own("phone_number_id", whatsappsim.NumberID, "app_secret", whatsappsim.AppSecret, "webhook_path", "/")}
	f.Fuzz(func(t *testing.T, body []byte) {
		post := func(signature string) (int, []channels.Message) {
			r, w, to := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body)), httptest.NewRecorder(), &heard{}
			r.Header.Set("X-Hub-Signature-256", signature)
			(&webhook{&Adapter{conn: conn, log: zap.NewNop()}, to, zap.NewNop(), make(chan struct{}, 1)}).ServeHTTP(w, r)
			return w.Code, to.messages
		}
		if status, messages := post(whatsappsim.Sign(append([]byte(" "), body...))); status != http.StatusUnauthorized || messages != nil {
			t.Errorf("another body's signature gave %d and %+v", status, messages)
		}
		status, messages := post(whatsappsim.Sign(body))
		if status != http.StatusOK && (status != http.StatusBadRequest || messages != nil) {
			t.Errorf("got %d and %+v", status, messages)
		}
		for _, m := range messages {
			if m.Key == "" || m.Sender.ID == "" || m.Kind == channels.DM && m.Chat != m.Sender.ID || !utf8.ValidString(m.Text+channeltest.Quoted(m)) {
				t.Errorf("got %+v", m)
			}
		}
	})
}
