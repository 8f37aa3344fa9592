package discord

import (
	"context"
	"net/http"

	"github.com/bwmarrin/discordgo"

	"gateway/channels"
	"gateway/channels/internal/fault"
)

const maxThreadName = 100

// OpenThread implements [channels.Threader]. A thread is a chat of its own, with the id of the message that it hangs under.
func (a *Adapter) OpenThread(ctx context.Context, under channels.Posted, title string) (channels.Address, error) {
	thread := struct {
		Name string `json:"name"`
	}{channels.Cut(title, maxThreadName)}
	err := a.call(ctx, http.MethodPost, discordgo.EndpointChannelMessageThread(under.Chat, under.ID), thread, nil)
	if err != nil && !refused(err, discordgo.ErrCodeThreadAlreadyCreatedForThisMessage) {
		return channels.Address{}, fault.WithRemedy(err, "post to a text channel, and give the bot Create Public Threads there")
	}
	return channels.Address{Chat: under.ID}, nil
}
