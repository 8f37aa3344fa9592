package routing

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"slices"
	"strings"
	"time"

	"gateway/approval"
	"gateway/channels"
	"gateway/config"
)

// CodeLife is how long a pairing code works. Its holder gets no other meanwhile.
const CodeLife = 5 * time.Minute

// Pairing is a person who has been let in by code, or waits to be.
type Pairing struct {
	Channel string    `json:"channel"`
	User    string    `json:"user"`
	Name    string    `json:"name"`
	Code    string    `json:"code,omitempty"` // empty once approved
	Owner   bool      `json:"owner"`
	Created time.Time `json:"created"`
}

// NewCode returns a pairing that waits under a fresh code.
func NewCode(channel string, holder approval.Person, now time.Time) Pairing {
	return Pairing{Channel: channel, User: holder.ID, Name: channels.OneLine(holder.Name, 100), Code: rand.Text()[:8], Created: now}
}

// HasCode reports whether p waits under the code that someone typed.
func (p Pairing) HasCode(typed string) bool {
	return p.Code != "" && subtle.ConstantTimeCompare([]byte(p.Code), []byte(strings.ToUpper(strings.TrimSpace(typed)))) == 1
}

// Gate is a channel's policy, with the people who are paired with it.
type Gate struct {
	approval.Policy
	Paired []string
}

// NewGate returns a channel's gate. It passes over the pairings of other channels, and codes that still wait.
func NewGate(cfg *config.Config, ch *config.Channel, machine approval.Machine, pairings []Pairing) Gate {
	g := Gate{Policy: approval.Policy{Config: cfg, Channel: ch, Machine: machine}}
	for _, pairing := range pairings {
		if pairing.Channel != ch.Name || pairing.Code != "" {
			continue
		}
		g.Paired = append(g.Paired, pairing.User)
		if pairing.Owner {
			g.PairedOwner = pairing.User
		}
	}
	return g
}

// Identify fills in a person's groups and standing as they are now. The directory may be nil.
// If it fails, the error comes with as much standing as is safe without it.
func (g Gate) Identify(ctx context.Context, directory channels.Directory, person approval.Person) (approval.Person, error) {
	person.Groups = nil
	person.Standing = g.Standing(person)
	groups := NamedGroups(g.Channel)
	if person.Standing != approval.Admitted && admitsWorkspace(g.Channel) {
		groups = append(groups, channels.Workspace)
	}
	if directory == nil || len(groups) == 0 {
		return person, nil
	}
	groups, err := directory.Memberships(ctx, person.ID, groups)
	if err == nil {
		person.Groups = groups
		person.Standing = g.Standing(person)
		return person, nil
	}
	// Groups only add rights, except through a binding, which can also take them away.
	byRole := func(b config.Binding) bool { return b.Role != "" }
	if person.Standing != approval.Admitted || slices.ContainsFunc(g.Channel.Bindings, byRole) {
		person.Standing = approval.Stranger
	}
	return person, fmt.Errorf("cannot tell which groups %s is in: %w", person.ID, err)
}
