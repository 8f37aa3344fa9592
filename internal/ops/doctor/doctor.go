// Package doctor tries all that a gateway depends on, for `gateway doctor`.
//
// Start at [Run]. It changes nothing: it sends no message, creates no state and
// only reads the database, so it is safe beside a running daemon and under sudo.
// What a config permits is for package lint to say.
package doctor

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"gateway/approval"
	"gateway/channels"
	"gateway/config"
	"gateway/internal/ops/lint"
	"gateway/routing"
)

// doctor holds what earlier checks have learnt for later ones.
type doctor struct {
	platforms channels.Platforms
	cfg       *config.Config
	host      approval.Machine
	stateDir  string
	running   bool
	pairings  []routing.Pairing
}

// Run makes every check that the config's condition allows.
func Run(ctx context.Context, o config.Options, platforms channels.Platforms) Checks {
	o.Inspect = true
	d := &doctor{platforms: platforms}
	checks := d.checkConfig(ctx, o)
	var err error
	if d.stateDir, err = config.StateDir(o); err != nil {
		return append(checks, failWith("state", err.Error(), "mend the config first"))
	}
	checks = append(checks, d.checkDaemon(ctx)...)
	if d.cfg == nil {
		return checks
	}
	if err := d.cfg.SetUpClients(); err != nil {
		checks = append(checks, failWith("config", err.Error(), "check SSL_CERT_FILE and SSL_CERT_DIR"))
	}
	checks = slices.Concat(checks, d.checkFiles(), d.checkPorts(ctx), Checks{d.checkDatabase(ctx)},
		d.checkConfinement(ctx), d.checkNetwork(), d.checkRemotes(ctx))
	return checks.Masked(d.cfg.Secrets...)
}

func (d *doctor) checkConfig(ctx context.Context, o config.Options) (checks Checks) {
	var findings config.Findings
	d.cfg, d.host, findings = lint.Load(ctx, o)
	switch {
	case d.cfg != nil && d.cfg.Path == "" && len(d.outsideChannels()) == 0:
		checks = Checks{warn("config", "no file was read", "run `gateway init`, or name one with --config")}
	case d.cfg != nil:
		checks = Checks{pass("config", cmp.Or(d.cfg.Path, "the inline config")+" is valid")}
	}
	for _, f := range findings {
		c := failWith("config", f.Message, "correct it there")
		if f.Pos.File != "" {
			c.Detail = f.Pos.String() + ": " + c.Detail
		}
		if f.Severity == config.Warning {
			c.Status = Warning
		}
		checks = append(checks, c)
	}
	return checks
}

func (d *doctor) outsideChannels() []*config.Channel {
	return slices.DeleteFunc(slices.Clone(d.cfg.Channels), func(ch *config.Channel) bool { return ch.Connection.Platform == config.Console })
}

// checkRemotes asks all platforms, models and servers at once, since each may take its whole time-out.
func (d *doctor) checkRemotes(ctx context.Context) Checks {
	bots, models := d.outsideChannels(), models(d.cfg)
	results := make([]Checks, len(bots)+len(models)+1)
	var wg sync.WaitGroup
	wg.Go(func() { results[len(results)-1] = d.checkServers(ctx) })
	for i, ch := range bots {
		wg.Go(func() { results[i] = d.checkChannel(ctx, ch) })
	}
	for i, m := range models {
		wg.Go(func() { results[len(bots)+i] = Checks{Model(ctx, m)} })
	}
	wg.Wait()
	return slices.Concat(results...)
}
