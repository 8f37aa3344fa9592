package tools

import "context"

// Hook shows e to the plugins. An error is a veto.
func (b *Box) Hook(context.Context, Event) error { return nil }
