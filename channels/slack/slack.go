// Package slack connects a bot to Slack through Socket Mode.
//
// Start at [Adapter.Run]. An event is acknowledged only once it is stored, so
// Slack sends again what a crash interrupts; what it has given up on is read from
// history. manifest.go describes the app that this package expects.
package slack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/slack-go/slack"
	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"gateway/channels"
	"gateway/channels/internal/memo"
	"gateway/config"
	"gateway/config/secret"
)

// Adapter is one Slack bot.
type Adapter struct {
	api   *slack.Client
	files *slack.Client // the same, with time for a transfer
	log   *zap.Logger
	echo  *echoWatch

	// These are for the calls that the library cannot decode.
	web    *http.Client
	apiURL string
	token  secret.Value

	peopleQuota, groupQuota *rate.Limiter

	self   atomic.Pointer[slack.AuthTestResponse]
	people memo.Cache[person]
	groups memo.Cache[[]string]
	chats  memo.Cache[chat]

	handles memo.Cache[map[string]string] // of all user groups, under one key
	links   memo.Cache[string]
}

var _ interface {
	channels.Adapter
	channels.Editor
	channels.Directory
	channels.Namer
	channels.Linker
	channels.Downloader
	channels.ThreadReader
	channels.Threader
	channels.Checker
} = (*Adapter)(nil)

// New returns the adapter for conn. It does no I/O.
func New(conn config.Connection, log *zap.Logger) *Adapter {
	web, apiURL := channels.NewHTTPClient(channels.CallTimeout), strings.TrimRight(cmp.Or(conn.APIURL, slack.APIURL), "/")+"/"
	client := func(web *http.Client) *slack.Client {
		web.CheckRedirect = keepTokenHome
		return slack.New(conn.Token.Reveal(),
			slack.OptionAppLevelToken(conn.Text("app_token")),
			slack.OptionAPIURL(apiURL),
			slack.OptionHTTPClient(web))
	}
	return &Adapter{
		api:   client(web),
		files: client(channels.NewHTTPClient(channels.TransferTimeout)),
		log:   log,
		echo:  newEchoWatch(),

		web: web, apiURL: apiURL, token: conn.Token,
		peopleQuota: peopleQuota(), groupQuota: groupQuota(),
	}
}

// Limits implements [channels.Adapter].
func (*Adapter) Limits() channels.Limits {
	// Slack allows about one post a second in each chat, and short bursts.
	perChat := channels.Pace{Count: 4, Per: 4 * time.Second}
	return channels.Limits{PerDM: perChat, PerGroup: perChat, Drafts: draftPace, CardCommand: 3000, Upload: 1 << 30}
}

// keepTokenHome is stricter than net/http, which would repeat a form that holds
// the token to any host, and the header to any port or subdomain.
func keepTokenHome(next *http.Request, via []*http.Request) error {
	from, to := via[0].URL, next.URL
	switch {
	case len(via) > 5:
		return errors.New("too many redirects")
	case to.Scheme == from.Scheme && to.Host == from.Host:
		return nil
	case next.Method != http.MethodGet:
		return fmt.Errorf("refusing to follow a redirect to %s with the token", to.Host)
	case to.Scheme != "https" || !strings.HasSuffix(to.Host, ".slack.com"):
		next.Header.Del("Authorization")
	}
	return nil
}

// identify asks Slack who the bot is.
func (a *Adapter) identify(ctx context.Context) (*slack.AuthTestResponse, error) {
	self, err := a.api.AuthTestContext(ctx)
	if err != nil {
		return nil, classify("auth.test", err)
	}
	if self.UserID == "" || self.TeamID == "" {
		return nil, errors.New("slack auth.test: the answer names no bot; check api_url")
	}
	a.self.Store(self)
	return self, nil
}

// identity is identify, asked once.
func (a *Adapter) identity(ctx context.Context) (*slack.AuthTestResponse, error) {
	if self := a.self.Load(); self != nil {
		return self, nil
	}
	return a.identify(ctx)
}
