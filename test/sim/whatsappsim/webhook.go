package whatsappsim

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"gateway/channels"
)

const (
	maxBatch   = 100
	retryEvery = 10 * time.Millisecond // Meta takes far longer
)

type incoming struct {
	ID       string  `json:"id"`
	Time     string  `json:"timestamp"`
	Phone    string  `json:"from,omitempty"`
	UserID   string  `json:"from_user_id"`
	Group    string  `json:"group_id,omitempty"`
	Context  *quoted `json:"context,omitempty"`
	Type     string  `json:"type"`
	Text     *text   `json:"text,omitempty"`
	Document *media  `json:"document,omitempty"`
	Location *place  `json:"location,omitempty"`
}

type quoted struct {
	ID        string `json:"id,omitempty"`
	From      string `json:"from,omitempty"`
	Forwarded bool   `json:"forwarded,omitempty"`
}

type place struct {
	Latitude  float64 `json:"latitude"`
	Longitude float64 `json:"longitude"`
}

type text struct {
	Body string `json:"body"`
}

type media struct {
	ID      string `json:"id"`
	Name    string `json:"filename,omitempty"`
	MIME    string `json:"mime_type,omitempty"`
	Caption string `json:"caption,omitempty"`
}

// Envelope returns the body of a webhook call. Fields is JSON, such as `"messages":[…]`.
func Envelope(fields string) []byte {
	return fmt.Appendf(nil, `{"object":"whatsapp_business_account","entry":[{"id":"1","changes":[{"field":"messages","value":`+
		`{"messaging_product":"whatsapp","metadata":{"display_phone_number":%q,"phone_number_id":%q},%s}}]}]}`, Number, NumberID, fields)
}

// Sign returns the X-Hub-Signature-256 header for body.
func Sign(body []byte) string {
	mac := hmac.New(sha256.New, []byte(AppSecret))
	mac.Write(body)
	return "sha256=" + hex.EncodeToString(mac.Sum(nil))
}

// callWebhook verifies each bot that starts, and delivers messages in order, until ctx ends.
func (s *Server) callWebhook(ctx context.Context) {
	client := channels.NewHTTPClient(channels.CallTimeout)
	defer client.CloseIdleConnections()
	for {
		var greeted bool
		var batch []incoming
		if s.Until(ctx, func() bool {
			for _, id := range s.waiting[:min(len(s.waiting), maxBatch)] {
				batch = append(batch, s.said[id])
			}
			greeted = s.greeted
			return greeted || batch != nil
		}) != nil {
			return
		}
		if !s.Down() && (greeted && s.verify(ctx, client) || !greeted && s.deliver(ctx, client, batch)) {
			continue
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(retryEvery):
		}
	}
}

func (s *Server) verify(ctx context.Context, client *http.Client) bool {
	challenge := s.newID("")
	body, err := channels.Fetch(ctx, client, s.WebhookURL()+"?hub.mode=subscribe&hub.verify_token="+VerifyToken+"&hub.challenge="+challenge, nil)
	if err != nil {
		return false
	}
	defer body.Close()
	if echo, err := io.ReadAll(body); err != nil || string(echo) != challenge {
		return false
	}
	s.Update(func() { s.greeted = false })
	s.RecordConnection()
	return true
}

func (s *Server) deliver(ctx context.Context, client *http.Client, batch []incoming) bool {
	var contacts []json.RawMessage
	for _, m := range batch {
		contacts = append(contacts, fmt.Appendf(nil, `{"wa_id":%q,"user_id":%q,"profile":{"name":%q}}`, m.Phone, m.UserID, "User "+cmp.Or(m.Phone, m.UserID)))
	}
	people, _ := json.Marshal(contacts) // strings always encode
	messages, _ := json.Marshal(batch)
	body := Envelope(fmt.Sprintf(`"contacts":%s,"messages":%s`, people, messages))

	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.WebhookURL(), bytes.NewReader(body))
	if err != nil {
		return false
	}
	req.Header = http.Header{"Content-Type": {"application/json"}, "X-Hub-Signature-256": {Sign(body)}}
	resp, err := client.Do(req)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return false
	}
	s.Update(func() { s.waiting = s.waiting[len(batch):] })
	for _, m := range batch {
		s.SetAcked(m.ID, true)
	}
	return true
}
