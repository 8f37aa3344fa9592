package all

import (
	"testing"

	"go.uber.org/zap"

	"gateway/config"
)

func TestDescriptorsAreWhole(t *testing.T) {
	owners := map[string]string{}
	for _, p := range Platforms {
		if p.Title == "" || p.TokenVariable == "" || p.Prefix == "" {
			t.Errorf("%s lacks a title, a token's variable or a prefix", p.Name)
		}
		if cards := p.New(config.Connection{}, zap.NewNop()).Limits().CardCommand > 0; cards != p.Cards {
			t.Errorf("%s: Cards is %v, and its adapter says %v", p.Name, p.Cards, cards)
		}
		for _, k := range p.Keys {
			if other, taken := owners[k.Name]; taken {
				t.Errorf("%s and %s both have the key %s", other, p.Name, k.Name)
			}
			owners[k.Name] = p.Name
		}
	}
}
