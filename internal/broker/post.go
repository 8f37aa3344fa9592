package broker

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"gateway/approval"
	"gateway/channels"
	"gateway/config/secret"
)

const maxAnswer = 1 << 20

// Announcement describes a request to another system.
type Announcement struct {
	RequestID string          `json:"request_id"`
	ToolName  string          `json:"tool_name"`
	Arguments json.RawMessage `json:"arguments"`
	AgentName string          `json:"agent_name"`
	RiskLevel string          `json:"risk_level"`
	SessionID string          `json:"session_id"`
	Context   Circumstances   `json:"context"`
}

// Circumstances are what a card shows beside the command.
type Circumstances struct {
	Channel     string    `json:"channel"`
	Requester   string    `json:"requester"`
	Where       string    `json:"where"`
	Question    string    `json:"question,omitempty"`
	Reason      string    `json:"reason,omitempty"` // the model's words
	Command     string    `json:"command"`
	Host        string    `json:"host,omitempty"`
	Servers     []string  `json:"servers,omitempty"`
	Folder      string    `json:"folder,omitempty"`
	Confinement string    `json:"confinement,omitempty"`
	Hosts       []string  `json:"hosts,omitempty"` // approved with the command
	Deadline    time.Time `json:"deadline"`
}

// Announce describes r.
func Announce(r *approval.Request) Announcement {
	o := r.Source
	return Announcement{
		RequestID: r.ID, ToolName: r.Action.Tool, Arguments: json.RawMessage(r.Action.Arguments),
		AgentName: o.Agent, RiskLevel: r.Action.Risk, SessionID: o.Channel + ":" + o.Chat + ":" + o.Thread,
		Context: Circumstances{
			Channel: o.Channel, Requester: o.From.String(), Where: o.Where(), Command: r.Subject(),
			Question: o.Question, Reason: r.Action.Reason, Host: r.Target.Host, Servers: r.Target.Servers,
			Folder: r.Target.Dir, Confinement: r.Target.Confinement, Hosts: r.Target.Hosts, Deadline: r.Deadline,
		},
	}
}

// call is one HTTP request to an operator's endpoint.
type call struct {
	method, url string
	id          string // the same when a message is sent again
	body        []byte
	secret      secret.Value
	timeout     time.Duration
}

// do returns the body of a 2xx answer. A redirect is a failure.
func (c call) do(ctx context.Context) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, c.method, c.url, bytes.NewReader(c.body))
	if err != nil {
		return nil, channels.WithoutURL(err)
	}
	req.Header.Set("Content-Type", "application/json")
	if err := c.sign(req.Header); err != nil {
		return nil, err
	}
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	if err != nil {
		return nil, channels.WithoutURL(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return nil, fmt.Errorf("it answered with status %d", resp.StatusCode)
	}
	return io.ReadAll(io.LimitReader(resp.Body, maxAnswer))
}

func (c call) sign(h http.Header) error {
	if c.secret.Empty() {
		return nil
	}
	signer, err := Signer(c.secret)
	if err != nil {
		return err
	}
	now := time.Now()
	signature, err := signer.Sign(c.id, now, c.body)
	h.Set(standardwebhooks.HeaderWebhookID, c.id)
	h.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	h.Set(standardwebhooks.HeaderWebhookSignature, signature)
	return err
}

// Signer reads a signing secret: base64 behind whsec_, or else the key itself.
func Signer(key secret.Value) (*standardwebhooks.Webhook, error) {
	if strings.HasPrefix(key.Reveal(), "whsec_") {
		return standardwebhooks.NewWebhook(key.Reveal())
	}
	return standardwebhooks.NewWebhookRaw([]byte(key.Reveal()))
}
