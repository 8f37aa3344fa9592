package slack

import (
	"errors"
	"fmt"

	"github.com/slack-go/slack"

	"gateway/channels"
	"gateway/channels/internal/fault"
)

const (
	openSocket = "apps.connections.open"
	fetchFile  = "download"
)

// classify says whether a failed call to method is worth repeating.
func classify(method string, err error) error {
	if err == nil {
		return nil
	}
	named := fmt.Errorf("slack %s: %w", method, channels.WithoutURL(err))
	if limited, ok := errors.AsType[*slack.RateLimitedError](err); ok {
		return &channels.Error{Err: named, RetryAfter: channels.PauseOf(limited.RetryAfter.Seconds())}
	}
	if status, ok := errors.AsType[slack.StatusCodeError](err); ok {
		if method == fetchFile {
			return channels.StatusError(named, status.Code, nil)
		}
		return fmt.Errorf("slack %s: %w", method, channels.ProxyError(status.Code, nil)) // Slack's own refusals come with 200
	}
	refusal, ok := errors.AsType[slack.SlackErrorResponse](err)
	if !ok {
		return named
	}
	switch refusal.Err {
	case "internal_error", "fatal_error", "service_unavailable", "request_timeout",
		"ratelimited", "rate_limited", "team_added_to_org", "org_login_required":
		return named
	}
	return &channels.Error{Err: fault.WithRemedy(named, remedy(method, refusal)), Final: true, Unauthorized: badToken(refusal.Err)}
}

func badToken(code string) bool {
	switch code {
	case "invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive", "not_allowed_token_type":
		return true
	}
	return false
}

func remedy(method string, refusal slack.SlackErrorResponse) string {
	if badToken(refusal.Err) {
		if method == openSocket {
			return "set app_token to an app-level token (xapp-) with connections:write, from the app's Basic Information page"
		}
		return "set token to the bot token (xoxb-) from the app's OAuth & Permissions page"
	}
	switch refusal.Err {
	case "missing_scope":
		return "add the scope " + refusal.Needed + " to the app, then reinstall it"
	case "channel_not_found", "not_in_channel":
		return "use the channel's id, not its name, and add the bot to it with /invite"
	case "is_archived":
		return archivedRemedy
	case "user_not_found", "user_disabled", "cannot_dm_bot":
		return "use a person's member id, from Copy member ID on their profile"
	case "no_such_subteam":
		return "use the user group's id, which starts with S"
	case "messages_tab_disabled":
		return "turn on the Messages tab on the app's App Home page"
	}
	return ""
}

const archivedRemedy = "unarchive the channel, or name another"

// refused reports whether Slack answered with the given error code.
func refused(err error, code string) bool {
	refusal, ok := errors.AsType[slack.SlackErrorResponse](err)
	return ok && refusal.Err == code
}
