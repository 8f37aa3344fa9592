package slack

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"gateway/channels/internal/memo"
)

func TestBusyGroupsKeepToTwentyCallsAMinuteAndStayFresh(t *testing.T) {
	for _, groups := range []int{1, 3, 6} {
		synctest.Test(t, func(t *testing.T) {
			var answers memo.Cache[time.Time]
			var calls []time.Time
			quota := groupQuota()
			fetch := func(context.Context, string) (time.Time, error) {
				if calls = append(calls, time.Now()); len(calls) > 20 && time.Since(calls[len(calls)-21]) < time.Minute {
					t.Fatalf("%d groups: call %d is over the limit", groups, len(calls))
				}
				return time.Now(), nil
			}
			for range 600 {
				for n := range groups {
					if asOf, _ := membership(t.Context(), &answers, quota, fmt.Sprint(n), fetch); time.Since(asOf) > oldestMembership {
						t.Fatalf("an answer is %v old", time.Since(asOf))
					}
				}
				time.Sleep(time.Second)
			}
		})
	}
}
