// Package telegram connects a bot to the Telegram Bot API by long polling.
//
// Start at [New]. An update is confirmed to Telegram only once it is stored,
// and no error holds the token, although every request's address does.
package telegram

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"go.uber.org/zap"

	"gateway/channels"
	"gateway/channels/internal/memo"
	"gateway/config"
	"gateway/config/secret"
)

const defaultOrigin = "https://api.telegram.org"

// Adapter is one Telegram bot.
type Adapter struct {
	origin string
	token  secret.Value
	client *http.Client
	log    *zap.Logger
	names  memo.Cache[string]

	// Telegram holds a poll for pollWait. One that takes pollGrace longer is lost.
	pollWait, pollGrace time.Duration
}

var _ interface {
	channels.Adapter
	channels.Editor
	channels.Typist
	channels.Namer
	channels.Linker
	channels.Downloader
	channels.MenuSetter
	channels.Checker
} = (*Adapter)(nil)

// New returns the adapter for a bot. It does no I/O.
func New(c config.Connection, log *zap.Logger) *Adapter {
	return &Adapter{
		origin:    strings.TrimRight(cmp.Or(c.APIURL, defaultOrigin), "/"),
		token:     c.Token,
		client:    channels.NewHTTPClient(channels.TransferTimeout),
		log:       log,
		pollWait:  25 * time.Second,
		pollGrace: 10 * time.Second,
	}
}

// Limits implements [channels.Adapter]. Telegram allows 30 sends a second, 20
// a minute in a group, and about one a second in a chat, with short bursts.
func (*Adapter) Limits() channels.Limits {
	return channels.Limits{
		Overall:     channels.Pace{Count: 30, Per: 1050 * time.Millisecond},
		PerDM:       channels.Pace{Count: 10, Per: 10 * time.Second},
		PerGroup:    channels.Pace{Count: 20, Per: 61 * time.Second},
		CardCommand: cardCommand,
		Upload:      50_000_000,
	}
}
