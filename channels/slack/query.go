package slack

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/slack-go/slack"

	"gateway/channels"
)

// maxPage is well above the largest page of history.
const maxPage = 32 << 20

// page is an answer that holds messages.
type page struct {
	slack.SlackResponse
	Messages []event `json:"messages"`
}

// listMessages calls conversations.history or conversations.replies. The library's own
// calls lose a whole page over one field of an unexpected type, and drop newer blocks.
func (a *Adapter) listMessages(ctx context.Context, method string, form url.Values) (p page, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.apiURL+method, strings.NewReader(form.Encode()))
	if err != nil {
		return p, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("Authorization", "Bearer "+a.token.Reveal())
	response, err := a.web.Do(request)
	if err != nil {
		return p, err
	}
	defer response.Body.Close()
	switch status := response.StatusCode; status {
	case http.StatusOK:
	case http.StatusTooManyRequests:
		return p, &slack.RateLimitedError{RetryAfter: channels.PauseIn(response.Header)}
	default:
		return p, slack.StatusCodeError{Code: status, Status: response.Status}
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, maxPage))
	if err == nil {
		err = decodeLeniently(data, &p)
	}
	if err != nil {
		return p, err
	}
	for i := range p.Messages {
		p.Messages[i].Channel = form.Get("channel")
	}
	return p, p.Err()
}

// message returns one message of a chat or a thread, or the zero value if there is none.
func (a *Adapter) message(ctx context.Context, chat, ts string) (event, error) {
	p, err := a.listMessages(ctx, "conversations.replies", url.Values{"channel": {chat}, "ts": {ts}, "limit": {"1"}})
	for _, e := range p.Messages {
		if e.TS == ts {
			return e, nil
		}
	}
	if refused(err, "thread_not_found") {
		err = nil
	}
	return event{}, classify("conversations.replies", err)
}

func (a *Adapter) fileInfo(ctx context.Context, id string) (file, error) {
	f, _, _, err := a.api.GetFileInfoContext(ctx, id, 0, 0)
	if err != nil {
		return file{}, classify("files.info", err)
	}
	return file{ID: id, Name: f.Name, MIME: f.Mimetype, Size: int64(f.Size), URL: f.URLPrivate, External: f.IsExternal}, nil
}
