package config

import (
	"net"
	"strconv"
)

// Network is the value of sandbox.network.
type Network int

// The values. The zero one is the safe one.
const (
	NetworkOff  Network = iota // false
	NetworkAsk                 // sandbox.hosts, and what a person approves
	NetworkOpen                // true
)

// String returns the value as it is written in a file.
func (n Network) String() string { return [...]string{"false", "ask", "true"}[n] }

// MarshalJSON keeps true and false as booleans, as the digest in stored approvals has them.
func (n Network) MarshalJSON() ([]byte, error) {
	if n == NetworkAsk {
		return []byte(strconv.Quote(n.String())), nil
	}
	return []byte(n.String()), nil
}

func network(v *Value) Network {
	switch v.choice() {
	case "true":
		return NetworkOpen
	case "ask":
		return NetworkAsk
	}
	return NetworkOff
}

// withoutPort returns the range in 10.0.0.0/24:22 or [fd00::/8]:22.
func withoutPort(entry string) string {
	if host, _, err := net.SplitHostPort(entry); err == nil {
		return host
	}
	return entry
}
