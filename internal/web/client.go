package web

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"syscall"
	"time"

	"gateway/channels"
	"gateway/config/secret"
	"gateway/internal/store"
)

// ErrNoDaemon reports that nothing listens in a state folder.
var ErrNoDaemon = errors.New("no gateway is running")

// Client calls the daemon through its socket. What the daemon refuses is an [*Error].
type Client struct {
	http  http.Client
	token secret.Value
}

// Dial returns a client of the daemon that runs on a state folder, or [ErrNoDaemon]. It writes nothing there.
func Dial(stateDir string) (*Client, error) {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return atSocket(stateDir, func(path string) (net.Conn, error) {
			return (&net.Dialer{Timeout: 5 * time.Second}).DialContext(ctx, "unix", path)
		})
	}
	conn, err := dial(context.Background(), "", "")
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("this user may not open the state in %s; run the command with sudo, or as the gateway's user", stateDir)
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED):
		return nil, fmt.Errorf("%w on the state in %s; start one with `gateway start`, or name its config with --config", ErrNoDaemon, stateDir)
	case err != nil:
		return nil, err
	}
	conn.Close()
	token, err := readToken(stateDir)
	if err != nil {
		return nil, fmt.Errorf("cannot read the daemon's token: %w; a restart writes a new one", err)
	}
	return &Client{http.Client{Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}, token}, nil
}

// Status returns how the daemon stands.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return call[Status](ctx, c, requestTimeout, http.MethodGet, "/api/status", nil)
}

// Steer has a channel pause, resume or reconnect.
func (c *Client) Steer(ctx context.Context, channel, action string) (ChannelStatus, error) {
	return call[ChannelStatus](ctx, c, requestTimeout, http.MethodPost, "/api/channels/"+url.PathEscape(channel)+"/"+action, nil)
}

// LoginLink returns an address that logs a browser in, once.
func (c *Client) LoginLink(ctx context.Context) (string, error) {
	link, err := call[loginLink](ctx, c, requestTimeout, http.MethodPost, "/api/console/link", nil)
	return link.URL, err
}

// Pending returns the requests that wait for a decision, the most urgent first.
func (c *Client) Pending(ctx context.Context) ([]Pending, error) {
	list, err := call[pendingList](ctx, c, requestTimeout, http.MethodGet, "/api/approval/pending", nil)
	return list.Pending, err
}

// Resolve approves or denies a request.
func (c *Client) Resolve(ctx context.Context, answer Resolution) (Resolved, error) {
	return call[Resolved](ctx, c, requestTimeout, http.MethodPost, "/api/approval/resolve", answer)
}

// Jobs returns the commands and jobs that are running.
func (c *Client) Jobs(ctx context.Context) ([]Job, error) {
	return call[[]Job](ctx, c, requestTimeout, http.MethodGet, "/api/jobs", nil)
}

// Tail returns a command or a job with its output.
func (c *Client) Tail(ctx context.Context, id string) (Job, error) {
	return call[Job](ctx, c, requestTimeout, http.MethodGet, "/api/jobs/"+url.PathEscape(id), nil)
}

// StopJob ends a command or a job.
func (c *Client) StopJob(ctx context.Context, id string) (Job, error) {
	return call[Job](ctx, c, requestTimeout, http.MethodPost, "/api/jobs/"+url.PathEscape(id)+"/stop", struct{}{})
}

// Grants returns the grants in force.
func (c *Client) Grants(ctx context.Context) ([]Grant, error) {
	list, err := call[grantList](ctx, c, requestTimeout, http.MethodGet, "/api/approval/allow-list", nil)
	return list.Grants, err
}

// Revoke ends a grant.
func (c *Client) Revoke(ctx context.Context, id string) error {
	_, err := call[struct{}](ctx, c, requestTimeout, http.MethodDelete, "/api/approval/allow-list", grantFilter{ID: id})
	return err
}

// CreateToken makes a token that only reads.
func (c *Client) CreateToken(ctx context.Context, name string, scope store.TokenScope) (NewToken, error) {
	return call[NewToken](ctx, c, requestTimeout, http.MethodPost, "/api/tokens", tokenBody{name, scope})
}

// Tokens returns the tokens that only read.
func (c *Client) Tokens(ctx context.Context) ([]store.Token, error) {
	list, err := call[tokenList](ctx, c, requestTimeout, http.MethodGet, "/api/tokens", nil)
	return list.Tokens, err
}

// RevokeToken ends one of them.
func (c *Client) RevokeToken(ctx context.Context, name string) error {
	_, err := call[store.Token](ctx, c, requestTimeout, http.MethodDelete, "/api/tokens/"+url.PathEscape(name), nil)
	return err
}

// Usage returns the tokens of the last days, today included.
func (c *Client) Usage(ctx context.Context, days int) ([]store.Usage, error) {
	list, err := call[usageList](ctx, c, requestTimeout, http.MethodGet, fmt.Sprint("/api/usage?days=", days), nil)
	return list.Usage, err
}

// Pairings returns those who hold a live code, and those who are in.
func (c *Client) Pairings(ctx context.Context) (Pairings, error) {
	return call[Pairings](ctx, c, requestTimeout, http.MethodGet, "/api/pairing/pending", nil)
}

// Pair admits the holder of a code. They become the owner if that is asked, and the config names none.
func (c *Client) Pair(ctx context.Context, code string, owner bool) (Pairing, error) {
	return call[Pairing](ctx, c, requestTimeout, http.MethodPost, "/api/pairing/approve", pairBody{Code: code, Owner: owner})
}

// Unpair takes back a pairing or a code.
func (c *Client) Unpair(ctx context.Context, channel, user string) (Pairing, error) {
	return call[Pairing](ctx, c, requestTimeout, http.MethodPost, "/api/pairing/revoke", unpairBody{channel, user})
}

// Audit returns the entries that match the query, newest first.
func (c *Client) Audit(ctx context.Context, query url.Values) ([]store.AuditEntry, error) {
	list, err := call[auditList](ctx, c, requestTimeout, http.MethodGet, "/api/audit?"+query.Encode(), nil)
	return list.Entries, err
}

// VerifyAudit has the daemon recompute the audit chain.
func (c *Client) VerifyAudit(ctx context.Context) (Verification, error) {
	return call[Verification](ctx, c, longTimeout, http.MethodGet, "/api/audit/verify", nil)
}

// PruneAudit removes the entries from before a time, a date or an age such as 90d.
func (c *Client) PruneAudit(ctx context.Context, before string) (Pruned, error) {
	return call[Pruned](ctx, c, longTimeout, http.MethodPost, "/api/audit/prune", pruneBody{before})
}

// ExportAudit writes the audit chain, oldest first. The query may have since, until and format.
func (c *Client) ExportAudit(ctx context.Context, query url.Values, w io.Writer) error {
	return c.exchange(ctx, longTimeout, http.MethodGet, "/api/audit/export?"+query.Encode(), nil, copyTo(w))
}

// Backup writes a copy of the database. After an error, what was written is incomplete.
func (c *Client) Backup(ctx context.Context, w io.Writer) error {
	return c.exchange(ctx, longTimeout, http.MethodGet, "/api/backup", nil, copyTo(w))
}

func call[T any](ctx context.Context, c *Client, limit time.Duration, method, path string, payload any) (answer T, err error) {
	err = c.exchange(ctx, limit, method, path, payload, func(body io.Reader) error { return json.NewDecoder(body).Decode(&answer) })
	return answer, err
}

func copyTo(w io.Writer) func(io.Reader) error {
	return func(body io.Reader) error {
		_, err := io.Copy(w, body)
		return err
	}
}

// exchange hands a successful answer to read. It waits a little longer than the
// daemon's own limit, so as to hear why that was reached.
func (c *Client) exchange(ctx context.Context, limit time.Duration, method, path string, payload any, read func(io.Reader) error) error {
	ctx, cancel := context.WithTimeout(ctx, limit+5*time.Second)
	defer cancel()
	var body bytes.Buffer
	if payload != nil {
		if err := json.NewEncoder(&body).Encode(payload); err != nil {
			return err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, "http://localhost"+path, &body)
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+c.token.Reveal())
	resp, err := c.http.Do(req)
	if err != nil {
		return fmt.Errorf("the daemon did not answer: %w", channels.WithoutURL(err))
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		refusal := &Error{Status: resp.StatusCode}
		if json.NewDecoder(resp.Body).Decode(refusal) != nil {
			refusal.Message = "the daemon answered " + resp.Status + "; if it is an older version than this command, restart it"
		}
		return refusal
	}
	if err = read(resp.Body); errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the daemon broke off its answer; its log says why")
	}
	return err
}
