// Package whatsapp connects a business number to the WhatsApp Cloud API.
//
// Start at [New]. Messages arrive on a webhook, which believes only what the
// app secret has signed and answers 200 only once they are stored. There are no
// cards, because a sent message cannot be changed to show its outcome.
package whatsapp

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"go.uber.org/zap"

	"gateway/channels"
	"gateway/channels/internal/fault"
	"gateway/channels/internal/memo"
	"gateway/config"
)

const (
	defaultOrigin = "https://graph.facebook.com"
	apiVersion    = "v25.0"
	// replyWindow is how long after a person's message the bot may write to them.
	replyWindow = 24 * time.Hour
)

// Adapter is one business phone number.
type Adapter struct {
	conn   config.Connection
	api    string // ends in a slash
	number string // the phone number's id, as a path
	client *http.Client
	log    *zap.Logger

	newest memo.Cache[string]         // the id of each direct chat's last message
	recent memo.Cache[channels.Quote] // by chat and id
}

var _ interface {
	channels.Adapter
	channels.Typist
	channels.Downloader
	channels.Checker
	channels.Prober
} = (*Adapter)(nil)

// New returns the adapter for a number. It does no I/O.
func New(c config.Connection, log *zap.Logger) *Adapter {
	return &Adapter{
		conn:   c,
		api:    strings.TrimRight(cmp.Or(c.APIURL, defaultOrigin), "/") + "/" + apiVersion + "/",
		number: url.PathEscape(c.Text("phone_number_id")),
		client: channels.NewHTTPClient(channels.TransferTimeout),
		log:    log,
	}
}

// Limits implements [channels.Adapter]. WhatsApp allows 80 sends a second, and
// one every six seconds to a person, who can be sent a burst on credit.
func (*Adapter) Limits() channels.Limits {
	perChat := channels.Pace{Count: 20, Per: 2 * time.Minute}
	return channels.Limits{Overall: channels.Pace{Count: 75, Per: time.Second}, PerDM: perChat, PerGroup: perChat, Upload: maxDocument}
}

// identify returns the business's name and number, which proves the token.
func (a *Adapter) identify(ctx context.Context) (string, error) {
	var me struct {
		Name   string `json:"verified_name"`
		Number string `json:"display_phone_number"`
	}
	err := a.get(ctx, a.number+"?fields=verified_name,display_phone_number", &me)
	return strings.TrimSpace(me.Name + " " + me.Number), err
}

// Probe implements [channels.Prober].
func (a *Adapter) Probe(ctx context.Context) error {
	_, err := a.identify(ctx)
	if _, answered := errors.AsType[*refusal](err); answered {
		return nil
	}
	return err
}

// Check implements [channels.Checker]. WhatsApp will not say whether a chat
// can be written to, so only the form of each id is tested.
func (a *Adapter) Check(ctx context.Context, chats []string) []channels.Check {
	name, err := a.identify(ctx)
	token := fault.Check("token", name, err)
	if r, refused := errors.AsType[*refusal](err); refused {
		token.Problem, token.Remedy = r.Message, cmp.Or(r.advice(), "check the channel's token and phone_number_id")
	}
	webhook := channels.Check{Name: "webhook", Detail: "Meta must reach http://" + a.address() + a.path() + " through HTTPS; not tested"}
	if a.conn.Own["app_secret"].Empty() || a.conn.Own["verify_token"].Empty() {
		webhook = channels.Check{Name: "webhook", Problem: "app_secret or verify_token is empty", Remedy: "set both"}
	}
	checks := []channels.Check{token, webhook}
	if err == nil {
		checks = append(checks, a.checkSubscription(ctx))
	}
	for _, chat := range chats {
		check := channels.Check{Name: "chat " + chat, Detail: "can be written to for 24 hours after each message from it; not tested"}
		if strings.HasPrefix(chat, "0") {
			check = channels.Check{Name: check.Name, Problem: "the number has no country code", Remedy: "write it in full, such as 15551234567"}
		}
		checks = append(checks, check)
	}
	return checks
}
