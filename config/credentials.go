package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gateway/config/secret"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

const credentialsFile = "credentials.json"

// Credential is what is stored for one model provider.
type Credential struct {
	APIKey      secret.Value
	BaseURL     string
	AuthMethod  string // apikey or oauth
	AccessToken secret.Value
	ExpiresAt   time.Time // of AccessToken; zero if it is not known
}

// Key returns what to send: the API key, else an access token that has not
// expired. Tokens are not refreshed.
func (c Credential) Key() secret.Value {
	if c.APIKey.Empty() && (c.ExpiresAt.IsZero() || time.Now().Before(c.ExpiresAt)) {
		return c.AccessToken
	}
	return c.APIKey
}

// storedCredential is the form that PraisonAI's store has too.
type storedCredential struct {
	APIKey       string  `json:"api_key,omitempty"`
	BaseURL      string  `json:"base_url,omitempty"`
	AuthMethod   string  `json:"auth_method,omitempty"`
	AccessToken  string  `json:"access_token,omitempty"`
	RefreshToken string  `json:"refresh_token,omitempty"`
	ExpiresAt    float64 `json:"expires_at,omitempty"`
}

// Credentials is the store behind `gateway auth`: a file that only its owner can
// read, or GATEWAY_AUTH_CONTENT, whose changes last only as long as the value.
type Credentials struct {
	path    string
	entries map[string]json.RawMessage // raw, so that fields we do not know survive
	behind  *Credentials               // PraisonAI's file, where ours exists too; it has the providers that ours lacks
}

// OpenCredentials reads the store. It creates nothing.
func OpenCredentials() (*Credentials, error) {
	_, dirs := homes()
	var process variables
	c, err := openCredentials(process, dirs, ReadFile)
	if err == nil && c.path == "" && process.get(process.ours("AUTH_CONTENT")) == "" {
		return nil, errors.New("there is nowhere to keep credentials; set $HOME or GATEWAY_AUTH_CONTENT")
	}
	return c, err
}

func openCredentials(vars variables, homes []string, read func(string) ([]byte, error)) (*Credentials, error) {
	variable := vars.ours("AUTH_CONTENT")
	if text, ok := vars.lookup(variable); ok {
		return parseCredentials("$"+variable, "", []byte(text))
	}
	if len(homes) == 0 {
		return parseCredentials("", "", []byte("{}"))
	}
	ours, err := readCredentials(filepath.Join(homes[0], credentialsFile), read)
	theirs, theirErr := readCredentials(filepath.Join(homes[1], credentialsFile), read)
	if err := errors.Join(err, theirErr); err != nil {
		return nil, err
	}
	if !exists(theirs.path) {
		return ours, nil
	} else if !exists(ours.path) {
		return theirs, nil
	}
	ours.behind = theirs
	return ours, nil
}

func readCredentials(path string, read func(string) ([]byte, error)) (*Credentials, error) {
	data, err := read(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) && !exists(path) {
		data = []byte("{}")
	} else if err != nil {
		return nil, err
	}
	return parseCredentials(path, path, data)
}

// parseCredentials leaves the decoder's own words out of its errors, since they quote the input.
func parseCredentials(name, path string, data []byte) (*Credentials, error) {
	const shape = `{"openai": {"api_key": "…"}}`
	var entries map[string]json.RawMessage
	err := json.Unmarshal(data, &entries)
	if strings.TrimSpace(string(data)) == "" {
		return nil, fmt.Errorf("%s is empty; remove it, or give it a JSON object like %s", name, shape)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("%s is not valid JSON at byte %d; it must be like %s", name, syntax.Offset, shape)
	}
	if err != nil || entries == nil {
		return nil, fmt.Errorf("%s must be a JSON object like %s", name, shape)
	}
	var bad []string
	for provider, raw := range entries {
		if raw[0] != '{' || json.Unmarshal(raw, &storedCredential{}) != nil {
			bad = append(bad, provider)
		}
	}
	if len(bad) > 0 {
		return nil, fmt.Errorf("%s: the entry for %s must be a JSON object, as in %s", name, clipped(unique(bad)), shape)
	}
	return &Credentials{path: path, entries: entries}, nil
}

// InMemory reports whether the store came from GATEWAY_AUTH_CONTENT.
func (c *Credentials) InMemory() bool { return c.path == "" }

// Path returns the file that holds a provider's key, or else would. It is empty in memory.
func (c *Credentials) Path(provider string) string { return c.holder(provider).path }

func (c *Credentials) holder(provider string) *Credentials {
	if c.entries[provider] == nil && c.behind != nil && c.behind.entries[provider] != nil {
		return c.behind
	}
	return c
}

// List returns the providers that have a credential, sorted.
func (c *Credentials) List() []string {
	providers := slices.Collect(maps.Keys(c.entries))
	if c.behind != nil {
		providers = append(providers, c.behind.List()...)
	}
	return unique(providers)
}

func (c *Credentials) stored(provider string) (s storedCredential, ok bool) {
	raw, ok := c.holder(provider).entries[provider]
	return s, ok && json.Unmarshal(raw, &s) == nil
}

// Get returns the credential of a provider.
func (c *Credentials) Get(provider string) (Credential, bool) {
	s, ok := c.stored(provider)
	cred := Credential{APIKey: secret.New(s.APIKey), BaseURL: s.BaseURL, AuthMethod: s.AuthMethod, AccessToken: secret.New(s.AccessToken)}
	if s.ExpiresAt > 0 {
		cred.ExpiresAt = time.Unix(int64(s.ExpiresAt), 0)
	}
	return cred, ok
}

// Set stores a provider's key, with any endpoint that it is for, and leaves the others as they are.
func (c *Credentials) Set(provider string, key secret.Value, baseURL string) error {
	raw, err := json.Marshal(storedCredential{APIKey: key.Reveal(), BaseURL: baseURL, AuthMethod: "apikey"})
	if err != nil {
		return err
	}
	return c.update(func(entries map[string]json.RawMessage) { entries[provider] = raw })
}

// Delete removes the credential of a provider, if it has one.
func (c *Credentials) Delete(provider string) error {
	if c.behind != nil { // or its key would take over
		if err := c.behind.Delete(provider); err != nil {
			return err
		}
	}
	if _, ok := c.entries[provider]; !ok {
		return nil
	}
	return c.update(func(entries map[string]json.RawMessage) { delete(entries, provider) })
}

// update rereads the file under a lock, so that two logins at once both last.
func (c *Credentials) update(change func(map[string]json.RawMessage)) error {
	if c.InMemory() {
		change(c.entries)
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(c.path), 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Dir(c.path), flock.SetFlag(os.O_RDONLY))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	fresh, err := readCredentials(c.path, ReadFile)
	if err != nil {
		return err
	}
	change(fresh.entries)
	data, err := json.MarshalIndent(fresh.entries, "", "  ")
	if err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(c.path, renameio.WithStaticPermissions(0o600), renameio.WithTempDir(filepath.Dir(c.path)))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // only a failed write leaves anything to remove
	if _, err := file.Write(append(data, '\n')); err != nil {
		return err
	}
	if err := file.CloseAtomicallyReplace(); err != nil {
		return err
	}
	c.entries = fresh.entries
	return nil
}
