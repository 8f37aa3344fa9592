package egress

import (
	"net"
	"net/netip"
	"sync"
	"time"
)

// ownMaxAge is how long the list of this machine's addresses is reused. They change under DHCP and IPv6 privacy.
const ownMaxAge = time.Second

var own = &addressList{read: net.InterfaceAddrs}

// OwnAddresses returns the addresses of this machine's interfaces. The caller must not change the list.
func OwnAddresses() []netip.Addr { return own.get() }

type addressList struct {
	read func() ([]net.Addr, error)

	mu    sync.Mutex
	asOf  time.Time
	addrs []netip.Addr
}

// get keeps the last list if a new one cannot be read.
func (l *addressList) get() []netip.Addr {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.asOf) < ownMaxAge {
		return l.addrs
	}
	if found, err := l.read(); err == nil {
		l.asOf, l.addrs = time.Now(), nil
		for _, a := range found {
			if prefix, err := netip.ParsePrefix(a.String()); err == nil {
				l.addrs = append(l.addrs, plain(prefix.Addr()))
			}
		}
	}
	return l.addrs
}
