package box

import "gateway/shell/egress"

// Hosts returns the allowlist, which is empty in the other network modes.
func (s Spec) Hosts() []egress.Rule {
	if s.Network != NetworkAllowlist {
		return nil
	}
	return egress.ParseRules(s.Sandbox.Hosts)
}

// Allowlist returns the names and the ranges of the allowlist, without ports.
func (s Spec) Allowlist() (names, ranges []string) {
	for _, h := range s.Hosts() {
		if h.Name != "" {
			names = append(names, h.Name)
		} else {
			ranges = append(ranges, h.Range.String())
		}
	}
	return names, ranges
}

// RefusePorts refuses an allowlist that names ports, for a back end that filters by host alone.
func (r *Refusals) RefusePorts(s Spec) {
	for _, h := range s.Hosts() {
		r.If("network", h.Port != 0, "limit "+h.String()+" to one port", "remove the port from sandbox.hosts, or use docker")
	}
}
