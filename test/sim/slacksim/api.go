package slacksim

import (
	"cmp"
	"math"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"gateway/test/sim"
)

// answer is a method's result, without its "ok".
type answer = map[string]any

// refusal is an error code of Slack's.
type refusal string

func (r refusal) Error() string { return string(r) }

// sabotage is a fault that shows in the HTTP status.
type sabotage sim.Fault

func (sabotage) Error() string { return "sabotage" }

var allScopes = strings.Fields(`app_mentions:read chat:write files:read files:write usergroups:read users:read im:write
	channels:history groups:history im:history mpim:history channels:read groups:read im:read mpim:read`)

// The limits are those of rate_limit_tiers.json in Slack's Java SDK.
var methods = map[string]struct {
	scope     string
	perMinute int // for the workspace; zero where there is another kind of limit
	call      func(*Server, url.Values) (answer, error)
}{
	"apps.connections.open":        {"", 0, (*Server).openSocket},
	"auth.test":                    {"", 0, (*Server).authTest},
	"chat.postMessage":             {"chat:write", 0, (*Server).postMessage},
	"chat.getPermalink":            {"", 0, (*Server).permalink},
	"usergroups.list":              {"usergroups:read", 20, (*Server).listGroups},
	"chat.update":                  {"chat:write", 50, (*Server).updateMessage},
	"chat.postEphemeral":           {"chat:write", 100, (*Server).postEphemeral},
	"conversations.history":        {"channels:history", 50, (*Server).chatHistory},
	"conversations.info":           {"channels:read", 50, (*Server).chatInfo},
	"conversations.open":           {"im:write", 50, (*Server).openDM},
	"conversations.replies":        {"channels:history", 50, (*Server).replies},
	"files.getUploadURLExternal":   {"files:write", 100, (*Server).beginUpload},
	"files.completeUploadExternal": {"files:write", 100, (*Server).completeUpload},
	"files.info":                   {"files:read", 100, (*Server).fileInfo},
	"usergroups.users.list":        {"usergroups:read", 20, (*Server).groupMembers},
	"users.conversations":          {"channels:read", 20, (*Server).listChats},
	"users.info":                   {"users:read", 100, (*Server).userInfo},
}

func (s *Server) serveAPI(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("method")
	method, known := methods[name]
	token := cmp.Or(r.FormValue("token"), bearer(r))
	r.Form.Del("token")
	want := Token
	if name == "apps.connections.open" {
		if want = AppToken; s.TakeHang() {
			<-r.Context().Done()
			return
		}
	}
	var scopes []string
	var broken string
	s.Update(func() {
		scopes = slices.DeleteFunc(slices.Clone(allScopes), func(scope string) bool { return s.withheld[scope] })
		broken = s.broken[name]
	})
	w.Header().Set("X-OAuth-Scopes", strings.Join(scopes, ","))

	var wait time.Duration
	if method.perMinute > 0 {
		wait = s.Throttle(sim.Rate{Key: name, Count: method.perMinute, Per: time.Minute})
	}
	var result answer
	var err error
	switch {
	case !known:
		err = refusal("unknown_method")
	case token != want || s.Revoked():
		err = refusal("invalid_auth")
	case method.scope != "" && !slices.Contains(scopes, method.scope):
		err = refusal("missing_scope")
	case wait > 0:
		err = sabotage{Kind: sim.Throttled, RetryAfter: wait}
	case malformed(r.Form) != "":
		err = refusal("invalid_" + malformed(r.Form))
	case broken != "":
		err = refusal(broken)
	default:
		result, err = method.call(s, r.Form)
	}
	switch fault, _ := err.(sabotage); { //nolint:errorlint // never wrapped
	case err == nil:
		result["ok"] = true
		sim.WriteJSON(w, http.StatusOK, result)
	case fault.Kind == sim.Throttled:
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(fault.RetryAfter.Seconds()))))
		sim.WriteJSON(w, http.StatusTooManyRequests, answer{"ok": false, "error": "ratelimited"})
	case fault.Kind == sim.ServerError:
		http.Error(w, "upstream failed", http.StatusServiceUnavailable)
	default:
		sim.WriteJSON(w, http.StatusOK, answer{"ok": false, "error": err.Error(), "needed": method.scope})
	}
}

var timestamp = regexp.MustCompile(`^(\d{10}\.\d{6})?$`)

// malformed names an argument that should be a message's ts, and is not.
func malformed(form url.Values) string {
	for _, name := range []string{"ts", "thread_ts"} {
		if !timestamp.MatchString(form.Get(name)) {
			return name
		}
	}
	return ""
}

func bearer(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

// attempt meets a send to chat with its fault, if any. Slack refuses no markup.
func (s *Server) attempt(chat string) error {
	fault := s.Attempt(chat, sim.Rate{Key: chat, Count: 10, Per: 5 * time.Second})
	var c Chat
	s.Update(func() { c = s.chats[chat] })
	switch {
	case fault.Kind == sim.Throttled, fault.Kind == sim.ServerError:
		return sabotage(fault)
	case fault.Kind == sim.ChatGone, !exists(chat, "CD"):
		return refusal("channel_not_found")
	case c.Archived:
		return refusal("is_archived")
	case c.BotAbsent:
		return refusal("not_in_channel")
	}
	return nil
}

func (s *Server) openSocket(url.Values) (answer, error) {
	return answer{"url": "ws" + strings.TrimPrefix(s.url, "http") + "/socket"}, nil
}

func (*Server) authTest(url.Values) (answer, error) {
	return answer{"user": BotName, "user_id": Bot, "bot_id": "BBOT", "team": "Example", "team_id": Team}, nil
}

func (s *Server) userInfo(form url.Values) (answer, error) {
	id := form.Get("user")
	if !exists(id, "U") {
		return nil, refusal("user_not_found")
	}
	var a Account
	s.Update(func() { a = s.accounts[id] })
	return answer{"user": answer{
		"id": id, "team_id": cmp.Or(a.Team, Team), "name": strings.ToLower(id), "profile": answer{"display_name": "Name of " + id},
		"is_restricted": a.Guest, "is_ultra_restricted": a.SingleChannel, "is_bot": a.Bot, "deleted": a.Deleted,
	}}, nil
}

func (s *Server) listGroups(url.Values) (answer, error) {
	groups := []answer{}
	s.Update(func() {
		for id := range s.groups {
			groups = append(groups, answer{"id": id, "name": "Name of " + id, "handle": "team-" + strings.ToLower(id)})
		}
	})
	return answer{"usergroups": groups}, nil
}

func (s *Server) permalink(form url.Values) (answer, error) {
	chat, ts := form.Get("channel"), form.Get("message_ts")
	if len(s.between(url.Values{"channel": {chat}}, func(e *event) bool { return e.TS == ts })) == 0 {
		return nil, refusal("message_not_found")
	}
	return answer{"channel": chat, "permalink": s.url + "/archives/" + chat + "/p" + strings.ReplaceAll(ts, ".", "")}, nil
}

func (s *Server) groupMembers(form url.Values) (answer, error) {
	var members []string
	var ok bool
	s.Update(func() { members, ok = s.groups[form.Get("usergroup")] })
	if !ok {
		return nil, refusal("no_such_subteam")
	}
	return answer{"users": members}, nil
}

func (s *Server) chatInfo(form url.Values) (answer, error) {
	id := form.Get("channel")
	if !exists(id, "CD") {
		return nil, refusal("channel_not_found")
	}
	var c Chat
	s.Update(func() { c = s.chats[id] })
	return answer{"channel": answer{
		"id": id, "name": strings.ToLower(id), "is_im": exists(id, "D"), "is_mpim": c.GroupDM,
		"is_archived": c.Archived, "is_member": !c.BotAbsent,
	}}, nil
}

func (s *Server) openDM(form url.Values) (answer, error) {
	if !exists(form.Get("users"), "U") {
		return nil, refusal("user_not_found")
	}
	return answer{"channel": answer{"id": s.DM(form.Get("users"))}}, nil
}
