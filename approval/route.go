package approval

import (
	"cmp"
	"slices"

	"gateway/config"
)

// Backend is where a request is announced.
type Backend string

// The places where a request can be announced.
const (
	Queue   Backend = "gateway"
	HTTP    Backend = "http"
	Webhook Backend = "webhook"
	Chat    Backend = "channel"
	Nobody  Backend = "deny"
)

// Route says where a channel's requests go.
type Route struct {
	Backend Backend
	Key     string   // the setting that picked it
	Chats   []string // for Chat: the chats or users that get a card
	Spare   []string // for Chat: those that get one if none of Chats can
	URL     string   // for Webhook
	Warning string
}

// Reaches reports whether a card may go to any of the given chats or users.
func (r Route) Reaches(ids ...string) bool {
	return slices.ContainsFunc(ids, func(id string) bool { return slices.Contains(r.Chats, id) || slices.Contains(r.Spare, id) })
}

// Route returns where the channel's requests go. The first setting that applies decides.
func (p Policy) Route() Route {
	a := p.Channel.Approval
	switch {
	case a.Mode == config.ModeGateway:
		return p.queue("approval_mode", "")
	case a.Mode == config.ModeHTTP:
		return Route{Backend: HTTP, Key: "approval_mode"}
	case a.WebhookURL != "":
		return Route{Backend: Webhook, Key: "approval_webhook_url", URL: a.WebhookURL}
	case a.Mode == config.ModeWebhook && a.EnvWebhookURL != "":
		return Route{Backend: Webhook, Key: "approval_mode", URL: a.EnvWebhookURL}
	case a.Mode == config.ModeWebhook:
		return p.queue("approval_mode", "approval_mode is webhook, but neither approval_webhook_url nor APPROVAL_WEBHOOK_URL is set; requests go to the queue")
	}
	if route := p.cards(); len(route.Chats) > 0 {
		return route
	}
	return p.queue("", "")
}

func (p Policy) queue(key, warning string) Route {
	if p.Config.Gateway.ControlPlane {
		return Route{Backend: Queue, Key: key, Warning: warning}
	}
	return Route{Backend: Nobody, Key: key, Warning: "allow_shell with auto_approve_shell=false needs approval_channel, " +
		"approval_mode (gateway|http|webhook), or a custom approval backend on the agent — shell commands will be denied until one is configured"}
}

// cards follows the platform's chain of fallbacks. It returns no chats where that ends.
func (p Policy) cards() Route {
	a := p.Channel.Approval
	second, secondKey := p.Owner(), "owner_user_id"
	switch {
	case !p.Channel.Platform.Cards:
		return Route{}
	case p.Channel.Platform.CardsGoHome:
		second, secondKey = p.Channel.HomeChannel, "home_channel"
	}
	route := Route{Backend: Chat, Key: "approval_channel"}
	if a.Chat == "" && second != "" {
		route.Key = secondKey
	}
	approvers := slices.DeleteFunc(slices.Clone(a.Users.List), IsGroup)
	first := cmp.Or(a.Chat, second, a.EnvChat)
	if first == "" && p.Operator() != "" && (!a.Users.Set || a.Users.Has(p.Operator()) || len(approvers) == 0) {
		first, route.Key = p.Operator(), "owner_user_id"
	}
	if first == "" {
		return Route{Backend: Chat, Key: "approval_users", Chats: approvers}
	}

	route.Chats = []string{first}
	others := slices.DeleteFunc(approvers, func(id string) bool { return id == first })
	isPerson := first == p.Operator() || a.Users.Has(first)
	switch {
	case isPerson && (a.Quorum > 1 || !a.Self || !a.Users.Has(first)):
		// One person's direct messages may not be enough to settle it.
		route.Chats = append(route.Chats, others...)
	case isPerson:
		route.Spare = others
	}
	return route
}
