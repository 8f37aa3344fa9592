package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"gateway/channels/terminal"
	"gateway/config"
	"gateway/config/secret"
)

var modelProviders = []string{string(config.OpenAI), string(config.Anthropic), string(config.Ollama)}

func init() {
	login := &cobra.Command{
		Use:   "login [PROVIDER]",
		Short: "Store a model provider's API key",
		Long: `Store the API key of openai (the default), anthropic or ollama in a file that
only you can read. The key is typed unseen, or read from standard input; as an
argument, other users could see it.`,
		Example: "  gateway auth login\n  gateway auth login anthropic < key.txt\n  gateway auth login --base-url https://models.example.com/v1",
	}
	baseURL := login.Flags().String("base-url", "", "send the key to this `URL`, not to the provider's own")
	login.RunE = func(cmd *cobra.Command, args []string) error { return authLogin(cmd.Context(), args, *baseURL) }

	logout := &cobra.Command{
		Use:     "logout [PROVIDER]",
		Short:   "Remove a stored key",
		Example: "  gateway auth logout openai\n  gateway auth logout --all",
		Args:    cobra.MaximumNArgs(1),
	}
	all := logout.Flags().Bool("all", false, "remove every stored key")
	logout.RunE = func(_ *cobra.Command, args []string) error { return authLogout(args, *all) }

	list := credentialsCommand("list", "List the stored keys, without their values", storedCredentials)
	status := credentialsCommand("status [PROVIDER]", "Show which key each provider would use; exit with 1 if there is none", effectiveCredentials)
	list.Args = argsAsInUse
	status.Long = `Show which key each provider would take from its variable or from the store, and
exit with 1 if there is none. A config's api_key or gateway.env comes before the
store; gateway config provenance shows those.`
	addFamily(setUpGroup, "auth", "Keep the API keys of model providers", login, list, status, logout)
}

// openForChange refuses a store whose changes would end with this process.
func openForChange() (*config.Credentials, error) {
	store, err := config.OpenCredentials()
	if err == nil && store.InMemory() {
		return nil, errors.New("the keys come from GATEWAY_AUTH_CONTENT, and nothing is written while it is set; change that variable, or unset it")
	}
	return store, err
}

func authLogin(ctx context.Context, args []string, baseURL string) error {
	provider := strings.ToLower(append(args, modelProviders[0])[0])
	if len(args) > 1 || !slices.Contains(modelProviders, provider) { // the argument is not repeated, since it may be a key
		return errors.New("name one of openai, anthropic and ollama, and type the key when asked; for any other provider that speaks OpenAI's API, use openai with --base-url")
	}
	if u, err := url.Parse(baseURL); baseURL != "" && (err != nil || u.Host == "" || u.User != nil || u.Scheme != "https" && u.Scheme != "http") {
		return errors.New("--base-url must be like https://models.example.com/v1, with no password in it")
	}
	store, err := openForChange()
	if err != nil {
		return err
	}
	key, err := terminal.Open(os.Stdin, os.Stdout, os.Stderr).ReadSecret(ctx, "API key for "+provider+": ")
	switch {
	case ctx.Err() != nil:
		fmt.Fprintln(os.Stderr)
		return exitError{code: exitInterrupted}
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case key == "":
		return errors.New("no key was given, so nothing was stored")
	case strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }):
		return errors.New("that holds a space, a second line or an unusual character, so it is no key; give the key alone")
	}
	if err := store.Set(provider, secret.New(key), baseURL); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "The key for %s is stored in %s.\n", provider, store.Path(provider))
	if variable := config.Provider(provider).KeyVariable(); os.Getenv(variable) != "" {
		fmt.Fprintf(os.Stderr, "$%s is set, and is used in its place until you unset it.\n", variable)
	}
	return nil
}

func authLogout(args []string, all bool) error {
	store, err := openForChange()
	if err != nil {
		return err
	}
	stored := store.List()
	switch {
	case len(stored) == 0:
		return errors.New("no key is stored")
	case len(args) == 1 && !all && slices.Contains(stored, strings.ToLower(args[0])):
		stored = []string{strings.ToLower(args[0])}
	case len(args) == 1 || !all && len(stored) > 1:
		return fmt.Errorf("keys are stored for %s; name one of those, or pass --all alone", inert(strings.Join(stored, ", ")))
	}
	for _, provider := range stored {
		if err := store.Delete(provider); err != nil {
			return err
		}
		fmt.Fprintf(os.Stderr, "The key for %s is removed.\n", inert(provider))
	}
	return nil
}

type credentialRow struct {
	Provider string `json:"provider"`
	State    string `json:"state"` // set, expired or none
	Method   string `json:"method,omitempty"`
	Source   string `json:"source,omitempty"`
	Host     string `json:"host,omitempty"` // of a base URL, whose other parts may be secret
}

// credentialsCommand prints the rows that find returns, and then fails with its error.
func credentialsCommand(use, short string, find func(*config.Credentials, []string) ([]credentialRow, error)) *cobra.Command {
	name, _, _ := strings.Cut(use, " ")
	cmd := &cobra.Command{Use: use, Short: short, Example: fmt.Sprintf("  gateway auth %s\n  gateway auth %[1]s --json", name), Args: cobra.MaximumNArgs(1)}
	output := withOutput(cmd, printCredentials)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		store, err := config.OpenCredentials()
		if err != nil {
			return err
		}
		rows, err := find(store, args)
		if rows == nil {
			return err
		}
		return cmp.Or(output(rows), err)
	}
	return cmd
}

func printCredentials(w io.Writer, rows []credentialRow) {
	printTable(w, rows, "", "PROVIDER\tKEY\tMETHOD\tSOURCE\tHOST", func(row credentialRow) []string {
		return []string{row.Provider, row.State, row.Method, row.Source, row.Host}
	})
}

func storedCredential(store *config.Credentials, provider string) credentialRow {
	c, ok := store.Get(provider)
	if !ok {
		return credentialRow{Provider: provider, State: "none"}
	}
	row := credentialRow{Provider: provider, State: "set", Method: cmp.Or(c.AuthMethod, "apikey"), Source: cmp.Or(store.Path(provider), "env (in-memory)")}
	if u, err := url.Parse(c.BaseURL); err == nil {
		row.Host = u.Host
	}
	if c.Key().Empty() {
		row.State = "none"
		if !c.ExpiresAt.IsZero() && c.ExpiresAt.Before(time.Now()) {
			row.State = "expired"
		}
	}
	return row
}

func storedCredentials(store *config.Credentials, _ []string) ([]credentialRow, error) {
	rows := []credentialRow{}
	for _, provider := range store.List() {
		rows = append(rows, storedCredential(store, provider))
	}
	return rows, nil
}

func effectiveCredentials(store *config.Credentials, args []string) (rows []credentialRow, err error) {
	for _, provider := range modelProviders {
		switch variable := config.Provider(provider).KeyVariable(); {
		case len(args) > 0 && !strings.EqualFold(args[0], provider):
		case os.Getenv(variable) != "":
			rows = append(rows, credentialRow{Provider: provider, State: "set", Method: "apikey", Source: "env:" + variable})
		default:
			rows = append(rows, storedCredential(store, provider))
		}
	}
	if rows == nil {
		return nil, errors.New("name one of openai, anthropic and ollama")
	} else if !slices.ContainsFunc(rows, func(r credentialRow) bool { return r.State == "set" }) {
		err = errors.New("no key is stored or in a variable; unless the config has one, run `gateway auth login`")
	}
	return rows, err
}
