package llm

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"gateway/config"
)

// locate returns the address that a model's requests go to, and the API that is spoken there, if one of OpenAI's.
func locate(c config.Model) (*url.URL, config.API, error) {
	ownHost, ownURL := openAIHost, "https://api.openai.com/v1"
	switch c.Provider {
	case config.Anthropic:
		ownHost, ownURL = "api.anthropic.com", "https://api.anthropic.com"
	case config.Ollama:
		ownURL = "http://localhost:11434"
	}
	u, err := url.Parse(cmp.Or(c.BaseURL, ownURL))
	if err != nil || u.Host == "" {
		return nil, "", fmt.Errorf("%w: the base_url of %s is not a URL; write it like %s", ErrNoModel, c.Name, ownURL)
	}
	if within(u.Hostname(), ownHost) && c.APIKey.Empty() {
		return nil, "", fmt.Errorf("%w: %s needs a key; set %s or the agent's api_key",
			ErrNoModel, c.Name, c.Provider.KeyVariable())
	}

	// Azure's portal shows the whole address, with the API's own path and a query. Only the path is changed.
	base, api := strings.TrimRight(u.EscapedPath(), "/"), c.API
	if root, whole := strings.CutSuffix(base, "/responses"); whole {
		base, api = root, cmp.Or(api, config.Responses)
	} else if root, whole := strings.CutSuffix(base, "/chat/completions"); whole {
		base, api = root, cmp.Or(api, config.Chat)
	}
	if c.Provider != config.OpenAI { // people write these addresses both with and without the version
		base = strings.TrimSuffix(base, "/v1") + "/v1"
	}
	switch {
	case c.Provider == config.Anthropic:
		u.RawPath, api = base+"/messages", ""
	case api == config.Responses, api == "" && within(u.Hostname(), openAIHost):
		u.RawPath, api = base+"/responses", config.Responses
	default:
		u.RawPath, api = base+"/chat/completions", config.Chat
	}
	u.Path, err = url.PathUnescape(u.RawPath)
	return u, api, err
}

// connect returns the endpoint at an address that [locate] gave.
func connect(c config.Model, u *url.URL, api config.API) *endpoint {
	var e *endpoint
	switch api {
	case config.Chat:
		e = newEndpoint(chat{c}, u.String())
	case config.Responses:
		e = newEndpoint(responses{c}, u.String())
	default:
		e = newEndpoint(anthropic{c}, u.String())
		e.header.Set("Anthropic-Version", "2023-06-01")
	}
	switch key := c.APIKey.Reveal(); {
	case key == "":
	case c.Provider == config.Anthropic:
		e.header.Set("X-Api-Key", key)
	case u.Query().Has("api-version"): // Azure's dated API, whose reference has the key in this header
		e.header.Set("Api-Key", key)
		fallthrough
	default:
		e.header.Set("Authorization", "Bearer "+key)
	}
	return e
}
