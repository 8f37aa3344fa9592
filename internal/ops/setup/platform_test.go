package setup

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/zap"

	"gateway/approval"
	"gateway/channels"
	"gateway/channels/all"
	"gateway/config"
	"gateway/internal/ops/lint"
)

type pigeonAdapter struct {
	channels.Adapter
	conn config.Connection
}

var pigeon = channels.Platform{
	Platform: config.Platform{
		Name: "pigeon", Title: "Pigeon", TokenVariable: "PIGEON_TOKEN",
		Keys: []config.PlatformKey{
			{Name: "ring", Kind: config.SecretKey, Variable: "PIGEON_RING", Label: "Ring"},
			{Name: "loft_host", Kind: config.HostKey, Default: "127.0.0.1"},
			{Name: "loft_port", Kind: config.PortKey, Default: "7001"},
		},
		HostKey: "loft_host", PortKey: "loft_port", ChatVariable: "PIGEON_APPROVAL_CHAT",
		Prefix: "~", Cards: true, CardsGoHome: true, SpellUser: strings.ToLower,
	},
	New:   func(c config.Connection, _ *zap.Logger) channels.Adapter { return pigeonAdapter{conn: c} },
	Guide: func() string { return "Ask at the loft." },
}

func TestADescriptorAloneAddsAPlatform(t *testing.T) {
	platforms := append(slices.Clone(all.Platforms), pigeon)
	file := filepath.Join(t.TempDir(), "gateway.yaml")
	for name, value := range map[string]string{
		"HOME": t.TempDir(), "XDG_STATE_HOME": t.TempDir(), "XDG_DATA_HOME": t.TempDir(),
		"PIGEON_TOKEN": "token-of-the-bird", "PIGEON_RING": "ring-of-the-bird", "PIGEON_APPROVAL_CHAT": "roof",
	} {
		t.Setenv(name, value)
	}
	err := Run(t.Context(), Options{
		File: file, Platform: "pigeon", Model: "ollama/any", Owner: "ME", SkipChecks: true,
		Platforms: platforms, FileOf: func(string) string { return "" }, Out: io.Discard,
	})
	if err != nil {
		t.Fatal(err)
	}
	if err := os.Unsetenv("PIGEON_RING"); err != nil { // so that it must come from what was written
		t.Fatal(err)
	}
	cfg, host, findings := lint.Load(t.Context(), config.Options{File: file, Platforms: platforms.Config()})
	if cfg == nil {
		t.Fatal(findings)
	}
	ch := cfg.Channel("pigeon")
	conn := platforms.NewAdapter(ch.Connection, zap.NewNop()).(pigeonAdapter).conn
	route := approval.Policy{Config: cfg, Channel: ch, Machine: host}.Route()
	for what, holds := range map[string]bool{
		"its adapter gets its keys":  conn.Token.Reveal() == "token-of-the-bird" && conn.Text("ring") == "ring-of-the-bird",
		"its secret is masked":       slices.Contains(cfg.Secrets, conn.Own["ring"]),
		"ids are spelt its way":      ch.Owner == "me",
		"the channel has its traits": ch.Platform.Prefix == "~",
		"cards take its fallbacks":   slices.Equal(route.Chats, []string{"roof"}),
		"its listener is known":      slices.ContainsFunc(cfg.Listeners(), func(l config.Listener) bool { return l.Port == 7001 }),
		"its keys are in the schema": strings.Contains(string(config.Schema(platforms.Config())), `"loft_port"`),
	} {
		if !holds {
			t.Errorf("not so: %s", what)
		}
	}
}
