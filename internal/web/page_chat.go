package web

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"mime"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"gateway/approval"
	"gateway/channels"
	"gateway/channels/console"
	"gateway/config"
	"gateway/internal/store"
)

const (
	messagesPerPage = 60
	callsPerTurn    = 30
	maxTyped        = 64 << 10
)

// Chat is the console's channel, with its way into the daemon.
type Chat struct {
	*console.Adapter
	Receiver channels.Receiver
	Paused   bool
}

// chatFor returns the chat, if it is served to this caller.
func (p pages) chatFor(r *http.Request) (*Chat, error) {
	chat := p.Daemon.Chat()
	switch {
	case chat == nil || p.site.Kind == ApprovalPages:
		return nil, failure(http.StatusNotFound, "The chat is not served here.")
	case p.isRemote(r) && !p.Daemon.Config().Switches.BrowserAllowRemote:
		return nil, failure(http.StatusForbidden, "The chat is served only to this machine. Forward the port over SSH, or start the gateway with GATEWAY_BROWSER_ALLOW_REMOTE=true.")
	}
	return chat, nil
}

// isRemote counts as remote whoever comes through a proxy.
func (p pages) isRemote(r *http.Request) bool {
	proxyHeaders := []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-Ip"}
	proxied := slices.ContainsFunc(proxyHeaders, func(name string) bool { return r.Header.Get(name) != "" })
	if public := p.publicURL(r); public != nil && !isLoopbackName(public.Hostname()) {
		proxied = true
	}
	return proxied || p.site.Kind != Socket && !peer(r).IsLoopback()
}

func isLoopbackName(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

func (p pages) chat(r *http.Request) (view, error) {
	if _, err := p.chatFor(r); err != nil {
		return view{}, err
	}
	before, err := strconv.ParseInt(r.URL.Query().Get("before"), 10, 64)
	if err != nil {
		before = math.MaxInt64
	}
	read := p.Store.Read(r.Context())
	page, err := readChat(read, before)
	if err != nil {
		return view{}, err
	}
	open, err := read.OpenTurnsInChat(config.Console, config.Operator)
	ch := p.Daemon.Config().Channel(config.Console)
	page.shell, page.working = ch != nil && ch.Shell.Allow, len(open) > 0
	return chatView(page), err
}

// readChat returns the messages before an id, back to the start of their conversation or as many as fit a page.
func readChat(read store.Reader, before int64) (page chatPage, err error) {
	stored, err := read.ConsoleMessages(before, messagesPerPage+1)
	if err != nil {
		return page, err
	}
	turns, err := read.StatusMessages(config.Console)
	if err != nil {
		return page, err
	}
	for _, s := range slices.Backward(stored) {
		if n := len(page.messages); n == messagesPerPage || n > 0 && page.messages[n-1].startsAfresh() {
			page.older = page.messages[n-1].id
			break
		}
		m := chatMessage{id: s.ID, created: s.Created}
		if err := json.Unmarshal([]byte(s.Body), &m.Entry); err != nil {
			return page, err
		}
		if err := m.addRequests(read, turns[strconv.FormatInt(s.ID, 10)]); err != nil {
			return page, err
		}
		page.messages = append(page.messages, m)
	}
	slices.Reverse(page.messages)
	return page, nil
}

// addRequests looks up what a card is about, or the calls of the turn whose status message m is.
func (m *chatMessage) addRequests(read store.Reader, turn int64) (err error) {
	switch {
	case turn != 0:
		m.work, m.earlier, err = read.TurnRequests(turn, callsPerTurn)
		m.earlier -= len(m.work)
	case m.Card != nil:
		var request approval.Request
		if request, err = read.Request(m.Card.RequestID); err == nil {
			m.request = &request
		} else if errors.Is(err, store.ErrNotFound) {
			err = nil
		}
	}
	return err
}

func (p pages) post(r *http.Request) (any, error) {
	chat, err := p.chatFor(r)
	if err != nil {
		return nil, err
	}
	typed, err := decode[struct {
		Text string `json:"text"`
	}](r)
	text := strings.TrimSpace(strings.ReplaceAll(typed.Text, "\r\n", "\n"))
	switch {
	case err != nil:
		return nil, err
	case text == "" || len(text) > maxTyped:
		return nil, failure(http.StatusBadRequest, "A message needs some text, and at most 64 KiB.")
	case chat.Paused:
		return nil, failure(http.StatusConflict, "The console's channel is paused. Resume it under Channels.")
	}
	// Once it shows in the history, the message must not depend on the browser's staying.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), requestTimeout)
	defer cancel()
	return struct{}{}, chat.Post(ctx, chat.Receiver, p.Mask.Mask(text))
}

func (p pages) press(r *http.Request) (any, error) {
	chat, err := p.chatFor(r)
	if err != nil {
		return nil, err
	}
	click, err := decodeClick(r)
	if err != nil {
		return nil, err
	}
	result, err := chat.Press(r.Context(), chat.Receiver, r.PathValue("id"), click.Decision)
	if result.Refused {
		return nil, failure(http.StatusConflict, "%s", result.Text)
	}
	return clicked{true, click.Decision, result.Text}, err
}

// file offers a message's file for saving, and never for showing.
func (p pages) file(w http.ResponseWriter, r *http.Request) error {
	if _, err := p.chatFor(r); err != nil {
		return err
	}
	id, _ := strconv.ParseInt(r.PathValue("id"), 10, 64) // no message has the id zero
	file, err := p.Store.Read(r.Context()).ConsoleFile(id)
	if err != nil {
		return err
	}
	content, err := p.Store.OpenKept(r.Context(), file)
	if err != nil {
		return err
	}
	defer content.Close()
	w.Header().Set("Content-Length", strconv.FormatInt(file.Size, 10))
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": r.URL.Query().Get("name")}))
	_, _ = io.Copy(w, io.NewSectionReader(content, 0, file.Size)) // a caller that has left needs no answer
	return nil
}
