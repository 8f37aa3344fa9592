package channels

import (
	"strings"

	"go.uber.org/zap"

	"gateway/config"
)

// Platform describes a chat service. To add one, declare it in the adapter's
// package and list it in package all.
type Platform struct {
	config.Platform
	New func(config.Connection, *zap.Logger) Adapter
	// Guide says how to get the tokens, for `gateway init`. It is nil where setting up takes more than tokens.
	Guide func() string
}

// Platforms is a list of them.
type Platforms []Platform

// Find returns the platform of that name, in any case.
func (ps Platforms) Find(name string) (Platform, bool) {
	for _, p := range ps {
		if strings.EqualFold(p.Name, name) {
			return p, true
		}
	}
	return Platform{}, false
}

// Config returns what [config.Options] takes.
func (ps Platforms) Config() []config.Platform {
	list := make([]config.Platform, len(ps))
	for i, p := range ps {
		list[i] = p.Platform
	}
	return list
}

// NewAdapter returns the adapter of a connection, or nil if its platform is not in the list.
func (ps Platforms) NewAdapter(conn config.Connection, log *zap.Logger) Adapter {
	if p, ok := ps.Find(conn.Platform); ok {
		return p.New(conn, log)
	}
	return nil
}
