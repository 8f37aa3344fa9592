package slack

import (
	"context"

	"gateway/channels"
)

// OpenThread implements [channels.Threader]. On Slack, a thread begins with its first reply.
func (*Adapter) OpenThread(_ context.Context, under channels.Posted, _ string) (channels.Address, error) {
	return channels.Address{Chat: under.Chat, Thread: under.ID}, nil
}
