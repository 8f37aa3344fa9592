package slacksim

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"gateway/test/sim"
)

// Expire drops the events that wait for a socket, as Slack does after five minutes.
func (s *Server) Expire() { s.Update(func() { s.queue = nil; clear(s.unacked) }) }

// Join has the bot invited to a channel.
func (s *Server) Join(chat string) {
	s.file(&event{Type: "message", Subtype: "channel_join", Channel: chat, User: Bot, TS: s.nextTS()})
}

// SayAt puts a direct message in history alone, as one written at that time.
func (s *Server) SayAt(at time.Time, m sim.Message) {
	s.file(&event{Type: "message", Channel: s.DM(m.From), User: m.From, Text: typed(m.Text), TS: fmt.Sprintf("%d.000000", at.Unix())})
}

// listChats returns those that have been written in.
func (s *Server) listChats(form url.Values) (answer, error) {
	var ids []string
	s.Update(func() { ids = slices.Sorted(maps.Keys(s.history)) })
	var chats []any
	for _, id := range ids {
		if info, err := s.chatInfo(url.Values{"channel": {id}}); err == nil {
			chats = append(chats, info["channel"])
		}
	}
	return page(form, "channels", chats), nil
}

// chatHistory returns the messages outside threads, newest first.
func (s *Server) chatHistory(form url.Values) (answer, error) {
	roots := s.between(form, func(e *event) bool { return e.ThreadTS == "" })
	slices.Reverse(roots)
	return page(form, "messages", roots), nil
}

// replies returns a thread's root, and then its replies.
func (s *Server) replies(form url.Values) (answer, error) {
	ts := form.Get("ts")
	root := s.between(url.Values{"channel": form["channel"]}, func(e *event) bool { return e.TS == ts })
	if len(root) == 0 {
		return nil, refusal("thread_not_found")
	}
	return page(form, "messages", append(root, s.between(form, func(e *event) bool { return e.ThreadTS == ts })...)), nil
}

// between returns a chat's messages within oldest and latest, as history shows them.
func (s *Server) between(form url.Values, wanted func(*event) bool) (found []event) {
	s.Update(func() {
		for _, e := range s.history[form.Get("channel")] {
			if !wanted(e) || e.TS <= form.Get("oldest") || e.TS >= cmp.Or(form.Get("latest"), "~") {
				continue
			}
			shown := *e
			if shown.Channel, shown.ChannelType = "", ""; e.LatestReply != "" {
				shown.ThreadTS = e.TS
			}
			found = append(found, shown)
		}
	})
	slices.SortFunc(found, func(a, b event) int { return strings.Compare(a.TS, b.TS) })
	return found
}

func page[T any](form url.Values, name string, all []T) answer {
	from, _ := strconv.Atoi(form.Get("cursor")) // none means the start
	limit, _ := strconv.Atoi(form.Get("limit"))
	to, next := min(from+cmp.Or(limit, 100), len(all)), ""
	if to < len(all) {
		next = strconv.Itoa(to)
	}
	return answer{name: all[min(from, to):to], "has_more": next != "", "response_metadata": answer{"next_cursor": next}}
}

// SayUnheard puts a direct message in history alone, as one that went to a socket that had died.
func (s *Server) SayUnheard(m sim.Message) {
	s.file(&event{Type: "message", Channel: s.DM(m.From), User: m.From, Text: typed(m.Text), TS: s.nextTS()})
}
