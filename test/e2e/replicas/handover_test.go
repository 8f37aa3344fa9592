package replicas_test

import (
	"io"
	"log"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"

	"gateway/test/rig"
	"gateway/test/sim/pgtest"
	"gateway/test/sim/telegramsim"
)

func TestAReplicaThatLosesThePlatformHandsItsChannelOver(t *testing.T) {
	t.Parallel()
	chat := telegramsim.New()
	config := rig.Config{Gateway: database(pgtest.Database(t), "15s"), Channel: `owner_user_id: "$U0"`}
	platform, err := url.Parse(chat.Connection().APIURL)
	first, second := rig.New(t, chat), rig.New(t, nil)
	first.Must(err)
	proxy := httputil.NewSingleHostReverseProxy(platform)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	route := httptest.NewServer(proxy) // the first replica's own way to the platform
	t.Cleanup(route.Close)

	first.Configure(config)
	yaml, err := os.ReadFile(first.Config)
	first.Must(err)
	first.Must(first.WriteConfig(strings.ReplaceAll(string(yaml), platform.String(), route.URL)))
	first.Start()
	second.Chat = chat
	second.Configure(config)
	second.Launch()
	second.AwaitLog("gateway is ready")

	first.Must(route.Listener.Close())
	route.CloseClientConnections()
	second.AwaitLog("channel is connected", `"channel":"chat"`)
	second.Await(second.Tell(0, "hello"), "echo: hello")
	out, _ := first.CLI("status")
	if log := first.Daemon.Log(); strings.Count(log, "channel is down") != 1 || !strings.Contains(out, "STUCK") || strings.Contains(out, "NOT READY") {
		t.Errorf("the first replica's status is %s", out)
	}
}
