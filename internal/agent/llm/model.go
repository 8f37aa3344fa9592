package llm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.uber.org/zap"

	"gateway/channels"
	"gateway/config"
)

// model is one provider's model, with what has been learnt about it.
type model struct {
	settings config.Model
	endpoint *endpoint
	api      config.API
	id       string // marks the reasoning that it made
	host     string // for errors: the rest of a URL may hold a secret
	hint     string // on how to name a model there
	schemas  *schemas
	timeout  time.Duration
	log      *zap.Logger

	loadedURL string // set for Ollama alone

	health       health
	adjustments  atomic.Uint32 // that every request needs
	refusedTools sync.Map      // by name
	tooManyTools sync.Once
	// thinksUnmarked is set once a reply has begun with a thought and no tag. Its drafts would show such thoughts.
	thinksUnmarked atomic.Bool
}

func newModel(c config.Model, schemas *schemas, timeout time.Duration, log *zap.Logger) (*model, error) {
	u, api, err := locate(c)
	if err != nil {
		return nil, err
	}
	place, known := sha256.Sum256([]byte(u.Host+u.Path)), quirksOf(c, u.Hostname())
	m := &model{
		settings: c, endpoint: connect(c, u, api), api: api, id: fmt.Sprintf("%s@%x", c.Name, place[:6]),
		host: u.Host, hint: known.hint, schemas: schemas, timeout: timeout, log: log, loadedURL: loadedModelsURL(c, *u),
	}
	if api == config.Responses && !within(u.Hostname(), openAIHost) {
		m.hint = cmp.Or(m.hint, "if the server has no Responses API, set `api: chat`")
	}
	m.adjustments.Store(uint32(known.adjust))
	return m, nil
}

// patience is how long to persist with one model.
type patience struct {
	attempts int
	maxPause time.Duration
}

var (
	withFallback = patience{attempts: 2, maxPause: 3 * time.Second}
	lastResort   = patience{attempts: 4, maxPause: time.Minute}
)

// complete asks the model, and keeps its health up to date.
func (m *model) complete(ctx context.Context, r Request, p patience) (Reply, error) {
	bounded, cancel := context.WithTimeout(ctx, m.timeout)
	defer cancel()
	reply, f := m.persist(bounded, r, p)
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
func (m *model) persist(ctx context.Context, r Request, p patience) (Reply, *failure) {
	pauses := backoff.ExponentialBackOff{
		InitialInterval: 400 * time.Millisecond, RandomizationFactor: 0.5, Multiplier: 3, MaxInterval: p.maxPause,
	}
	n := negotiation{model: m, adjust: adjustment(m.adjustments.Load())}
	for attempts := 1; ; attempts++ {
		reply, f := n.ask(ctx, r)
		if f == nil || ctx.Err() != nil {
			return reply, f
		}
		if f.kind == badCall && attempts == 1 {
			continue // the next sample is often well formed, and waiting does not help
		}
		pause := cmp.Or(f.retryAfter, pauses.NextBackOff())
		deadline, _ := ctx.Deadline()
		if !f.kind.isTemporary() || attempts >= p.attempts || pause > p.maxPause || pause > time.Until(deadline) {
			return Reply{}, f
		}
		m.log.Warn("model call failed; retrying", zap.Duration("in", pause), zap.Error(m.explain(f)))
		if !channels.Sleep(ctx, pause) {
			return Reply{}, f
		}
	}
}

// negotiation is what one call has found that the model needs. The model remembers it once it has worked.
type negotiation struct {
	*model
	adjust  adjustment
	leftOut []string // tools
}

// ask sends r, and sends it again at once for as long as the failure suggests a change to it.
func (n *negotiation) ask(ctx context.Context, r Request) (Reply, *failure) {
	var beforeGuess *failure
	for {
		sent := n.prepare(r, n.adjust, n.leftOut)
		reply, err := n.attempt(ctx, sent, n.adjust)
		if err == nil {
			n.remember()
			reply.EffortRefused = n.adjust.has(noEffort)
			return reply, nil
		}
		f := classify(err)
		switch cure, tool := f.cure(sent, n.useful(sent)&^n.adjust), f.refusedTool(sent.Tools); {
		case ctx.Err() != nil:
			return Reply{}, f
		case tool != "" && n.adjust.has(plainSchemas):
			n.log.Warn("the model refuses a tool, so it is left out", zap.String("tool", tool), zap.Error(n.explain(f)))
			n.leftOut = append(n.leftOut, tool)
		case cure != 0:
			level := zap.InfoLevel
			if cure == noEffort { // the operator chose it, and pays for the difference
				level = zap.WarnLevel
			}
			n.log.Log(level, "the model refused a request; asking again", zap.Stringer("with", cure), zap.Error(n.explain(f)))
			if n.adjust |= cure; cure.has(guesses) {
				beforeGuess = cmp.Or(beforeGuess, f)
			}
		case f.kind == badRequest:
			return Reply{}, cmp.Or(beforeGuess, f)
		default:
			return Reply{}, f
		}
	}
}

func (n *negotiation) remember() {
	n.adjustments.Or(uint32(n.adjust &^ oneCallOnly))
	for _, name := range n.leftOut {
		n.refusedTools.Store(name, true)
	}
}

// attempt asks once.
func (m *model) attempt(ctx context.Context, r Request, a adjustment) (Reply, error) {
	if err := m.checkFit(ctx, r); err != nil {
		return Reply{}, err
	}
	out := draft{onText: r.OnText, tools: r.Tools, asked: r.Messages}
	if m.thinksUnmarked.Load() {
		out.onText = nil
	}
	if err := m.endpoint.attempt(ctx, r, a, &out); err != nil && !errors.Is(err, errDraftFull) {
		return Reply{}, err
	}
	if err := m.checkFit(ctx, r); err != nil { // this request may be the one that loaded the model
		return Reply{}, err
	}
	reply, err := out.reply(m.id)
	if out.text.unopened && !wasShown(r.Messages, "/think") {
		m.thinksUnmarked.Store(true)
	}
	return reply, err
}

// explain turns f into an error that names model, cause and remedy. It wraps
// no error of a library, as those hold the request and with it the key.
func (m *model) explain(f *failure) error {
	cause, key := f.message, m.settings.APIKey
	if !key.Empty() {
		cause = strings.ReplaceAll(cause, key.Reveal(), key.String())
	}
	cause = strings.TrimSuffix(channels.OneLine(cause, 300), ".")
	if f.status != 0 {
		cause = strings.TrimSuffix(fmt.Sprintf("HTTP %d: %s", f.status, cause), ": ")
	}
	if f.kind == contextFull {
		return fmt.Errorf("model %s at %s: %w (%s)", m.settings.Name, m.host, ErrContextFull, cause)
	}
	remedy := f.remedy()
	if f.kind == notFound && m.hint != "" {
		remedy += " (" + m.hint + ")"
	}
	return fmt.Errorf("model %s at %s: %s; %s", m.settings.Name, m.host, cause, remedy)
}
