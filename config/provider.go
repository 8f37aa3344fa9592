package config

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strings"

	"gateway/config/secret"
)

// Provider names a model API.
type Provider string

// The model APIs that can be spoken.
const (
	OpenAI    Provider = "openai"
	Anthropic Provider = "anthropic"
	Ollama    Provider = "ollama"
)

// Model is one model at one endpoint.
type Model struct {
	Provider Provider
	Name     string // without the provider's prefix
	BaseURL  string // empty: the provider's own
	APIKey   secret.Value

	API             API    // empty: Responses on OpenAI's own host, else Chat
	ReasoningEffort string // empty: the model's own
	MaxTokens       int    // zero: the provider's own
}

// API names one of OpenAI's two APIs.
type API string

// The values of an agent's `api`.
const (
	Responses API = "responses"
	Chat      API = "chat"
)

// DefaultModel is the model of an agent that names none.
const DefaultModel = "gpt-6-luna"

// ParseModel reads a model's name, with any provider before it. It sets no endpoint or key.
func ParseModel(text string) Model {
	switch prefix, name, _ := strings.Cut(text, "/"); Provider(strings.ToLower(prefix)) {
	case OpenAI, Anthropic, Ollama:
		return Model{Provider: Provider(strings.ToLower(prefix)), Name: name}
	}
	return Model{Provider: OpenAI, Name: text}
}

// KeyVariable names the variable that holds the provider's key.
func (p Provider) KeyVariable() string { return strings.ToUpper(string(p)) + "_API_KEY" }

// isThirdParty reports whether an address is neither the provider's own nor on this machine.
func (p Provider) isThirdParty(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return true
	}
	host, domain := strings.ToLower(u.Hostname()), string(p)+".com"
	return !isLoopback(host) && host != domain && !strings.HasSuffix(host, "."+domain)
}

// keyPrefixes begin the keys that a provider issues. People also keep other servers' keys in its variable.
var keyPrefixes = map[Provider][]string{OpenAI: {"sk-proj-", "sk-svcacct-", "sk-admin-"}, Anthropic: {"sk-ant-"}}

// issued reports whether a key is plainly the provider's own.
func (p Provider) issued(key secret.Value) bool {
	return slices.ContainsFunc(keyPrefixes[p], func(prefix string) bool { return strings.HasPrefix(key.Reveal(), prefix) })
}

// BaseURL returns the endpoint that the process's variables give the provider, if any.
func (p Provider) BaseURL() string {
	_, address := p.baseURL(nil)
	return address
}

func (p Provider) baseURL(vars variables) (variable, address string) {
	variable = strings.ToUpper(string(p)) + "_BASE_URL"
	switch address = vars.get(variable); {
	case address != "":
	case p == OpenAI:
		return "OPENAI_API_BASE", vars.get("OPENAI_API_BASE")
	case p == Ollama && vars.get("OLLAMA_HOST") != "":
		return "OLLAMA_HOST", ollamaURL(vars.get("OLLAMA_HOST"))
	}
	return variable, address
}

// ollamaURL reads OLLAMA_HOST, which may leave out the scheme and the port.
func ollamaURL(host string) string {
	u, err := url.Parse("http://" + host)
	if err != nil || strings.Contains(host, "://") {
		return host
	}
	u.Host = net.JoinHostPort(cmp.Or(u.Hostname(), "127.0.0.1"), cmp.Or(u.Port(), "11434"))
	return u.String()
}
