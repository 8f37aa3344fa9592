package slacksim

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"gateway/channels"
	"gateway/test/sim"
)

// maxText is the limit of chat.update. Slack would break up a longer post.
const maxText = 4000

func (s *Server) postMessage(form url.Values) (answer, error) {
	chat := form.Get("channel")
	if exists(chat, "U") {
		chat = s.DM(chat)
	}
	if err := s.attempt(chat); err != nil {
		return nil, err
	}
	post, err := show(form, sim.Post{ID: s.nextTS(), Address: channels.Address{Chat: chat, Thread: form.Get("thread_ts")}})
	if err != nil {
		return nil, err
	}
	own := &event{Type: "message", Channel: chat, TS: post.ID, ThreadTS: post.Thread, User: Bot, BotID: "BBOT", Text: form.Get("text")}
	s.file(own)
	s.Record(post)
	echo := s.wrap(own)
	echo.once = true
	s.Update(func() {
		if len(s.sockets) > 0 {
			s.queue = append(s.queue, echo)
		}
	})
	return answer{"channel": chat, "ts": post.ID}, nil
}

func (s *Server) updateMessage(form url.Values) (answer, error) {
	if err := s.attempt(form.Get("channel")); err != nil {
		return nil, err
	}
	post, ok := s.Find(form.Get("channel"), form.Get("ts"))
	if !ok {
		return nil, refusal("message_not_found")
	}
	post, err := show(form, post)
	if err != nil {
		return nil, err
	}
	s.Record(post)
	return answer{"channel": post.Chat, "ts": post.ID}, nil
}

func (s *Server) postEphemeral(form url.Values) (answer, error) {
	post, err := show(form, sim.Post{})
	if err != nil {
		return nil, err
	}
	told := Ephemeral{form.Get("user"), form.Get("channel"), form.Get("thread_ts"), post.Text}
	s.Update(func() { s.ephemerals = append(s.ephemerals, told) })
	return answer{"message_ts": s.nextTS()}, nil
}

// show returns post as a request leaves it. Without blocks, its buttons stay.
func show(form url.Values, post sim.Post) (sim.Post, error) {
	text := form.Get("text")
	post.Raw, _ = url.QueryUnescape(form.Encode()) // what Encode wrote is valid
	post.Pings, post.Notified, post.Link = pings(text, form), nil, ""
	if post.Text = visible(text); form.Get("mrkdwn") == "false" {
		post.Text = unescape(text)
	}
	var blocks []block
	if form.Has("blocks") {
		if post.Buttons = nil; json.Unmarshal([]byte(form.Get("blocks")), &blocks) != nil {
			return post, refusal("invalid_blocks_format")
		}
	}
	switch {
	case len(text) > maxText: // in bytes, as chat.update counts
		return post, refusal("msg_too_long")
	case len(blocks) > 0:
		return showBlocks(blocks, post)
	case text == "":
		return post, refusal("no_text")
	}
	return post, nil
}

func (s *Server) keep(f *sim.File) string {
	id := "F" + strconv.Itoa(s.next())
	s.Update(func() { s.files[id] = f })
	return id
}

func (s *Server) beginUpload(form url.Values) (answer, error) {
	id := s.keep(&sim.File{Name: form.Get("filename")})
	return answer{"file_id": id, "upload_url": s.url + "/files/" + id}, nil
}

func (s *Server) serveUpload(w http.ResponseWriter, r *http.Request) {
	part, _, err := r.FormFile("file")
	var data []byte
	if err == nil {
		data, err = io.ReadAll(part)
	}
	var f *sim.File
	s.Update(func() {
		if f = s.files[r.PathValue("id")]; f != nil {
			f.Data = data
		}
	})
	if err != nil || f == nil {
		http.Error(w, "bad upload", http.StatusBadRequest)
	}
}

func (s *Server) completeUpload(form url.Values) (answer, error) {
	chat := form.Get("channel_id") // a user's id will not do here
	if err := s.attempt(chat); err != nil {
		return nil, err
	}
	var named []file
	var f *sim.File
	if json.Unmarshal([]byte(form.Get("files")), &named) == nil && len(named) == 1 {
		s.Update(func() { f = s.files[named[0].ID] })
	}
	if f == nil || len(f.Data) == 0 {
		return nil, refusal("file_not_found")
	}
	s.Record(sim.Post{ID: named[0].ID, Address: channels.Address{Chat: chat, Thread: form.Get("thread_ts")}, File: f, Raw: form.Encode()})
	return answer{"files": named}, nil
}

func (s *Server) serveDownload(w http.ResponseWriter, r *http.Request) {
	var f *sim.File
	var withheld bool
	s.Update(func() { f, withheld = s.files[r.PathValue("id")], s.withheld["files:read"] })
	switch {
	case r.PathValue("id") == "sign-in":
		_, _ = io.WriteString(w, "<html>Sign in</html>")
	case bearer(r) != Token || withheld:
		http.Redirect(w, r, "/files/sign-in?redir="+url.QueryEscape(r.URL.Path), http.StatusFound)
	case f == nil:
		http.NotFound(w, r)
	default:
		_, _ = w.Write(f.Data)
	}
}
