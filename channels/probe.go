package channels

import "context"

// Prober is an adapter that is called by its platform, so that Run goes on even if the platform is out of reach.
type Prober interface {
	// Probe makes one cheap call to the platform.
	Probe(ctx context.Context) error
}
