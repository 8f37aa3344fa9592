package whatsapp

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"gateway/channels"
)

// The listener faces the internet, so all that a stranger can make it hold is bounded.
const (
	maxBody        = 4 << 20
	smallBody      = 64 << 10
	maxLargeReads  = 8
	requestTimeout = 20 * time.Second
)

func (a *Adapter) address() string {
	return net.JoinHostPort(a.conn.Text("webhook_host"), a.conn.Text("webhook_port"))
}

// Run implements [channels.Adapter]. It serves the webhook.
func (a *Adapter) Run(ctx context.Context, r channels.Receiver) error {
	if a.conn.Own["app_secret"].Empty() {
		return &channels.Error{Err: errors.New("app_secret is empty, so anyone could forge a message; copy it from the Meta app's settings"), Final: true}
	}
	name, err := a.identify(ctx)
	if channels.IsFinal(err) || ctx.Err() != nil {
		return err
	} else if err != nil { // messages can still be stored
		a.log.Warn("could not check the token; listening all the same", zap.Error(err))
		name = a.conn.Text("phone_number_id")
	}
	listener, err := net.Listen("tcp", a.address())
	if err != nil {
		return fmt.Errorf("%w; free that port, or set another webhook_port", err)
	}
	strangers := a.log.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		return zapcore.NewSamplerWithOptions(core, time.Minute, 5, 0)
	}))
	server := &http.Server{
		Handler:        &webhook{a, r, strangers, make(chan struct{}, maxLargeReads)},
		BaseContext:    func(net.Listener) context.Context { return ctx },
		ReadTimeout:    requestTimeout,
		WriteTimeout:   2 * requestTimeout,
		MaxHeaderBytes: 16 << 10,
		ErrorLog:       zap.NewStdLog(strangers),
	}
	channels.BoundConnections(server, a.log)
	r.Connected(name)
	return serve(ctx, server, listener)
}

func serve(ctx context.Context, server *http.Server, listener net.Listener) error {
	defer server.Close()
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(listener) }()
	select {
	case err := <-stopped:
		return fmt.Errorf("serving the webhook: %w", err)
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = server.Shutdown(grace) // Meta repeats whatever is cut off
	if err := <-stopped; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return ctx.Err()
}

type webhook struct {
	*Adapter
	receiver   channels.Receiver
	strangers  *zap.Logger // sampled, as anyone can cause these lines
	largeReads chan struct{}
}

func (h *webhook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.URL.Path != h.path():
		http.NotFound(w, r)
	case r.Method == http.MethodGet:
		h.verify(w, r)
	case r.Method == http.MethodPost:
		w.WriteHeader(h.receive(w, r))
	default:
		w.Header().Set("Allow", "GET, POST")
		w.WriteHeader(http.StatusMethodNotAllowed)
	}
}

// verify answers the handshake with which Meta registers the webhook.
func (h *webhook) verify(w http.ResponseWriter, r *http.Request) {
	query, token := r.URL.Query(), h.conn.Own["verify_token"]
	if token.Empty() || query.Get("hub.mode") != "subscribe" || !hmac.Equal([]byte(query.Get("hub.verify_token")), []byte(token.Reveal())) {
		h.strangers.Warn("refused a webhook handshake; verify_token must equal the one typed into the Meta app")
		w.WriteHeader(http.StatusForbidden)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_, _ = io.WriteString(w, query.Get("hub.challenge"))
}

// receive returns the status to answer with. Meta repeats a delivery until it gets 200.
func (h *webhook) receive(w http.ResponseWriter, r *http.Request) int {
	ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
	defer cancel()
	body, status := h.readSigned(ctx, w, r)
	if status == http.StatusUnauthorized {
		h.strangers.Warn("refused a webhook call with a wrong signature; if it came from Meta, check app_secret")
	}
	if status != http.StatusOK {
		return status
	}
	var n notification
	if err := json.Unmarshal(body, &n); err != nil {
		// An app can subscribe to other fields, whose values have other shapes. The rest is still decoded.
		if _, odd := errors.AsType[*json.UnmarshalTypeError](err); !odd {
			h.log.Warn("a signed webhook call is not JSON", zap.Error(err))
			return http.StatusBadRequest
		}
	}
	if messages := h.read(n); len(messages) > 0 {
		h.noteNewest(messages)
		if err := h.receiver.Receive(ctx, messages...); err != nil {
			h.log.Warn("could not store messages; Meta will deliver them again", zap.Error(err))
			return http.StatusServiceUnavailable
		}
	}
	return http.StatusOK
}

func (h *webhook) readSigned(ctx context.Context, w http.ResponseWriter, r *http.Request) (body []byte, status int) {
	digits, ok := strings.CutPrefix(r.Header.Get("X-Hub-Signature-256"), "sha256=")
	signature, err := hex.DecodeString(digits)
	switch {
	case !ok || err != nil || len(signature) != sha256.Size:
		return nil, http.StatusUnauthorized
	case r.ContentLength > maxBody:
		return nil, http.StatusRequestEntityTooLarge
	case r.ContentLength < 0 || r.ContentLength > smallBody:
		select {
		case h.largeReads <- struct{}{}:
			defer func() { <-h.largeReads }()
		case <-ctx.Done():
			return nil, http.StatusServiceUnavailable
		}
	}
	body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, http.StatusRequestEntityTooLarge
	} else if err != nil {
		return nil, http.StatusBadRequest
	}
	mac := hmac.New(sha256.New, []byte(h.conn.Text("app_secret")))
	mac.Write(body)
	if !hmac.Equal(mac.Sum(nil), signature) {
		return nil, http.StatusUnauthorized
	}
	return body, http.StatusOK
}
