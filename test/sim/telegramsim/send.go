package telegramsim

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"gateway/channels"
	"gateway/test/sim"
)

func (s *Server) send(r request) (any, *failure) {
	to := channels.Address{Chat: r.get("chat_id"), Thread: r.get("message_thread_id")}
	if failed := cmp.Or(s.attempt(to.Chat), s.checkChat(to.Chat)); failed != nil {
		return nil, failed
	}
	post := sim.Post{ID: decimal(s.lastID.Add(1)), Address: to, ReplyTo: r.get("reply_to_message_id"), File: r.file}
	var reply struct {
		ID int64 `json:"message_id"`
	}
	if json.Unmarshal([]byte(r.get("reply_parameters")), &reply) == nil {
		post.ReplyTo = decimal(reply.ID)
	}
	if failed := readContent(&post, r); failed != nil {
		return nil, failed
	}
	return s.publish(post), nil
}

func (s *Server) edit(r request) (any, *failure) {
	old, ok := s.Find(r.get("chat_id"), r.get("message_id"))
	if !ok {
		return nil, badRequest("message to edit not found")
	}
	post := sim.Post{ID: old.ID, Address: old.Address, ReplyTo: old.ReplyTo}
	if failed := cmp.Or(s.attempt(old.Chat), readContent(&post, r)); failed != nil {
		return nil, failed
	}
	if post.Text == old.Text && slices.Equal(post.Buttons, old.Buttons) {
		return nil, badRequest("message is not modified: specified new message content and reply markup are exactly the same")
	}
	return s.publish(post), nil
}

func (s *Server) publish(p sim.Post) *message {
	s.Record(p)
	return newMessage(number(p.ID), bot(), p.Address, p.Text)
}

// attempt applies faults and rate limits. Telegram does not say how long a
// burst in one chat may be; here it is 20 messages in ten seconds.
func (s *Server) attempt(chat string) *failure {
	perChat := sim.Rate{Key: chat, Count: 20, Per: 10 * time.Second}
	if strings.HasPrefix(chat, "-") {
		perChat.Per = time.Minute
	}
	switch fault := s.Attempt(chat, sim.Rate{Count: 30, Per: time.Second}, perChat); fault.Kind {
	case sim.Throttled:
		seconds := max(1, int(math.Ceil(fault.RetryAfter.Seconds())))
		failed := refuse(http.StatusTooManyRequests, fmt.Sprint("retry after ", seconds))
		failed.Parameters.RetryAfter = seconds
		return failed
	case sim.ChatGone:
		return badRequest("chat not found")
	case sim.ServerError:
		return serverError()
	case sim.BadMarkup:
		return badRequest("can't parse entities: Unexpected end tag at byte offset 0")
	default:
		return nil
	}
}

func (s *Server) checkChat(id string) (failed *failure) {
	if number(id) == 0 {
		return badRequest("chat not found")
	}
	s.Update(func() {
		if to, ok := s.moved[number(id)]; ok {
			failed = badRequest("group chat was upgraded to a supergroup chat")
			failed.Parameters.MigrateTo = to
		}
	})
	return failed
}

// Read returns the post that HTML makes, or why it is refused.
func Read(markup string) (post sim.Post, err error) {
	if failed := readContent(&post, request{params: map[string]string{"text": markup, "parse_mode": "HTML"}}); failed != nil {
		err = errors.New(failed.Description)
	}
	return post, err
}

// readContent fills in what a post shows.
func readContent(p *sim.Post, r request) *failure {
	raw, _ := json.Marshal(r.params) // strings always encode
	p.Raw = string(raw)
	if p.File != nil {
		if len(p.File.Data) == 0 {
			return badRequest("file must be non-empty")
		}
		return nil
	}
	text, err := readText(r)
	if err != nil {
		return badRequest("can't parse entities: " + err.Error())
	}
	p.Text, p.Pings = strings.Trim(text.visible(), " \n"), text.pings()
	p.Notified, p.Link = text.notified, text.link
	switch {
	case p.Text == "":
		return badRequest("message text is empty")
	case channels.Units(p.Text) > 4096 || len(r.get("text")) > 32768:
		return badRequest("message is too long")
	}
	return readButtons(p, r.get("reply_markup"))
}

func readButtons(p *sim.Post, markup string) *failure {
	var keyboard struct {
		Rows [][]struct {
			Text  string `json:"text"`
			Data  string `json:"callback_data"`
			Style string `json:"style"`
		} `json:"inline_keyboard"`
	}
	if json.Unmarshal([]byte(cmp.Or(markup, "{}")), &keyboard) != nil {
		return badRequest("can't parse reply keyboard markup JSON object")
	}
	for _, b := range slices.Concat(keyboard.Rows...) {
		if b.Text == "" || b.Data == "" || len(b.Data) > 64 {
			return badRequest("BUTTON_DATA_INVALID")
		}
		if !slices.Contains([]string{"", "danger", "success", "primary"}, b.Style) {
			return badRequest("can't parse inline keyboard button: invalid button style specified")
		}
		p.Buttons = append(p.Buttons, sim.Button{Label: b.Text, Payload: b.Data, Red: b.Style == "danger"})
	}
	return nil
}
