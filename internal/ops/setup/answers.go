package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	"go.uber.org/zap"

	"gateway/channels"
	"gateway/config"
	"gateway/config/secret"
	"gateway/internal/ops/doctor"
)

// Guided returns the platforms that Run can set up, and their names.
func Guided(all channels.Platforms) (guided channels.Platforms, names []string) {
	for _, p := range all {
		if p.Guide != nil {
			guided, names = append(guided, p), append(names, p.Name)
		}
	}
	return guided, names
}

// FileFlag returns the name of the flag that gives the file of a platform's secret.
func FileFlag(k config.PlatformKey) string { return strings.ReplaceAll(k.Name, "_", "-") + "-file" }

func (w *wizard) choosePlatform(ctx context.Context) error {
	_, names := Guided(w.Platforms)
	return w.insist(ctx, func() error {
		name, err := w.answer(ctx, "Platform ("+strings.Join(names, ", ")+")", w.Platform)
		if err != nil {
			return err
		}
		var known bool
		if w.platform, known = w.Platforms.Find(name); !known {
			return fmt.Errorf("unknown platform %.40q; %s", name, config.Suggest(name, names))
		}
		if w.platform.Guide == nil {
			return fmt.Errorf("%s takes more than a token; write its config as docs/%[1]s.md shows", w.platform.Name)
		}
		return nil
	})
}

func (w *wizard) connect(ctx context.Context) error {
	if w.terminal != nil || w.FileOf("token-file") == "" && os.Getenv(w.platform.TokenVariable) == "" {
		w.say("\n%s\n", w.platform.Guide())
	}
	w.conn = config.Connection{Platform: w.platform.Name, APIURL: strings.TrimRight(w.APIURL, "/"), Own: map[string]secret.Value{}}
	for _, k := range w.platform.Keys {
		w.conn.Own[k.Name] = secret.New(k.Default)
	}
	return w.insist(ctx, func() (err error) {
		for _, k := range w.platform.Needs() {
			flag := FileFlag(k)
			if w.conn.Own[k.Name], err = w.secret(ctx, need{k.Label, k.Variable, "--" + flag, w.FileOf(flag), true}); err != nil {
				return err
			}
		}
		w.conn.Token = w.conn.Own["token"]
		return w.verify(func() doctor.Checks {
			return doctor.Platform(ctx, w.platform.Name, w.platform.New(w.conn, zap.NewNop()), strings.Fields(w.Owner))
		})
	})
}

// secrets returns all that have been given.
func (w *wizard) secrets() []secret.Value { return slices.Collect(maps.Values(w.typed)) }

func (w *wizard) chooseModel(ctx context.Context) error {
	if w.terminal != nil {
		w.say("\nName a model as anthropic/NAME, ollama/NAME, or NAME for OpenAI and servers that speak its API.")
	}
	baseURL := w.BaseURL
	return w.insist(ctx, func() (err error) {
		if w.Model, err = w.answer(ctx, "Model", cmp.Or(w.Model, config.DefaultModel)); err != nil {
			return err
		}
		w.model = config.ParseModel(w.Model)
		if w.BaseURL, err = w.answer(ctx, "Its address, if not the provider's own", cmp.Or(baseURL, w.model.Provider.BaseURL())); err != nil {
			return err
		}
		if err := checkURL("the model's address", w.BaseURL); err != nil {
			return err
		}
		w.model.BaseURL = w.BaseURL
		required := w.BaseURL == "" && w.model.Provider != config.Ollama
		if w.model.APIKey, err = w.secret(ctx, need{"API key", w.model.Provider.KeyVariable(), "--key-file", w.FileOf("key-file"), required}); err != nil {
			return err
		}
		return w.verify(func() doctor.Checks { return doctor.Checks{doctor.Model(ctx, w.model)} })
	})
}

const logFolder = "/var/log"

func (w *wizard) offerLookOnly(ctx context.Context) error {
	if w.terminal == nil || w.LookOnly {
		return nil
	}
	w.say("\nA look-only call reads the workspace and %s, and can neither write nor use the network.\n"+
		"What it reads goes to the model's provider, and to whoever asked.", logFolder)
	return w.insist(ctx, func() error {
		answer, err := ask(ctx, w.terminal.ReadLine, "Run look-only calls without asking you? [y/N]", "n")
		answer = strings.ToLower(answer)
		if w.LookOnly = answer == "y" || answer == "yes"; err == nil && !w.LookOnly && answer != "n" && answer != "no" {
			return errors.New("answer y or n")
		}
		return err
	})
}

// verify shows live checks, and fails if one of them did.
func (w *wizard) verify(run func() doctor.Checks) error {
	if w.SkipChecks {
		return nil
	}
	checks := run().Masked(w.secrets()...)
	for i, c := range checks {
		// A new bot is in no server until its link is opened, and nobody has written to it.
		if c.Status == doctor.Failed && (strings.HasSuffix(c.Name, " servers") || strings.HasSuffix(c.Name, " chat "+w.Owner)) {
			checks[i].Status = doctor.Warning
		}
	}
	checks.Print(w.Out)
	if i := slices.IndexFunc(checks, func(c doctor.Check) bool { return c.Status == doctor.Failed }); i >= 0 {
		return fmt.Errorf("the check of %s failed", checks[i].Name)
	}
	return nil
}

// need is a secret, and the places that it may come from.
type need struct {
	label, variable string
	flag, file      string
	required        bool
}

// secret asks for a secret, or looks it up. An earlier answer is its default.
func (w *wizard) secret(ctx context.Context, n need) (secret.Value, error) {
	value, from, err := w.knownSecret(n)
	if err != nil && w.terminal == nil {
		return secret.Value{}, err
	}
	if w.terminal != nil {
		hint := "hidden"
		switch {
		case err != nil:
			w.say("%v", err)
		case value != "":
			hint += "; Enter keeps " + from
		case !n.required:
			hint += "; Enter for none"
		}
		if value, err = ask(ctx, w.terminal.ReadSecret, fmt.Sprintf("%s (%s)", n.label, hint), value); err != nil {
			return secret.Value{}, err
		}
	}
	switch {
	case value == "" && n.required && w.terminal != nil:
		return secret.Value{}, errors.New("it cannot be left empty")
	case value == "" && n.required:
		return secret.Value{}, fmt.Errorf("set $%s, or give %s", n.variable, n.flag)
	case strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r > '~' || r == '\'' || r == '"' }):
		return secret.Value{}, fmt.Errorf("the value for %s holds a space, a quote or an unusual character; copy the secret alone", n.variable)
	}
	w.typed[n.variable] = secret.New(value)
	return secret.New(value), nil
}

func (w *wizard) knownSecret(n need) (value, from string, err error) {
	if last := w.typed[n.variable]; !last.Empty() {
		return last.Reveal(), "the last one", nil
	}
	if n.file == "" {
		return strings.TrimSpace(os.Getenv(n.variable)), "$" + n.variable, nil
	}
	data, err := config.ReadFile(n.file)
	if err != nil { // the name is left out, since it may be the secret itself
		return "", "", fmt.Errorf("%s takes the name of a file that holds the secret: %w", n.flag, errors.Unwrap(err))
	}
	return strings.TrimSpace(string(data)), "the one in " + n.file, nil
}

func checkURL(what, address string) error {
	u, err := url.Parse(address)
	if address != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return fmt.Errorf("%s must be a URL that starts with https:// or http://", what)
	}
	return nil
}

func checkOwner(id string) error {
	if strings.Trim(id, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") != "" {
		return errors.New("--owner takes a user's id, such as 123456789 or U012ABCDEF, and not their name; --pair finds it for you")
	}
	return nil
}
