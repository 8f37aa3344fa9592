package discord

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"

	"github.com/bwmarrin/discordgo"
	"github.com/gorilla/websocket"
)

// resumeAt has the next Open of a session dial address, which Discord names for resuming it.
// The library keeps its first address until a dial fails, and then asks its client for another.
func resumeAt(session *discordgo.Session, address string) {
	session.Client = &http.Client{Transport: gatewayAnswer{address}}
	session.Dialer = &websocket.Dialer{NetDialContext: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.ErrUnsupported
	}}
	_ = session.Open() // it fails, with no I/O
}

// gatewayAnswer stands in for Discord's answer to GET /gateway.
type gatewayAnswer struct {
	URL string `json:"url"`
}

func (g gatewayAnswer) RoundTrip(*http.Request) (*http.Response, error) {
	body, err := json.Marshal(g)
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(body))}, err
}
