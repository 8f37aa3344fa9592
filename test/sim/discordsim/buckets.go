package discordsim

import (
	"fmt"
	"net/http"
	"time"
)

// bucket is a rate limit that every answer announces. Discord's docs give no sizes, since they may change.
type bucket struct {
	size int
	per  time.Duration
	ends map[string]time.Time // by chat
	used map[string]int

	overruns int
}

// Limit allows size requests to a route, such as "POST /channels/{chat}/typing", in each chat and stretch of per.
func (s *Server) Limit(route string, size int, per time.Duration) {
	s.Update(func() {
		s.buckets[route] = &bucket{size: size, per: per, ends: map[string]time.Time{}, used: map[string]int{}}
	})
}

// Overruns counts the requests that a route's limit has refused.
func (s *Server) Overruns(route string) (n int) {
	s.Update(func() { n = s.buckets[route].overruns })
	return n
}

func (s *Server) limited(route string, next handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		answer, chat := next, r.PathValue("chat")
		s.Update(func() {
			b := s.buckets[route]
			if b == nil {
				return
			}
			if time.Now().After(b.ends[chat]) {
				b.ends[chat], b.used[chat] = time.Now().Add(b.per), 0
			}
			left := (time.Until(b.ends[chat]) + time.Millisecond).Seconds()
			if b.used[chat]++; b.used[chat] > b.size {
				b.overruns++
				answer = func(*http.Request) any {
					return failure{status: 429, Message: "You are being rate limited.", RetryAfter: left}
				}
			}
			w.Header().Set("X-RateLimit-Bucket", fmt.Sprintf("%x", route))
			w.Header().Set("X-RateLimit-Remaining", fmt.Sprint(max(b.size-b.used[chat], 0)))
			w.Header().Set("X-RateLimit-Reset-After", fmt.Sprintf("%.3f", left))
		})
		answer.ServeHTTP(w, r)
	}
}
