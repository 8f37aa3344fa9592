package channeltest

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"gateway/channels"
	"gateway/config"
	"gateway/config/secret"
)

// SurvivesAProxy checks that a refusal by something in front of the platform,
// such as a firewall, neither drops a message nor stops the channel.
func SurvivesAProxy(t *testing.T, chat string, open func(config.Connection) channels.Adapter) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "<h1>Blocked</h1>", http.StatusForbidden)
	}))
	defer proxy.Close()
	a := open(config.Connection{Token: secret.New("token"), APIURL: proxy.URL + "/api"})
	_, sendErr := a.Send(t.Context(), channels.Outgoing{To: channels.Address{Chat: chat}, Text: &channels.Part{Markup: "x"}})
	for _, err := range []error{sendErr, a.Run(t.Context(), &Bot{})} {
		if err == nil || channels.IsFinal(err) {
			t.Errorf("got %v (final: %v)", err, channels.IsFinal(err))
		}
	}
}
