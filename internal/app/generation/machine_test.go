package generation

import (
	"context"
	"errors"
	"net/netip"
	"strings"
	"testing"
)

func TestLoopbackNeedsEveryAddress(t *testing.T) {
	resolve := func(_ context.Context, _, host string) (addresses []netip.Addr, err error) {
		for text := range strings.FieldsSeq(host) {
			a, err := netip.ParseAddr(text)
			if err != nil {
				return nil, errors.New("no such host")
			}
			addresses = append(addresses, a)
		}
		return addresses, nil
	}
	for host, want := range map[string]bool{
		"127.0.0.1": true, "127.0.0.1 ::1": true, "::ffff:127.0.0.1": true,
		"0.0.0.0": false, "::": false, "127.0.0.1 192.0.2.1": false, "unknown": false, "": false,
	} {
		if got := IsLoopback(t.Context(), resolve, host); got != want {
			t.Errorf("%q: got %t", host, got)
		}
	}
}
