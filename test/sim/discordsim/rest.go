package discordsim

import (
	"encoding/json"
	"math"
	"net/http"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"gateway/channels"
	"gateway/test/sim"
)

// failure is an answer with an error status.
type failure struct {
	status     int
	Code       int     `json:"code"`
	Message    string  `json:"message"`
	RetryAfter float64 `json:"retry_after,omitempty"`
}

var (
	unauthorized   = failure{status: 401, Message: "401: Unauthorized"}
	badGateway     = failure{status: 502}
	unknownChannel = failure{status: 404, Code: 10003, Message: "Unknown Channel"}
	unknownMessage = failure{status: 404, Code: 10008, Message: "Unknown Message"}
	invalidForm    = failure{status: 400, Code: 50035, Message: "Invalid Form Body"}
)

// A handler returns the body of its answer: a failure, or nil for none.
type handler func(r *http.Request) any

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch body := h(r).(type) {
	case nil:
		w.WriteHeader(http.StatusNoContent)
	case failure:
		if body.status == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(body.RetryAfter))))
		}
		sim.WriteJSON(w, body.status, body)
	default:
		sim.WriteJSON(w, http.StatusOK, body)
	}
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /socket/", s.serveSocket)
	mux.HandleFunc("GET /attachments/{id}", s.serveAttachment)
	mux.Handle("GET /api/v9/gateway", handler(func(*http.Request) any { return object{"url": s.socketURL()} }))
	mux.Handle("POST /api/v9/interactions/{id}/{token}/callback", handler(s.callback))
	mux.Handle("POST /api/v9/webhooks/"+Application+"/{token}", handler(s.followUp))
	mux.Handle("PATCH /api/v9/webhooks/"+Application+"/{token}/messages/@original", handler(s.followUp))
	for route, h := range map[string]handler{
		"GET /oauth2/applications/@me":                   s.locked(s.application),
		"PUT /applications/" + Application + "/commands": s.setCommands,
		"GET /users/@me":                                 func(*http.Request) any { return account(Bot) },
		"GET /users/{user}":                              getUser,
		"GET /users/@me/guilds":                          s.locked(func(*http.Request) any { return []object{s.guild()} }),
		"POST /users/@me/channels":                       s.openDM,
		"GET /guilds/" + Guild:                           s.locked(func(*http.Request) any { return s.guild() }),
		"GET /guilds/" + Guild + "/roles":                s.locked(func(*http.Request) any { return s.guild()["roles"] }),
		"GET /guilds/" + Guild + "/members/{user}":       s.locked(s.getMember),
		"GET /channels/{chat}":                           s.locked(func(r *http.Request) any { return s.chat(r.PathValue("chat")) }),
		"GET /channels/{chat}/messages":                  s.getHistory,
		"GET /channels/{chat}/messages/{id}":             s.locked(s.getMessage),
		"POST /channels/{chat}/messages":                 s.create,
		"PATCH /channels/{chat}/messages/{id}":           s.edit,
		"POST /channels/{chat}/messages/{id}/threads":    s.startThread,
		"POST /channels/{chat}/typing":                   func(r *http.Request) any { s.RecordTyping(r.PathValue("chat")); return nil },
	} {
		mux.Handle(strings.Replace(route, " ", " /api/v9", 1), s.limited(route, s.guarded(h)))
	}
	return mux
}

// guarded checks the token, and that the chat in the path exists.
func (s *Server) guarded(next handler) handler {
	return func(r *http.Request) any {
		if r.Header.Get("Authorization") != "Bot "+Token || s.Revoked() {
			return unauthorized
		}
		if strings.Trim(r.PathValue("chat")+r.PathValue("id")+r.PathValue("user"), "0123456789") != "" {
			return invalidForm // it is no snowflake
		}
		if chat := r.PathValue("chat"); chat != "" {
			var kind int
			if s.Update(func() { kind = s.chatType(chat) }); kind < 0 {
				return unknownChannel
			}
		}
		return next(r)
	}
}

func (s *Server) locked(next handler) handler {
	return func(r *http.Request) (body any) {
		s.Update(func() { body = next(r) })
		return body
	}
}

func (s *Server) application(*http.Request) any {
	switch {
	case s.behaviour.HideFlags:
		return failure{status: 404, Message: "404: Not Found"}
	case s.behaviour.NoContentIntent:
		return object{"id": Application, "flags": 0}
	}
	return object{"id": Application, "flags": 1 << 19}
}

func (s *Server) openDM(r *http.Request) any {
	var body struct {
		Recipient string `json:"recipient_id"`
	}
	if json.NewDecoder(r.Body).Decode(&body) != nil || !is(userID, body.Recipient) {
		return failure{status: 400, Code: 50033, Message: "Invalid Recipient(s)"}
	}
	return s.locked(func(*http.Request) any {
		if s.openedDMs++; s.behaviour.OpeningTooFast {
			return failure{status: 400, Code: 40003, Message: "You are opening direct messages too fast"}
		}
		if s.behaviour.FailOpenDM {
			return badGateway
		}
		return s.chat(s.DM(body.Recipient))
	})(r)
}

func getUser(r *http.Request) any {
	if id := r.PathValue("user"); is(userID, id) {
		return account(id)
	}
	return failure{status: 404, Code: 10013, Message: "Unknown User"}
}

func (s *Server) getMember(r *http.Request) any {
	switch id := r.PathValue("user"); {
	case s.behaviour.FailMembers:
		return badGateway
	case s.members[id].Absent:
		return failure{status: 404, Code: 10007, Message: "Unknown Member"}
	default:
		return s.member(id)
	}
}

func (s *Server) getMessage(r *http.Request) any {
	m := s.messages[r.PathValue("id")]
	if m == nil || m.Chat != r.PathValue("chat") {
		return unknownMessage
	}
	return m.seen(!s.behaviour.NoContentIntent)
}

// getHistory returns the messages just after or just before an id, else the last ones; newest first either way.
func (s *Server) getHistory(r *http.Request) any {
	limit, err := strconv.Atoi(r.FormValue("limit"))
	if err != nil || limit < 1 || limit > 100 {
		return invalidForm
	}
	page := []message{}
	var failing bool
	s.Update(func() {
		failing = s.behaviour.FailHistory
		all := s.history[r.PathValue("chat")]
		if before := r.FormValue("before"); before != "" {
			all = all[:sort.Search(len(all), func(i int) bool { return len(before) < len(all[i].ID) || before <= all[i].ID })]
		}
		from := max(0, len(all)-limit)
		if after := r.FormValue("after"); after != "" {
			from = sort.Search(len(all), func(i int) bool { return len(after) < len(all[i].ID) || after < all[i].ID })
		}
		for _, m := range all[from:min(from+limit, len(all))] {
			page = append(page, m.seen(!s.behaviour.NoContentIntent))
		}
	})
	if failing {
		return badGateway
	}
	for _, m := range page {
		s.SetAcked(m.ID, true)
	}
	slices.Reverse(page)
	return page
}

// serveAttachment refuses the token, which has no business on a content network.
func (s *Server) serveAttachment(w http.ResponseWriter, r *http.Request) {
	var data []byte
	var ok bool
	s.Update(func() { data, ok = s.files[r.PathValue("id")] })
	if !ok || r.Header.Get("Authorization") != "" {
		http.NotFound(w, r)
		return
	}
	_, _ = w.Write(data)
}

// Command is a registered slash command.
type Command struct {
	Name, Description string
	Options           []struct{ Name string }
}

var commandName = regexp.MustCompile(`^[-_\p{Ll}\p{N}]{1,32}$`)

func (s *Server) setCommands(r *http.Request) any {
	var commands []Command
	if json.NewDecoder(r.Body).Decode(&commands) != nil || commands == nil || len(commands) > 100 {
		return invalidForm
	}
	for _, c := range commands {
		if !commandName.MatchString(c.Name) || c.Description == "" || channels.Units(c.Description) > 100 {
			return invalidForm
		}
	}
	s.Update(func() { s.commands = commands })
	return commands
}

// Commands returns the slash commands.
func (s *Server) Commands() (commands []Command) {
	s.Update(func() { commands = s.commands })
	return commands
}
