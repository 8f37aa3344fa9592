// Package discord connects a bot to Discord through its gateway socket.
//
// Start at [Adapter.Run]. Discord has no acknowledgements and keeps events only
// for a session that resumes, so the adapter notes how far it has read each
// chat and fetches the rest from history after a gap.
package discord

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/bwmarrin/discordgo"
	"go.uber.org/zap"

	"gateway/channels"
	"gateway/channels/internal/memo"
	"gateway/config"
	"gateway/config/secret"
)

// Adapter is one Discord bot.
type Adapter struct {
	token     secret.Value
	apiURL    string
	rest      *discordgo.Session // never opened
	calls     *http.Client
	transfers *http.Client
	log       *zap.Logger

	bot       atomic.Pointer[discordgo.User] // set by the first session
	resumeURL atomic.Pointer[string]         // of the newest session
	menu      atomic.Pointer[[]channels.MenuItem]
	socket    socket
	buckets   buckets
	chats     memo.Cache[chat]
	dms       memo.Cache[string] // by user
	roles     memo.Cache[[]role] // by guild
	homes     memo.Cache[string] // each role's guild
	members   memo.Cache[member] // by memberKey
	names     memo.Cache[string]
}

var _ interface {
	channels.Adapter
	channels.Editor
	channels.Typist
	channels.Directory
	channels.Namer
	channels.Linker
	channels.Downloader
	channels.ThreadReader
	channels.Threader
	channels.MenuSetter
	channels.Checker
} = (*Adapter)(nil)

// New returns the adapter for conn. It does no I/O.
func New(conn config.Connection, log *zap.Logger) *Adapter {
	a := &Adapter{
		token:     conn.Token,
		apiURL:    strings.TrimRight(conn.APIURL, "/"),
		calls:     channels.NewHTTPClient(channels.CallTimeout),
		transfers: channels.NewHTTPClient(channels.TransferTimeout),
		log:       log,
		socket:    socket{openWithin: openWithin},
	}
	a.rest = a.newSession()
	return a
}

// newSession turns off whatever the library would do unasked.
func (a *Adapter) newSession() *discordgo.Session {
	s, _ := discordgo.New("Bot " + strings.TrimPrefix(a.token.Reveal(), "Bot ")) // it cannot fail
	s.LogLevel = discordgo.LogError - 1                                          // it would write to standard error
	s.ShouldReconnectOnError, s.ShouldRetryOnRateLimit, s.MaxRestRetries = false, false, 0
	s.StateEnabled, s.Compress, s.SyncEvents = false, false, true
	return s
}

// Limits implements [channels.Adapter].
func (*Adapter) Limits() channels.Limits {
	// Discord allows 50 requests a second in all, and about 5 posts in 5 s to each chat.
	perChat := channels.Pace{Count: 5, Per: 5250 * time.Millisecond}
	return channels.Limits{
		Overall: channels.Pace{Count: 45, Per: time.Second}, PerDM: perChat, PerGroup: perChat,
		CardCommand: maxCardCommand,
		Upload:      10 << 20,
	}
}

type application struct {
	ID    string `json:"id"`
	Flags int    `json:"flags"`
}

// readsContent reports whether the privileged Message Content intent is granted.
func (app application) readsContent() bool {
	const verified, unverified = 1 << 18, 1 << 19
	return app.Flags&(verified|unverified) != 0
}

func (a *Adapter) application(ctx context.Context) (application, error) {
	return get[application](ctx, a, discordgo.EndpointOAuth2Application("@me"))
}
