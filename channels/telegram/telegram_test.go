package telegram

import (
	"testing"

	"go.uber.org/zap/zaptest"

	"gateway/channels"
	"gateway/channels/channeltest"
	"gateway/internal/sim"
	"gateway/internal/sim/telegramsim"
)

func TestContract(t *testing.T) {
	channeltest.Run(t, func(t *testing.T) (sim.Platform, channels.Adapter) {
		s := telegramsim.New()
		return s, New(s.Connection(), zaptest.NewLogger(t))
	})
}
