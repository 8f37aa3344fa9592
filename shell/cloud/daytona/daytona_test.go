package daytona

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"gateway/config"
	"gateway/shell/box"
	"gateway/test/sim/boxsim"
	"gateway/test/sim/daytonasim"
)

// direct hands requests for any host to a stand-in, without the network.
type direct struct{ *boxsim.Vendor }

func (d direct) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	d.Mux.ServeHTTP(w, r)
	return w.Result(), nil
}

func TestNamesAreAllowedOnlyWhereTheyAreEnforced(t *testing.T) {
	vendor := daytonasim.New(t)
	vendor.Use(t)
	var s box.Spec
	s.Network, s.Sandbox.Hosts = box.NetworkAllowlist, []string{"example.com", "*.example.org"}
	create := func() error {
		c, err := newClient(new(config.Config).Environ())
		if err == nil {
			c.api.Transport = direct{vendor}
			_, err = c.create(t.Context(), s)
		}
		return err
	}
	if err := create(); !errors.Is(err, box.ErrNothingMade) || len(vendor.Boxes()) > 0 {
		t.Fatalf("a self-hosted server gave %v", err)
	}
	t.Setenv("DAYTONA_API_URL", "")
	if err := create(); err != nil {
		t.Fatal(err)
	}
	if sent := string(vendor.Boxes()[0].Request); !strings.Contains(sent, `"domainAllowList":"example.com,*.example.org"`) {
		t.Errorf("sent %s", sent)
	}
}
