package target

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"gateway/config"
	"gateway/shell/box"
	"gateway/shell/egress"
)

const (
	defaultCPU      = 1
	defaultMemoryMB = 1024
)

// definition returns ch's environment with the defaults that its back end takes.
func definition(ch *config.Channel) config.Environment {
	e := *ch.Environment
	e.WorkingDir = cmp.Or(e.WorkingDir, box.DefaultWorkingDir)
	if e.Network = Network(ch); reachesNothing(ch) && !backendNamed(e.Backend).OnHost {
		e.Network = box.NetworkOff // to some vendors, an empty list means no limit
	}
	if backendNamed(e.Backend).Sized {
		e.Image = cmp.Or(e.Image, box.DefaultImage)
		e.CPU = cmp.Or(e.CPU, defaultCPU)
		e.MemoryMB = cmp.Or(e.MemoryMB, defaultMemoryMB)
	}
	return e
}

// Describe names ch's environment in a short line, such as "docker,
// python:3.12-slim, network off", with what it can change on this host besides
// the workspace. It is empty when there is none.
func Describe(ch *config.Channel) string {
	if ch.Environment == nil {
		return ""
	}
	e := definition(ch)
	parts := []string{e.Backend}
	if e.Image != "" {
		parts = append(parts, e.Image)
	}
	parts = append(parts, "network "+e.Network)
	var writable []string
	if ch.OnHost() && !ch.Sandbox.Off {
		writable = ch.Sandbox.Write
	}
	if writable = slices.Concat(writable, ch.WritableMounts()); len(writable) > 0 {
		parts = append(parts, "writes to this host's "+strings.Join(writable, " and "))
	}
	return strings.Join(parts, ", ")
}

// Validate returns, as errors, all that ch's environment asks for and its back end
// cannot enforce or give. Each points at its key. It does no I/O.
func Validate(ch *config.Channel) config.Findings {
	if ch.Environment == nil {
		return nil
	}
	findings := refusals(box.Spec{Environment: definition(ch), Sandbox: ch.Sandbox})
	if reachesNothing(ch) {
		findings.Warnf(ch.Environment.Origin.Of("network"), "the allowlist is empty, so commands reach no host; "+
			"list those that they need under sandbox.hosts in the config")
	}
	return findings
}

func reachesNothing(ch *config.Channel) bool {
	return ch.Environment.Network == box.NetworkAllowlist && len(ch.Sandbox.Hosts) == 0
}

func refusals(s box.Spec) config.Findings {
	r, backend := &box.Refusals{Environment: s.Environment}, backendNamed(s.Backend)
	if backend.Name == "" {
		r.Findings.Errorf(s.Pos, "unknown back end %q; use one of: %s", s.Backend, strings.Join(Backends(), ", "))
		return r.Findings
	}
	r.If("working_dir", !backend.OnHost && !strings.HasPrefix(s.WorkingDir, "/"),
		"start in a relative working_dir", "give an absolute path, such as /workspace")
	r.If("image", strings.ContainsFunc(s.Image, unicode.IsSpace), fmt.Sprintf("run the image %q", s.Image), "give one name, such as "+box.DefaultImage)
	if s.Network == box.NetworkAllowlist {
		for _, entry := range s.Sandbox.Hosts {
			rule, ok := egress.ParseRule(entry)
			r.If("network", rule.IsPublic() && !backend.CanAsk, "allow `public`", "name the hosts in sandbox.hosts, or use `network: full`")
			r.If("network", !ok, fmt.Sprintf("allow %q", entry), "write sandbox.hosts as example.com, *.example.com, example.com:8443 or 192.0.2.0/24")
		}
	}
	backend.Check(s, r)
	return r.Findings
}
