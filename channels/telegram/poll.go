package telegram

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	tgbotapi "github.com/go-telegram-bot-api/telegram-bot-api/v5"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"gateway/channels"
	"gateway/channels/internal/memo"
)

const (
	maxAnswerText = 200
	maxAnswering  = 32 // answers to presses in flight
)

// Run implements [channels.Adapter]. It keeps no offset across runs: Telegram
// repeats what was not confirmed, and a message's key makes that harmless.
func (a *Adapter) Run(ctx context.Context, r channels.Receiver) error {
	p := poller{Adapter: a, receiver: r}
	p.answers.SetLimit(maxAnswering)
	defer func() { _ = p.answers.Wait() }() // they log their own failures

	if err := a.call(ctx, "getMe", nil, &p.me); err != nil {
		return err
	}
	// The first poll returns at once, and shows that no webhook is in the way.
	updates, err := a.poll(ctx, 0, 0)
	if err == nil {
		r.Connected("@" + p.me.UserName)
	}
	for err == nil {
		if updates, err = p.deliverWhole(ctx, updates); err == nil {
			updates, err = a.poll(ctx, offsetAfter(updates), a.pollWait)
		}
	}
	return err
}

// offsetAfter confirms one batch and no more. Ids start afresh after an idle
// week, so an older offset could discard new updates.
func offsetAfter(updates []update) int64 {
	if len(updates) == 0 {
		return 0
	}
	return updates[len(updates)-1].ID + 1
}

func (a *Adapter) poll(ctx context.Context, offset int64, wait time.Duration) ([]update, error) {
	params := tgbotapi.Params{
		"timeout":         strconv.Itoa(int(wait.Seconds())),
		"allowed_updates": `["message","callback_query"]`, // omitted, it keeps whatever was last set
	}
	params.AddNonZero64("offset", offset)
	var updates []update
	err := a.request(ctx, wait+a.pollGrace, "getUpdates", params, nil, &updates)
	if _, odd := errors.AsType[*json.UnmarshalTypeError](err); odd && offsetAfter(updates) > 1 {
		// The rest was decoded. Failing would fetch the same batch for ever.
		a.log.Warn("an update has a field of an unexpected type", zap.Error(err))
		return updates, nil
	}
	return updates, err
}

// poller is the state of one Run.
type poller struct {
	*Adapter
	receiver channels.Receiver
	me       tgbotapi.User
	answers  errgroup.Group
	breaks   memo.Cache[time.Time] // when each person's last text was sent, if it may have been split
}

// deliver returns nil once every update may be confirmed. Messages go first,
// so that a /stop beats an Approve of the same batch.
func (p *poller) deliver(ctx context.Context, updates []update) error {
	var messages []channels.Message
	for _, u := range updates {
		m, ok := u.toMessage(p.me)
		if !ok {
			continue
		}
		former, err := p.formerID(ctx, u.Message.Chat)
		if err != nil {
			return fmt.Errorf("looking up a group's former id: %w", err)
		}
		m.Parent, m.Pieced = former, p.mayBeRest(m)
		messages = append(messages, m)
	}
	if len(messages) > 0 {
		if err := p.receiver.Receive(ctx, messages...); err != nil {
			return fmt.Errorf("storing messages: %w", err)
		}
	}
	for _, u := range updates {
		if u.Callback == nil {
			continue
		}
		result := channels.PressResult{Text: "That button no longer works.", Refused: true}
		if press, ok := u.Callback.toPress(); ok {
			var err error
			if result, err = p.receiver.Press(ctx, press); err != nil {
				return fmt.Errorf("storing a button press: %w", err)
			}
		}
		p.answers.Go(func() error {
			p.answer(ctx, u.Callback.ID, result)
			return nil
		})
	}
	return nil
}

func (p *poller) answer(ctx context.Context, id string, result channels.PressResult) {
	params := tgbotapi.Params{"callback_query_id": id, "text": channels.Cut(result.Text, maxAnswerText)}
	params.AddBool("show_alert", result.Refused)
	err := p.request(ctx, p.pollGrace, "answerCallbackQuery", params, nil, nil)
	// A press made while we were away is too old to answer, and still counts.
	if err != nil && ctx.Err() == nil && !refusedWith(err, "query is too old") {
		p.log.Warn("could not answer a button press", zap.Error(err))
	}
}
