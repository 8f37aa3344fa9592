package slack

import (
	"context"
	"time"

	"golang.org/x/time/rate"

	"gateway/channels"
	"gateway/channels/internal/memo"
)

// Slack counts the calls of each method in a workspace, by the tiers in rate_limit_tiers.json
// of its Java SDK. What can be put off keeps to a part of each limit.

// draftPace is for chat.update, which allows 50 a minute. Each post or edit of a draft costs one, and cards need the rest.
var draftPace = channels.Pace{Count: 2, Per: 5 * time.Second}

// groupQuota is for usergroups.users.list, which allows 20 a minute.
func groupQuota() *rate.Limiter { return rate.NewLimiter(rate.Every(5*time.Second), 6) }

// peopleQuota is for users.info, which allows 100 a minute.
func peopleQuota() *rate.Limiter { return rate.NewLimiter(rate.Every(time.Second), 20) }

// oldestMembership is how long an answer about members is believed when Slack would not allow a newer one.
const oldestMembership = time.Minute

// membership returns an answer that is as fresh as its method's quota allows.
func membership[V any](ctx context.Context, answers *memo.Cache[V], quota *rate.Limiter, id string, fetch func(context.Context, string) (V, error)) (V, error) {
	if older, ok := answers.Get(id, oldestMembership); ok && quota.Tokens() < 1 {
		return older, nil
	}
	answer, err := answers.Load(ctx, id, membershipAge, func(ctx context.Context, id string) (V, error) {
		quota.Reserve() // this call goes ahead even over quota, and later ones wait the longer
		return fetch(ctx, id)
	})
	if older, ok := answers.Get(id, oldestMembership); ok && channels.RetryAfter(err) > 0 {
		return older, nil
	}
	return answer, err
}
