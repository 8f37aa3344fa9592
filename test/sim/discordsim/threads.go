package discordsim

import (
	"encoding/json"
	"net/http"

	"gateway/channels"
)

// startThread opens a thread under one of the bot's messages. Only a text channel has threads.
func (s *Server) startThread(r *http.Request) any {
	var body struct{ Name string }
	if json.NewDecoder(r.Body).Decode(&body) != nil || body.Name == "" || channels.Units(body.Name) > 100 {
		return invalidForm
	}
	chat, id := r.PathValue("chat"), r.PathValue("id")
	if _, ok := s.Find(chat, id); !ok {
		return unknownMessage
	}
	return s.locked(func(*http.Request) any {
		switch {
		case s.chatType(chat) != 0:
			return failure{status: 400, Code: 50024, Message: "Cannot execute action on this channel type"}
		case s.threads[id] != "":
			return failure{status: 400, Code: 160004, Message: "A thread has already been created for this message"}
		}
		s.threads[id] = chat
		return s.chat(id)
	})(r)
}
