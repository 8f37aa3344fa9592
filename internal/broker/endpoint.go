package broker

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"gateway/channels"
	"gateway/config/secret"
)

const maxAnswer = 1 << 20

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
