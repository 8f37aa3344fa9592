package whatsapp

import (
	"strings"
	"testing"

	"go.uber.org/zap"

	"gateway/test/sim/whatsappsim"
)

func TestCheckFindsAnAppThatIsNotSubscribed(t *testing.T) {
	s := whatsappsim.New()
	defer s.Close()
	a := New(s.Connection(), zap.NewNop())
	if got := a.Check(t.Context(), nil)[2]; got.Problem != "" || !strings.Contains(got.Detail, "is subscribed") {
		t.Errorf("got %+v", got)
	}
	s.Unsubscribe()
	if got := a.Check(t.Context(), nil)[2]; got.Problem == "" || !strings.HasSuffix(got.Remedy, "/200000000000002/subscribed_apps") {
		t.Errorf("got %+v", got)
	}
}
