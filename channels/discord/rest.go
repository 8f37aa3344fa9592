package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/bwmarrin/discordgo"

	"gateway/channels"
	"gateway/channels/internal/fault"
)

// refusal is Discord saying no.
type refusal struct {
	status     int
	Code       int     `json:"code"`
	Message    string  `json:"message"`
	RetryAfter float64 `json:"retry_after"`
}

func (r *refusal) Error() string {
	if r.Code == 0 {
		return fmt.Sprintf("HTTP %d %s", r.status, http.StatusText(r.status))
	}
	return fmt.Sprintf("%s (code %d)", r.Message, r.Code)
}

const (
	codeOpeningTooFast    = 40003
	codeLockedThread      = 160005
	codeReplyNeedsHistory = 160002
	tokenRemedy           = "set token to the one from the Bot page of the application, in the Developer Portal"
	accessRemedy          = "give the bot's role access to that channel, with the permissions of its invite link"
	idRemedy              = "use the id of a channel or a user, from Copy ID in Developer Mode"
)

func (r *refusal) remedy() string {
	switch r.Code {
	case discordgo.ErrCodeUnknownChannel:
		return idRemedy
	case discordgo.ErrCodeMissingAccess, discordgo.ErrCodeMissingPermissions:
		return accessRemedy
	case discordgo.ErrCodeCannotSendMessagesToThisUser:
		return "that person must share a server with the bot, and allow direct messages from its members"
	case codeLockedThread:
		return "unlock the thread"
	}
	if r.status == http.StatusUnauthorized {
		return tokenRemedy
	}
	return ""
}

// refused reports whether Discord answered with the given error code.
func refused(err error, code int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.Code == code
}

func unauthorized(err error) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.status == http.StatusUnauthorized
}

// transport carries the library's requests: to api_url, since its addresses
// are globals, and under a context, since not all its calls take one. It turns
// each failure into an error before the library can retry or misread it.
type transport struct {
	ctx     context.Context
	apiURL  string
	next    *http.Client
	buckets *buckets
}

func (a *Adapter) client(ctx context.Context, next *http.Client) *http.Client {
	return &http.Client{Transport: transport{ctx, a.apiURL, next, &a.buckets}}
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(t.ctx)
	if t.apiURL != "" {
		moved, err := url.Parse(t.apiURL + strings.TrimPrefix(request.URL.String(), discordgo.EndpointDiscord+"api"))
		if err != nil {
			return nil, &channels.Error{Err: errors.New("api_url is not a valid address"), Final: true}
		}
		request.URL, request.Host = moved, ""
	}
	if err := t.buckets.wait(t.ctx, request); err != nil {
		return nil, err
	}
	direct := *t.next
	direct.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse } // the token stays here
	response, err := direct.Do(request)
	if err != nil {
		return nil, channels.WithoutURL(err)
	}
	t.buckets.note(request, response.Header)
	if response.StatusCode < http.StatusMultipleChoices {
		return response, nil
	}
	defer response.Body.Close()
	r := &refusal{status: response.StatusCode}
	if json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(r) != nil || r.Message == "" {
		return nil, channels.ProxyError(r.status, response.Header)
	}
	failure := channels.StatusError(fault.WithRemedy(r, r.remedy()), r.status, response.Header)
	if r.RetryAfter > 0 {
		failure.RetryAfter = channels.PauseOf(r.RetryAfter)
	}
	if r.Code == codeOpeningTooFast { // it comes with a status that is otherwise final
		failure.Final, failure.RetryAfter = false, cmp.Or(failure.RetryAfter, time.Minute)
	}
	return nil, failure
}

// upload is call with a file beside the body. The library would read all of the file into memory.
func (a *Adapter) upload(ctx context.Context, endpoint string, body any, file *channels.File, result any) error {
	payload, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint, nil)
	if err != nil {
		return err
	}
	request.Header = http.Header{"Authorization": {a.rest.Token}, "User-Agent": {a.rest.UserAgent}}
	file.AsForm(request, "files[0]", "application/octet-stream", "payload_json", string(payload))
	response, err := a.client(ctx, a.transfers).Do(request)
	if err == nil {
		defer response.Body.Close()
		err = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(result)
	}
	if err != nil {
		return fmt.Errorf("discord: %w", channels.WithoutURL(err))
	}
	return nil
}

// call sends body, if any, as JSON, and decodes the answer into result, if any.
func (a *Adapter) call(ctx context.Context, method, endpoint string, body, result any) (err error) {
	var encoded []byte
	if body != nil {
		if encoded, err = json.Marshal(body); err != nil {
			return err
		}
	}
	// A bucket that the library had seen before could make it sleep, deaf to the context.
	bucket := discordgo.NewRatelimiter().LockBucket("")
	answer, err := a.rest.RequestWithLockedBucket(method, endpoint, "application/json", encoded, bucket, 0,
		discordgo.WithClient(a.client(ctx, a.calls)))
	if err == nil && result != nil {
		err = json.Unmarshal(answer, result)
	}
	if err != nil {
		return fmt.Errorf("discord: %w", channels.WithoutURL(err)) // an interaction's address holds its token
	}
	return nil
}

func get[T any](ctx context.Context, a *Adapter, endpoint string) (result T, err error) {
	err = a.call(ctx, http.MethodGet, endpoint, nil, &result)
	return result, err
}
