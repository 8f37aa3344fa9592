package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.uber.org/zap"

	"gateway/config"
	"gateway/config/secret"
)

// model is one provider's model, with what has been learnt about it.
type model struct {
	endpoint *endpoint
	name     string
	host     string // for errors: the rest of a URL may hold a secret
	key      secret.Value
	timeout  time.Duration
	log      *zap.Logger

	health  health
	refused atomic.Uint32 // the features that it does not take
}

func newModel(c config.Model, timeout time.Duration, log *zap.Logger) (*model, error) {
	ownHost, ownURL, variable := "api.openai.com", "https://api.openai.com/v1", "OPENAI_API_KEY"
	switch c.Provider {
	case config.Anthropic:
		ownHost, ownURL, variable = "api.anthropic.com", "https://api.anthropic.com", "ANTHROPIC_API_KEY"
	case config.Ollama:
		ownURL = "http://localhost:11434"
	}
	base := strings.TrimRight(cmp.Or(c.BaseURL, ownURL), "/")
	u, err := url.Parse(base)
	if err != nil || u.Host == "" {
		return nil, fmt.Errorf("%w: the base_url of %s is not a URL; write it like %s", ErrNoModel, c.Name, ownURL)
	}
	if u.Hostname() == ownHost && c.APIKey.Empty() {
		return nil, fmt.Errorf("%w: %s needs a key; set %s or the agent's api_key", ErrNoModel, c.Name, variable)
	}

	m := &model{name: c.Name, host: u.Host, key: c.APIKey, timeout: timeout, log: log}
	// People write these two addresses both with and without the version.
	switch root := strings.TrimSuffix(base, "/v1"); c.Provider {
	case config.Anthropic:
		m.endpoint = newAnthropic(c, root)
	case config.Ollama:
		m.endpoint = newOpenAI(c, root+"/v1")
	default:
		m.endpoint = newOpenAI(c, base)
	}
	return m, nil
}

// effort is how long to persist with one model.
type effort struct {
	attempts int
	maxPause time.Duration
}

var (
	withFallback = effort{attempts: 2, maxPause: 3 * time.Second}
	lastResort   = effort{attempts: 4, maxPause: time.Minute}
)

// complete asks the model, and keeps its health up to date.
func (m *model) complete(ctx context.Context, r Request, e effort) (Reply, error) {
	bounded, cancel := context.WithTimeout(ctx, m.timeout)
	defer cancel()
	reply, f := m.persist(bounded, r, e)
	switch {
	case f == nil:
		m.health.succeeded()
		return reply, nil
	case ctx.Err() != nil:
		return Reply{}, ctx.Err()
	case bounded.Err() != nil:
		f = &failure{kind: timedOut, message: "no complete answer within " + m.timeout.String()}
	}
	if f.kind.blamesModel() {
		m.health.failed(time.Now(), f.retryAfter)
	}
	return Reply{}, m.explain(f)
}

// persist repeats a request until it is answered or not worth repeating.
func (m *model) persist(ctx context.Context, r Request, e effort) (Reply, *failure) {
	pauses := backoff.ExponentialBackOff{
		InitialInterval: 400 * time.Millisecond, RandomizationFactor: 0.5, Multiplier: 3, MaxInterval: e.maxPause,
	}
	omit := feature(m.refused.Load())
	for attempts := 0; ; {
		sent := r.without(omit)
		out := draft{onText: sent.OnText}
		err := m.endpoint.attempt(ctx, sent, omit, &out)
		if err == nil || errors.Is(err, errDraftFull) {
			m.refused.Or(uint32(omit & lasting))
			return out.reply(), nil
		}
		f := classify(err)
		if ctx.Err() != nil {
			return Reply{}, f
		}
		if refused := f.refusedFeature(sent) &^ omit; refused != 0 {
			m.log.Info("asking again without what the model refused", zap.Stringer("without", refused), zap.Error(m.explain(f)))
			omit |= refused
			continue
		}

		attempts++
		pause := cmp.Or(f.retryAfter, pauses.NextBackOff())
		deadline, _ := ctx.Deadline()
		if !f.kind.passes() || attempts >= e.attempts || pause > e.maxPause || pause > time.Until(deadline) {
			return Reply{}, f
		}
		m.log.Warn("model call failed; retrying", zap.Duration("in", pause), zap.Error(m.explain(f)))
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return Reply{}, f
		}
	}
}

// explain turns f into an error that names model, cause and remedy. It wraps
// no error of a library, as those hold the request and with it the key.
func (m *model) explain(f *failure) error {
	cause := f.message
	if !m.key.Empty() {
		cause = strings.ReplaceAll(cause, m.key.Reveal(), m.key.String())
	}
	cause = strings.TrimSuffix(oneLine(cause), ".")
	if f.status != 0 {
		cause = strings.TrimSuffix(fmt.Sprintf("HTTP %d: %s", f.status, cause), ": ")
	}
	if f.kind == contextFull {
		return fmt.Errorf("model %s at %s: %w (%s)", m.name, m.host, ErrContextFull, cause)
	}
	return fmt.Errorf("model %s at %s: %s; %s", m.name, m.host, cause, f.kind.remedy())
}

// oneLine makes a server's words fit for a log line or a chat message.
func oneLine(s string) string {
	const limit = 300
	s = strings.Join(strings.Fields(s), " ")
	if len(s) > limit {
		s = s[:limit] + "…"
	}
	return strings.ToValidUTF8(s, "")
}
