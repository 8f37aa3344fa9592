package telegramsim

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strings"
	"unicode/utf8"

	"gateway/test/sim"
)

const (
	maxUpload   = 50 << 20
	maxDownload = 20 << 20
)

// request is a call's parameters, whichever way they were encoded.
type request struct {
	ctx    context.Context
	params map[string]string
	file   *sim.File
}

func (r request) get(name string) string { return r.params[name] }

type failure struct {
	OK          bool   `json:"ok"`
	Code        int    `json:"error_code"`
	Description string `json:"description"`
	Parameters  struct {
		RetryAfter int   `json:"retry_after,omitempty"`
		MigrateTo  int64 `json:"migrate_to_chat_id,omitempty"`
	} `json:"parameters,omitzero"`
}

func refuse(code int, why string) *failure {
	return &failure{Code: code, Description: strings.TrimSuffix(http.StatusText(code)+": "+why, ": ")}
}

func badRequest(why string) *failure { return refuse(http.StatusBadRequest, why) }
func serverError() *failure          { return refuse(http.StatusBadGateway, "") }

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/{bot}/{method}", s.serveMethod)
	mux.HandleFunc("/{bot}/sendDocument", s.serveUpload)
	mux.HandleFunc("GET /file/bot"+Token+"/documents/{id}", func(w http.ResponseWriter, r *http.Request) {
		if data, ok := s.file(r.PathValue("id")); ok {
			_, _ = w.Write(data)
			return
		}
		http.NotFound(w, r)
	})
	return mux
}

// DivertUploads has each upload read and thrown away, so that a load does not fill the stand-in's memory. answer
// is given its size, with the form around it, and returns the HTTP status. It may block. Nil ends this.
func (s *Server) DivertUploads(answer func(ctx context.Context, size int64) (status int)) {
	s.diverted.Store(&answer)
}

func (s *Server) serveUpload(w http.ResponseWriter, r *http.Request) {
	answer := s.diverted.Load()
	if answer == nil || *answer == nil {
		r.SetPathValue("method", "sendDocument")
		s.serveMethod(w, r)
		return
	}
	size, err := io.Copy(io.Discard, r.Body)
	if err != nil {
		return
	}
	if status := (*answer)(r.Context(), size); status != http.StatusOK {
		w.WriteHeader(status)
		return
	}
	sim.WriteJSON(w, http.StatusOK, map[string]any{"ok": true, "result": map[string]any{"message_id": s.lastID.Add(1)}})
}

func (s *Server) serveMethod(w http.ResponseWriter, r *http.Request) {
	var result any
	var failed *failure
	switch req, err := readRequest(w, r); {
	case r.PathValue("bot") != "bot"+Token || s.Revoked():
		failed = refuse(http.StatusUnauthorized, "")
	case err != nil:
		failed = badRequest(err.Error())
	default:
		result, failed = s.dispatch(r.PathValue("method"), req)
	}
	if failed != nil {
		sim.WriteJSON(w, failed.Code, failed)
		return
	}
	sim.WriteJSON(w, http.StatusOK, map[string]any{"ok": true, "result": result})
}

func readRequest(w http.ResponseWriter, r *http.Request) (request, error) {
	req := request{ctx: r.Context(), params: map[string]string{}}
	r.Body = http.MaxBytesReader(w, r.Body, maxUpload)
	if file, header, err := r.FormFile("document"); err == nil { // also parses a plain form
		defer file.Close()
		req.file = &sim.File{Name: header.Filename, MIME: header.Header.Get("Content-Type")}
		if req.file.Data, err = io.ReadAll(file); err != nil {
			return req, err
		}
	}
	for name := range r.Form {
		req.params[name] = r.Form.Get(name)
	}
	body, err := io.ReadAll(r.Body)
	if err != nil || len(body) == 0 || !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
		return req, err
	}
	var fields map[string]json.RawMessage
	err = json.Unmarshal(body, &fields)
	for name, raw := range fields {
		var value string
		if json.Unmarshal(raw, &value) != nil {
			value = string(raw)
		}
		req.params[name] = value
	}
	return req, err
}

func (s *Server) dispatch(method string, r request) (any, *failure) {
	switch strings.ToLower(method) {
	case "getme":
		s.Update(func() { s.greeted = true })
		return bot(), nil
	case "getupdates":
		return s.getUpdates(r)
	case "sendmessage", "senddocument":
		return s.send(r)
	case "editmessagetext":
		return s.edit(r)
	case "answercallbackquery":
		return s.answerPress(r)
	case "sendchataction":
		s.RecordTyping(r.get("chat_id"))
		return true, nil
	case "getchat":
		return chatOf(r.get("chat_id")), s.checkChat(r.get("chat_id"))
	case "getchatmember":
		return map[string]any{"status": "member", "user": person(r.get("user_id"))}, s.checkChat(r.get("chat_id"))
	case "getfile":
		return s.getFile(r.get("file_id"))
	case "getwebhookinfo":
		info := map[string]any{}
		s.Update(func() { info["url"] = s.webhook })
		return info, nil
	case "deletewebhook":
		s.SetWebhook("")
		return true, nil
	case "setmycommands":
		return s.setMenu(r)
	case "getmycommands":
		return []any{}, nil
	case "deletemycommands", "deletemessage", "setmessagereaction", "sendmessagedraft":
		return true, nil
	}
	return nil, refuse(http.StatusNotFound, "method not found")
}

func (s *Server) answerPress(r request) (any, *failure) {
	id, text := r.get("callback_query_id"), r.get("text")
	if utf8.RuneCountInString(text) > 200 {
		return nil, badRequest("MESSAGE_TOO_LONG")
	}
	failed := badRequest("query is too old and response timeout expired or query ID is invalid")
	s.Update(func() {
		if answer, pressed := s.answers[id]; pressed && answer == nil {
			s.answers[id], failed = &text, nil
		}
	})
	return true, failed
}

func (s *Server) file(id string) (data []byte, ok bool) {
	s.Update(func() { data, ok = s.files[id] })
	return data, ok
}

func (s *Server) getFile(id string) (any, *failure) {
	data, ok := s.file(id)
	switch {
	case !ok:
		return nil, badRequest("invalid file_id")
	case len(data) > maxDownload:
		return nil, badRequest("file is too big")
	}
	return document{ID: id, Size: len(data), Path: "documents/" + id}, nil
}

func (s *Server) setMenu(r request) (any, *failure) {
	var commands []struct{ Command, Description string }
	if json.Unmarshal([]byte(r.get("commands")), &commands) != nil || len(commands) > 100 {
		return nil, badRequest("can't parse commands")
	}
	valid := regexp.MustCompile(`^[a-z0-9_]{1,32}$`)
	var names []string
	for _, c := range commands {
		if n := utf8.RuneCountInString(c.Description); !valid.MatchString(c.Command) || n == 0 || n > 256 {
			return nil, badRequest("BOT_COMMAND_INVALID")
		}
		names = append(names, c.Command)
	}
	s.Update(func() { s.menu = names })
	return true, nil
}
