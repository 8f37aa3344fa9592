package setup

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"gateway/channels"
	"gateway/config/secret"
)

const (
	pairTimeout  = 10 * time.Minute
	replyTimeout = 15 * time.Second
)

// pair makes an owner of whoever sends the bot a code that only this terminal
// shows. It needs no daemon, and so leaves no state that belongs to the wrong user.
func (w *wizard) pair(ctx context.Context) error {
	listening, stop := context.WithTimeout(ctx, pairTimeout)
	adapter := w.platform.New(w.conn, zap.NewNop())
	receiver := &codeReceiver{code: rand.Text()[:8], owner: make(chan channels.Message, 1)}
	receiver.connected = func(bot string) {
		w.say("\nTo become the owner, send %s this direct message (Ctrl-C leaves it for later):\n\n  pair %s\n", channels.Visible(bot), receiver.code)
	}
	ended := make(chan error, 1)
	var wg sync.WaitGroup
	defer wg.Wait()
	defer stop()
	wg.Go(func() { ended <- adapter.Run(listening, receiver) })

	var err error
	select {
	case m := <-receiver.owner:
		err = w.welcome(ctx, adapter, m)
	case err = <-ended:
		if ctx.Err() != nil {
			return nil
		} else if listening.Err() != nil {
			err = errors.New("the code was not sent in time")
		}
	}
	if err != nil {
		mask := secret.NewMasker(w.secrets()...)
		return fmt.Errorf("the config is written, but has no owner yet: %s", mask.Mask(err.Error()))
	}
	return nil
}

func (w *wizard) welcome(ctx context.Context, adapter channels.Adapter, m channels.Message) error {
	if err := w.saveOwner(m.Sender.ID); err != nil {
		return err
	}
	w.Owner = m.Sender.ID
	w.say("The owner is %s, id %s.", channels.Visible(m.Sender.Name), w.Owner)

	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	reply := adapter.Format("You are this bot's owner. It will answer once the gateway is started.")
	if _, err := adapter.Send(ctx, channels.Outgoing{To: m.Address, Text: &reply[0]}); err != nil {
		w.say("The bot could not answer them; `gateway doctor` may say why.")
	}
	return nil
}

// codeReceiver is a [channels.Receiver] that waits for one message, and drops all others.
type codeReceiver struct {
	code      string
	owner     chan channels.Message
	connected func(botName string)

	greeted, opened sync.Once
}

func (d *codeReceiver) Connected(botName string) { d.greeted.Do(func() { d.connected(botName) }) }

func (d *codeReceiver) Receive(_ context.Context, messages ...channels.Message) error {
	for _, m := range messages {
		typed := strings.TrimSpace(strings.TrimPrefix(strings.ToUpper(strings.Trim(m.Text, " \n`/")), "PAIR "))
		if m.Kind == channels.DM && !m.Sender.Bot && typed == d.code {
			d.opened.Do(func() { d.owner <- m })
		}
	}
	return nil
}

func (*codeReceiver) Press(context.Context, channels.Press) (channels.PressResult, error) {
	return channels.PressResult{Text: "The gateway is being set up.", Refused: true}, nil
}

func (*codeReceiver) Recall(context.Context, string) (string, error) { return "", nil }

func (*codeReceiver) Remember(context.Context, string, string) error { return nil }
