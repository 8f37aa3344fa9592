package telegram

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	tgbotapi "github.com/go-telegram-bot-api/telegram-bot-api/v5"

	"gateway/channels"
	"gateway/channels/internal/fault"
	"gateway/config/secret"
)

// maxResponse is well above a hundred of the largest updates.
const maxResponse = 32 << 20

// refusal is the Bot API saying no.
type refusal struct {
	code        int
	description string
	movedTo     int64 // the chat's new id, once a group has become a supergroup
}

func (r *refusal) Error() string { return fmt.Sprintf("%s (%d)", r.description, r.code) }

func (r *refusal) remedy() string {
	switch {
	case r.movedTo != 0:
		return "the group has a new id; put " + decimal(r.movedTo) + " in the configuration"
	case r.code == http.StatusUnauthorized, r.code == http.StatusNotFound:
		return "copy the token from @BotFather"
	case r.code == http.StatusConflict && strings.Contains(r.description, "webhook"):
		return webhookRemedy
	case r.code == http.StatusConflict:
		return "stop the other program that uses this token, or give it a bot of its own"
	case r.code == http.StatusForbidden, strings.Contains(r.description, "chat not found"):
		return "check the id; a person must first send the bot /start, and a group must have it as a member"
	}
	return ""
}

const webhookRemedy = "remove the bot's webhook with the deleteWebhook method, or use another bot"

// refusedWith reports whether err is a refusal that says text.
func refusedWith(err error, text string) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && strings.Contains(r.description, text)
}

// exchange is the library's HTTP client for one call. It adds the context that
// the library lacks, and keeps the response that the library drops.
type exchange struct {
	ctx    context.Context
	client *http.Client
	status int
	header http.Header
}

func (e *exchange) Do(req *http.Request) (*http.Response, error) {
	resp, err := e.client.Do(req.WithContext(e.ctx))
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxResponse))
	if err != nil {
		return nil, err
	}
	e.status, e.header = resp.StatusCode, resp.Header
	return &http.Response{StatusCode: resp.StatusCode, Body: io.NopCloser(bytes.NewReader(body))}, nil
}

// call makes one request, and decodes its answer into result unless that is nil.
func (a *Adapter) call(ctx context.Context, method string, params tgbotapi.Params, result any) error {
	return a.request(ctx, channels.CallTimeout, method, params, nil, result)
}

func (a *Adapter) request(ctx context.Context, timeout time.Duration, method string, params tgbotapi.Params, files []tgbotapi.RequestFile, result any) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	e := &exchange{ctx: ctx, client: a.client}
	bot := tgbotapi.BotAPI{Token: url.PathEscape(a.token.Reveal()), Client: e} // its constructors call getMe
	bot.SetAPIEndpoint(strings.ReplaceAll(a.origin, "%", "%%") + "/bot%s/%s")

	var resp *tgbotapi.APIResponse
	var err error
	if files != nil {
		resp, err = bot.UploadFiles(method, params, files)
	} else {
		resp, err = bot.MakeRequest(method, params)
	}
	if err == nil && result != nil {
		err = json.Unmarshal(resp.Result, result)
	}
	if err != nil {
		return a.classify(method, e, resp, err)
	}
	return nil
}

func (a *Adapter) classify(method string, e *exchange, resp *tgbotapi.APIResponse, err error) error {
	if apiErr, ok := errors.AsType[*tgbotapi.Error](err); ok && resp.ErrorCode != 0 {
		cause := &refusal{resp.ErrorCode, a.redact(apiErr.Message), apiErr.MigrateToChatID}
		failure := channels.StatusError(fmt.Errorf("%s: %w", method, fault.WithRemedy(cause, cause.remedy())), cause.code, e.header)
		failure.RetryAfter = max(failure.RetryAfter, channels.PauseOf(float64(apiErr.RetryAfter)))
		if cause.code == http.StatusConflict {
			// The other poller may be our own predecessor, on its way out.
			failure.Final, failure.RetryAfter = false, 5*time.Second
		}
		return failure
	}
	if e.status == 0 || resp != nil && resp.Ok {
		return a.transportError(method, err)
	}
	return fmt.Errorf("%s: %w", method, channels.ProxyError(e.status, e.header))
}

func (a *Adapter) transportError(method string, err error) error {
	err = channels.WithoutURL(err)
	if clean := a.redact(err.Error()); clean != err.Error() {
		err = errors.New(clean)
	}
	return fmt.Errorf("%s: %w", method, err)
}

// redact removes the secret half of the token, which survives any escaping of its colon.
func (a *Adapter) redact(text string) string {
	token := a.token.Reveal()
	return secret.New(token[strings.IndexByte(token, ':')+1:]).MaskIn(text)
}

// asJSON encodes a parameter. It is given only types that cannot fail to encode.
func asJSON(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}
