package whatsappsim

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"gateway/channels"
	"gateway/test/sim"
)

// failure is a Graph API error. Nearly all come with status 400, rate limits included.
type failure struct {
	status  int
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func refuse(code int, message string) *failure { return &failure{http.StatusBadRequest, code, message} }

func invalid(what string) *failure { return refuse(100, "(#100) Invalid parameter: "+what) }

type object = map[string]any

const accountID, appID = "200000000000002", "300000000000003"

// Unsubscribe takes the app off the business account's list.
func (s *Server) Unsubscribe() { s.Update(func() { s.unsubscribed = true }) }

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	handle := func(pattern string, serve func(*http.Request) (any, *failure)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			var result any
			token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
			failed := &failure{http.StatusUnauthorized, 190, "Malformed access token " + token}
			if token == Token && !s.Revoked() {
				result, failed = serve(r)
			}
			if failed != nil {
				sim.WriteJSON(w, failed.status, object{"error": failed})
			} else if data, ok := result.([]byte); ok {
				_, _ = w.Write(data)
			} else {
				sim.WriteJSON(w, http.StatusOK, result)
			}
		})
	}
	handle("GET /{version}/"+NumberID, func(r *http.Request) (any, *failure) {
		if r.FormValue("fields") == "health_status" {
			entities := []object{{"entity_type": "WABA", "id": accountID}, {"entity_type": "APP", "id": appID}}
			return object{"health_status": object{"entities": entities}}, nil
		}
		s.Update(func() { s.greeted = true })
		return object{"id": NumberID, "verified_name": "Gateway", "display_phone_number": Number}, nil
	})
	handle("GET /v25.0/"+accountID+"/subscribed_apps", func(*http.Request) (any, *failure) {
		apps := []object{{"whatsapp_business_api_data": object{"id": "1"}}} // Meta's dashboard has one of its own
		s.Update(func() {
			if !s.unsubscribed {
				apps = append(apps, object{"whatsapp_business_api_data": object{"id": appID}})
			}
		})
		return object{"data": apps}, nil
	})
	handle("POST /{version}/"+NumberID+"/messages", s.send)
	handle("POST /{version}/"+NumberID+"/media", s.upload)
	handle("GET /{version}/{id}", func(r *http.Request) (any, *failure) {
		_, failed := s.file(r.PathValue("id"))
		return object{"url": s.url + "/media/files/" + r.PathValue("id")}, failed
	})
	handle("GET /media/files/{id}", func(r *http.Request) (any, *failure) {
		file, failed := s.file(r.PathValue("id"))
		return file.Data, failed
	})
	return mux
}

func (s *Server) keep(file *sim.File) (id string) {
	id = s.newID("900")
	s.Update(func() { s.files[id] = file })
	return id
}

func (s *Server) file(id string) (sim.File, *failure) {
	var file *sim.File
	if s.Update(func() { file = s.files[id] }); file == nil {
		return sim.File{}, invalid("no object has that id")
	}
	return *file, nil
}

func (s *Server) upload(r *http.Request) (any, *failure) {
	part, header, err := r.FormFile("file")
	if err != nil || r.FormValue("messaging_product") != "whatsapp" {
		return nil, invalid("file")
	}
	defer part.Close()
	file := &sim.File{MIME: header.Header.Get("Content-Type")}
	allowed := []string{"text/plain", "application/pdf", "application/msword", "application/vnd.", "image/jpeg", "image/png"}
	if file.Data, err = io.ReadAll(part); err != nil || !slices.ContainsFunc(allowed, func(t string) bool { return strings.HasPrefix(file.MIME, t) }) {
		return nil, invalid("type of file")
	}
	return object{"id": s.keep(file)}, nil
}

type outgoing struct {
	Product       string `json:"messaging_product"`
	RecipientType string `json:"recipient_type"`
	To, Recipient string
	Context       struct {
		MessageID string `json:"message_id"`
	}
	Type            string
	Text            text
	Image, Document media

	// These make it a read receipt.
	Status    string
	MessageID string                `json:"message_id"`
	Typing    struct{ Type string } `json:"typing_indicator"`
}

func (s *Server) markRead(m outgoing) (any, *failure) {
	var in incoming
	if s.Update(func() { in = s.said[m.MessageID] }); in.ID == "" || m.Status != "read" {
		return nil, invalid("message_id")
	}
	if m.Typing.Type == "text" {
		s.RecordTyping(cmp.Or(in.Phone, in.UserID))
	}
	return object{"success": true}, nil
}

func (s *Server) send(r *http.Request) (any, *failure) {
	var m outgoing
	raw, err := io.ReadAll(r.Body)
	if err != nil || json.Unmarshal(raw, &m) != nil || m.Product != "whatsapp" {
		return nil, invalid("messaging_product")
	}
	if m.Status != "" {
		return s.markRead(m)
	}
	chat := cmp.Or(strings.TrimPrefix(m.To, "+"), m.Recipient)
	if strings.Contains(m.To, ".") || strings.HasPrefix(chat, groupPrefix) != (m.RecipientType == "group") {
		return nil, invalid("to")
	}
	if id := m.Context.MessageID; id != "" && !strings.HasPrefix(id, "wamid.") {
		return nil, invalid("context.message_id")
	}
	if failed := s.attempt(chat); failed != nil {
		return nil, failed
	}
	post := sim.Post{ID: s.newID("wamid."), Address: channels.Address{Chat: chat}, ReplyTo: m.Context.MessageID, Raw: string(raw)}
	switch m.Type {
	case "text":
		if strings.TrimSpace(m.Text.Body) == "" || channels.Units(m.Text.Body) > 4096 {
			return nil, invalid("text.body must have 1 to 4096 characters")
		}
		post.Text = visible(m.Text.Body)
	case "image", "document":
		file, failed := s.file(cmp.Or(m.Image.ID, m.Document.ID))
		if failed != nil {
			return nil, failed
		}
		file.Name = cmp.Or(m.Document.Name, m.Image.Caption)
		post.File = &file
	default:
		return nil, invalid("type")
	}
	s.Record(post)
	return object{"messaging_product": "whatsapp", "messages": []object{{"id": post.ID}}}, nil
}

// attempt applies faults, rate limits and the window. WhatsApp itself may
// report a closed window only later, in a status.
func (s *Server) attempt(chat string) *failure {
	switch s.Attempt(chat, sim.Rate{Count: 80, Per: time.Second}, sim.Rate{Key: chat, Count: 45, Per: time.Minute}).Kind {
	case sim.Throttled:
		return refuse(130429, "(#130429) Rate limit hit")
	case sim.ChatGone:
		return refuse(131026, "Message undeliverable")
	case sim.ServerError:
		return &failure{http.StatusInternalServerError, 131000, "Something went wrong"}
	default: // markup is never refused
	}
	var open bool
	if s.Update(func() { open = s.open[chat] }); !open {
		return refuse(131047, "Re-engagement message")
	}
	return nil
}
