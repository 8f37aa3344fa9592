package whatsapp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"gateway/channels"
)

const maxResponse = 1 << 20

// The error codes that we tell apart.
const (
	codeExpiredToken  = 190
	codeUndeliverable = 131026
	codeNotListed     = 131030
	codeWindowClosed  = 131047
	codePairRate      = 131056
)

// refusal is an error from the Graph API, in a response or in a delivery report.
type refusal struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	Title   string `json:"title"` // of a delivery report, which may have no message
	Data    struct {
		Details string `json:"details"`
	} `json:"error_data"`
}

func (r *refusal) Error() string {
	text := fmt.Sprintf("%s (%d)", cmp.Or(r.Message, r.Title), r.Code)
	if advice := r.advice(); advice != "" {
		return text + "; " + advice
	}
	return strings.TrimSuffix(text+": "+r.Data.Details, ": ")
}

func (r *refusal) advice() string {
	switch r.Code {
	case codeExpiredToken:
		return "set the channel's token to a system user's access token, which need not expire"
	case codeWindowClosed:
		return "WhatsApp's 24-hour window is closed: this person must write to the bot before it can write to them"
	case codeUndeliverable:
		return "check that the number is on WhatsApp and has not blocked the business"
	case codeNotListed:
		return "a test number can write only to the recipients listed in the Meta app"
	}
	return ""
}

// isTemporary reports whether the cause is a rate limit or Meta's own trouble.
// These come with status 400 too, so only the code tells.
func (r *refusal) isTemporary() bool {
	switch r.Code {
	case 1, 2, 4, 80007, 130429, 131000, 131016, codePairRate, 131057, 133004:
		return true
	}
	return false
}

// redact takes the token out: Meta quotes one that it cannot parse.
func (a *Adapter) redact(r *refusal) *refusal {
	r.Message, r.Data.Details = a.conn.Token.MaskIn(r.Message), a.conn.Token.MaskIn(r.Data.Details)
	return r
}

func (a *Adapter) authorization() http.Header {
	return http.Header{"Authorization": {"Bearer " + a.conn.Token.Reveal()}}
}

func (a *Adapter) get(ctx context.Context, path string, result any) error {
	ctx, cancel := context.WithTimeout(ctx, channels.CallTimeout)
	defer cancel()
	return a.request(ctx, http.MethodGet, path, nil, result)
}

// postMessage sends a message, or a receipt for one.
func (a *Adapter) postMessage(ctx context.Context, message, result any) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, channels.CallTimeout)
	defer cancel()
	return a.request(ctx, http.MethodPost, a.number+"/messages", bytes.NewReader(body), result)
}

// request sends JSON, unless body is nil.
func (a *Adapter) request(ctx context.Context, method, path string, body io.Reader, result any) error {
	req, err := a.newRequest(ctx, method, path, body)
	if err != nil {
		return err
	}
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	return a.do(req, result)
}

func (a *Adapter) newRequest(ctx context.Context, method, path string, body io.Reader) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, method, a.api+path, body)
	if err != nil {
		return nil, channels.WithoutURL(err)
	}
	req.Header = a.authorization()
	return req, nil
}

func (a *Adapter) do(req *http.Request, result any) error {
	resp, err := a.client.Do(req)
	if err != nil {
		return channels.WithoutURL(err)
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxResponse))
	switch {
	case err != nil:
		return err
	case resp.StatusCode != http.StatusOK:
		return a.classify(resp, data)
	}
	if err := json.Unmarshal(data, result); err != nil {
		return fmt.Errorf("the answer is not from the Graph API: %w", err)
	}
	return nil
}

func (a *Adapter) classify(resp *http.Response, body []byte) error {
	var answer struct{ Error *refusal }
	if json.Unmarshal(body, &answer) != nil || answer.Error == nil {
		return channels.ProxyError(resp.StatusCode, resp.Header)
	}
	failure := channels.StatusError(a.redact(answer.Error), resp.StatusCode, resp.Header)
	failure.Final = failure.Final && !answer.Error.isTemporary()
	failure.Unauthorized = failure.Unauthorized || answer.Error.Code == codeExpiredToken // its status may be 400
	if answer.Error.Code == codePairRate {
		failure.RetryAfter = max(failure.RetryAfter, 6*time.Second)
	}
	return failure
}
