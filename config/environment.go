package config

// OnHost reports whether ch's commands run on this host, under its sandbox.
// Only there do look-only and unconfined mean anything.
func (ch *Channel) OnHost() bool { return ch.Environment == nil || ch.Environment.Backend == "local" }

// WritableMounts returns the paths of this host, besides the workspace, that
// ch's environment mounts for writing.
func (ch *Channel) WritableMounts() (paths []string) {
	if ch.Environment == nil {
		return nil
	}
	for _, m := range ch.Environment.Mounts {
		if !m.ReadOnly {
			paths = append(paths, m.Source)
		}
	}
	return paths
}
