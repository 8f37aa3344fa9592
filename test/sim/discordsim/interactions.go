package discordsim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"gateway/test/sim"
)

const ackWithin = 3 * time.Second

const (
	typeCommand = 2
	typePress   = 3
)

type interaction struct {
	user, answer string
	kind         int
	deadline     time.Time
	acked        bool
}

// private is a message that one user alone sees.
type private struct{ User, Text string }

// Press implements [sim.Platform]. It waits for a socket, and fails if the
// press is not acknowledged in time. For an answer after that, see [Server.AwaitPrivate].
func (s *Server) Press(ctx context.Context, card sim.Post, user, label string) (string, error) {
	button, ok := card.Button(label)
	if !ok {
		return "", fmt.Errorf("the card has no button %q", label)
	}
	return s.interact(ctx, typePress, card.Chat, user, object{"component_type": 2, "custom_id": button.Payload})
}

// Invoke uses a registered slash command, and otherwise behaves as Press does.
func (s *Server) Invoke(ctx context.Context, chat, user, name, text string) (string, error) {
	commands := s.Commands()
	i := slices.IndexFunc(commands, func(c Command) bool { return c.Name == name })
	if i < 0 || text != "" && len(commands[i].Options) == 0 {
		return "", fmt.Errorf("no slash command /%s takes %q", name, text)
	}
	data := object{"type": 1, "name": name}
	if text != "" {
		data["options"] = []object{{"type": 3, "name": commands[i].Options[0].Name, "value": text}}
	}
	return s.interact(ctx, typeCommand, chat, user, data)
}

func (s *Server) interact(ctx context.Context, kind int, chat, user string, data object) (answer string, err error) {
	if err := s.Until(ctx, s.connected); err != nil {
		return "", fmt.Errorf("no socket for the interaction: %w", err)
	}
	i := &interaction{user: user, kind: kind, deadline: time.Now().Add(ackWithin)}
	s.Update(func() {
		id := s.nextID()
		event := object{
			"id": id, "application_id": Application, "token": "interaction-token-" + id, "type": kind,
			"channel_id": chat, "channel": s.chat(chat), "data": data,
		}
		if is(dmID, chat) {
			event["user"] = account(user)
		} else {
			event["guild_id"], event["member"] = Guild, s.member(user)
		}
		s.interactions["interaction-token-"+id] = i
		if s.session != nil {
			s.session.dispatch("INTERACTION_CREATE", event, "")
		}
	})
	ctx, cancel := context.WithDeadlineCause(ctx, i.deadline, errors.New("the interaction was not acknowledged in time"))
	defer cancel()
	err = s.Until(ctx, func() bool { answer = i.answer; return i.acked })
	return answer, err
}

func (s *Server) callback(r *http.Request) (failed any) {
	const withMessage, deferredMessage, deferredUpdate = 4, 5, 6
	var response struct {
		Type int
		Data body
	}
	if json.NewDecoder(r.Body).Decode(&response) != nil {
		return invalidForm
	}
	s.Update(func() {
		switch i := s.interactions[r.PathValue("token")]; {
		case i == nil || time.Now().After(i.deadline):
			failed = failure{status: 404, Code: 10062, Message: "Unknown interaction"}
		case i.acked:
			failed = failure{status: 400, Code: 40060, Message: "Interaction has already been acknowledged"}
		case response.Type == withMessage:
			failed = s.tell(i, response.Data)
			i.acked = failed == nil
		case response.Type == deferredMessage, response.Type == deferredUpdate && i.kind == typePress:
			i.acked = true
		default:
			failed = invalidForm
		}
	})
	return failed
}

func (s *Server) followUp(r *http.Request) (failed any) {
	b, _ := readBody(r) // an empty one is refused below
	s.Update(func() {
		if i := s.interactions[r.PathValue("token")]; i != nil && i.acked {
			failed = s.tell(i, b)
		} else {
			failed = failure{status: 404, Code: 10015, Message: "Unknown Webhook"}
		}
	})
	return failed
}

// tell is stricter than Discord: it takes only an answer that is private and cannot ping.
func (s *Server) tell(i *interaction, b body) any {
	post, ok := b.show(sim.Post{})
	if !ok || post.Pings || b.Flags&flagEphemeral == 0 {
		return invalidForm
	}
	i.answer = post.Text
	s.private = append(s.private, private{i.user, post.Text})
	return nil
}

// AwaitPrivate returns the first message, past or to come, that only user sees.
func (s *Server) AwaitPrivate(ctx context.Context, user string) (text string, err error) {
	err = s.Until(ctx, func() bool {
		i := slices.IndexFunc(s.private, func(p private) bool { return p.User == user })
		if i >= 0 {
			text = s.private[i].Text
		}
		return i >= 0
	})
	return text, err
}
