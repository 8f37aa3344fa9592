package inbox

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"gateway/approval"
	"gateway/config"
	"gateway/internal/store"
	"gateway/routing"
)

func openStore(t *testing.T) *store.Store {
	t.Helper()
	s, err := store.OpenMemory(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

func TestPairingCodesAreLimitedExpireAndWorkOnce(t *testing.T) {
	now, cfg := time.Now(), &config.Config{Channels: []*config.Channel{{Name: "chat"}}}
	err := openStore(t).Write(t.Context(), func(tx *store.Tx) error {
		var codes []string
		for _, user := range []int{0, 0} {
			code, _ := offerCode(tx, "chat", approval.Person{ID: fmt.Sprint(user)}, now)
			codes = append(codes, code)
		}
		for user := 1; user <= maxCodes; user++ {
			code, _ := offerCode(tx, "chat", approval.Person{ID: fmt.Sprint(user)}, now)
			codes = append(codes, code)
		}
		if len(codes[0]) != 8 || codes[1] != "" || slices.Contains(codes[2:maxCodes+1], "") || codes[maxCodes+1] != "" {
			t.Errorf("got the codes %q", codes)
		}
		if _, err := Pair(tx, cfg, "another", codes[0], true, now); !errors.Is(err, ErrNoCode) {
			t.Errorf("another channel's code gives %v", err)
		}
		if p, err := Pair(tx, cfg, "", codes[0], true, now); err != nil || p.User != "0" || !p.Owner {
			t.Errorf("got %+v, %v", p, err)
		}
		for name, code := range map[string]string{"used": codes[0], "empty": "", "expired": codes[2]} {
			if _, err := Pair(tx, cfg, "", code, false, now.Add(routing.CodeLife+time.Second)); !errors.Is(err, ErrNoCode) {
				t.Errorf("a code that is %s gives %v", name, err)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
