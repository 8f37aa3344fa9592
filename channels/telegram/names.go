package telegram

import (
	"cmp"
	"context"
	"path"
	"strings"
	"time"

	tgbotapi "github.com/go-telegram-bot-api/telegram-bot-api/v5"
	"go.uber.org/zap"

	"gateway/channels"
)

const nameAge = 10 * time.Minute

// NameOf implements [channels.Namer]. Telegram names only people whom the bot has met.
func (a *Adapter) NameOf(ctx context.Context, id string) string {
	name, err := a.names.Load(ctx, id, nameAge, func(ctx context.Context, id string) (string, error) {
		var found struct {
			Title string `json:"title"`
			First string `json:"first_name"`
			Last  string `json:"last_name"`
		}
		err := a.call(ctx, "getChat", tgbotapi.Params{"chat_id": id}, &found)
		if channels.IsFinal(err) {
			return "", nil
		}
		return cmp.Or(found.Title, strings.TrimSpace(found.First+" "+found.Last)), err
	})
	if err != nil {
		a.log.Debug("no name for an id", zap.Error(err))
	}
	return name
}

// LinkTo implements [channels.Linker]. Only a supergroup's messages have addresses.
func (*Adapter) LinkTo(_ context.Context, in channels.Address, message string) string {
	// A supergroup's id is -100, and then ten digits or more.
	if group, ok := strings.CutPrefix(in.Chat, "-100"); ok && len(group) >= 10 {
		return "https://t.me/c/" + path.Join(strings.TrimLeft(group, "0"), in.Thread, message)
	}
	return ""
}
