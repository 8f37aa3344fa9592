package telegram

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"gateway/channels"
	"gateway/config"
)

// posting is a message that reaches Telegram at a time.
type posting struct {
	at     time.Duration
	from   int
	fields string
}

// timeline answers each poll with what has been posted so far, and notes when each sender's messages were stored.
type timeline struct {
	channels.Receiver
	began    time.Time
	postings []posting
	stored   map[string]time.Duration
}

func (l *timeline) RoundTrip(*http.Request) (*http.Response, error) {
	var updates []string
	for i, p := range l.postings {
		if p.at <= time.Since(l.began) {
			const form = `{"update_id":%d,"message":{"from":{"id":%d},"chat":{"id":-7},%s}}`
			updates = append(updates, fmt.Sprintf(form, i+1, p.from, p.fields))
		}
	}
	body := fmt.Appendf(nil, `{"ok":true,"result":[%s]}`, strings.Join(updates, ","))
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(body))}, nil
}

func (l *timeline) Receive(_ context.Context, messages ...channels.Message) error {
	for _, m := range messages {
		l.stored[m.Sender.ID] = time.Since(l.began)
	}
	return nil
}

func TestAMessageWaitsOnlyWhileAFurtherPartCanFollow(t *testing.T) {
	const ms, short = time.Millisecond, `"text":"hi"`
	long := `"text":"` + strings.Repeat("a", longestText) + `"`
	file := func(album string) string { return `"media_group_id":"` + album + `","document":{"file_id":"f"}` }
	type waits = map[string]time.Duration
	for name, tt := range map[string]struct {
		postings []posting
		want     waits
	}{
		"a short text":             {[]posting{{0, 1, short}}, waits{"1": 0}},
		"a long text":              {[]posting{{0, 1, long}}, waits{"1": partGap}},
		"a long text and its rest": {[]posting{{0, 1, long}, {200 * ms, 1, short}}, waits{"1": 200 * ms}},
		"a long forward":           {[]posting{{0, 1, long + `,"forward_origin":{}`}}, waits{"1": 0}},
		"an album":                 {[]posting{{0, 1, file("a")}, {300 * ms, 1, file("a")}}, waits{"1": 300*ms + partGap}},
		"a full album":             {slices.Repeat([]posting{{0, 1, file("a")}}, fullAlbum), waits{"1": 0}},
		"a full batch": {
			append(slices.Repeat([]posting{{0, 2, short}}, fullBatch-1), posting{0, 1, file("a")}), waits{"1": 0, "2": 0},
		},
		"other people's messages": {
			[]posting{{0, 1, file("a")}, {100 * ms, 2, short}, {600 * ms, 3, file("b")}},
			waits{"1": partGap, "2": 100 * ms, "3": 600*ms + partGap},
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				line := &timeline{began: time.Now(), postings: tt.postings, stored: waits{}}
				p := poller{Adapter: New(config.Connection{}, zap.NewNop()), receiver: line}
				p.client = &http.Client{Transport: line}
				updates, err := p.poll(t.Context(), 0, 0)
				if err == nil {
					_, err = p.deliverWhole(t.Context(), updates)
				}
				if err != nil || !maps.Equal(line.stored, tt.want) {
					t.Errorf("stored after %v, want %v; error %v", line.stored, tt.want, err)
				}
			})
		})
	}
}
