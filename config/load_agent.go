package config

import (
	"cmp"
	"encoding/json"
	"os"
	"strconv"
	"strings"

	"gateway/config/secret"
)

// DefaultAgent is the key of the one agent of a config that names none.
const DefaultAgent = "default"

func (l *loader) agents(root *Value) []*Agent {
	l.stored = l.credentials()
	flags := l.agentFlags()
	defaults := root.Get("agent")
	named := root.Get("agents").clone()
	limitInheritance(named, defaults)
	if len(named.children) == 0 {
		v := overlay(defaults, flags).clone()
		v.Key, v.keyPos = "agent", defaults.keyPos
		root.set(v)
		return []*Agent{l.agent(DefaultAgent, v.Get("name").text, v)}
	}
	var agents []*Agent
	for i, own := range named.children {
		v := overlay(overlay(defaults, own), flags).clone()
		v.Key, v.Pos, v.keyPos = own.Key, own.Pos, own.keyPos
		named.children[i] = v
		agents = append(agents, l.agent(own.Key, own.Get("name").text, v))
	}
	root.set(named)
	return agents
}

// agentFlags returns the layer that flags and GATEWAY_MODEL lay over every agent.
func (l *loader) agentFlags() *Value {
	v := &Value{shape: mapping, block: &agentBlock, key: rootBlock.find("agent"), src: &source{findings: l.findings}}
	l.supply(v, "model", l.opts.Model, layerFlag, "--model")
	l.fallBack(v, "model", l.vars.ours("MODEL"))
	if l.opts.Seed != nil {
		l.supply(v, "seed", strconv.Itoa(*l.opts.Seed), layerFlag, "--seed")
	}
	return v
}

func (l *loader) agent(key, name string, v *Value) *Agent {
	checkModelName(v.Get("model"))
	first := withModelSettings(l.model(v), v, Model{})
	a := &Agent{Key: key, Name: cmp.Or(name, key), Models: []Model{first}, Origin: v.origin()}
	l.decode(v, a, Platform{})
	for _, tool := range v.Get("tools").Items() {
		a.Origin.Keys["tools."+tool.text] = tool.Pos
	}
	for _, item := range v.Get("fallback_models").Items() {
		checkModelName(item.Get("model"))
		a.Models = append(a.Models, withModelSettings(l.fallback(item.clone(), first), item, first))
	}
	return a
}

// toolSchema takes a mapping, or JSON text such as {file:} gives.
func toolSchema(v *Value) json.RawMessage {
	if v.IsMapping() {
		return v.JSON()
	}
	if text := strings.TrimSpace(v.text); strings.HasPrefix(text, "{") && json.Valid([]byte(text)) {
		return json.RawMessage(text)
	}
	v.Errorf("the schema for %s must be a mapping or a JSON object, such as {properties: {path: {maxLength: 80}}}", v.name())
	return nil
}

func checkModelName(v *Value) {
	if v.text != "" && (ParseModel(v.text).Name == "" || strings.Contains(v.text, ",")) {
		v.want("one model, such as " + DefaultModel + " or ollama/qwen3")
	}
}

// model resolves the model, base_url and api_key of v. What is not written
// comes from the provider's variables, then from the credential store.
func (l *loader) model(v *Value) Model {
	name := v.Get("model")
	m := ParseModel(cmp.Or(name.text, name.key.def))
	writtenURL, writtenKey := v.Get("base_url").text != "", v.Get("api_key").text != ""
	l.fallBack(v, "api_key", m.Provider.KeyVariable())
	variable, address := m.Provider.baseURL(l.vars)
	if address != "" && !v.Get("base_url").Present() && !l.isForAnotherKey(variable, m.Provider, v.Get("api_key").text) {
		l.supply(v, "base_url", address, layerEnv, "$"+variable)
	}
	endpoint := v.Get("base_url")
	m.BaseURL, m.APIKey = strings.TrimRight(endpoint.text, "/"), v.Get("api_key").secret()

	stored := l.stored[string(m.Provider)]
	storedURL := strings.TrimRight(stored.BaseURL, "/")
	keyFrom, remedy := "$"+m.Provider.KeyVariable(), "write api_key: ${"+m.Provider.KeyVariable()+"}"
	if m.APIKey.Empty() && (m.BaseURL == "" || storedURL == "" || storedURL == m.BaseURL) {
		m.BaseURL, m.APIKey = cmp.Or(m.BaseURL, storedURL), stored.Key()
		keyFrom, remedy = "the stored "+string(m.Provider)+" key", "log in again with this address as --base-url"
	}
	// An address that was stored or exported for the provider is one that its key is meant for.
	known := m.BaseURL == storedURL || m.BaseURL == strings.TrimRight(address, "/")
	if writtenURL && !writtenKey && !m.APIKey.Empty() && !known && m.Provider.isThirdParty(m.BaseURL) {
		fate := "is sent " + keyFrom + ", since no api_key is given"
		if m.Provider.issued(m.APIKey) {
			m.APIKey, fate = secret.Value{}, "is sent no key, since "+keyFrom+" is for the provider's own servers"
		}
		endpoint.Warnf("this server %s; set api_key to the server's own key, or %s if that is meant", fate, remedy)
	}
	if m.BaseURL == "" && endpoint.unset != "" {
		m.APIKey = secret.Value{}
		endpoint.Warnf("base_url is empty, so the key is withheld from the provider's own endpoint; set $%s, or write ${%[1]s:-}", endpoint.unset)
	}
	if m.Provider == OpenAI && m.BaseURL == "" && endpoint.unset == "" && (strings.Contains(m.Name, "/") || strings.HasPrefix(m.Name, "claude")) {
		name.Warnf("model %s would be asked of OpenAI; start it with anthropic/ or ollama/, or set base_url", name.quoted())
	}
	return m
}

// withModelSettings gives m the settings that are written in v, and otherwise those of the agent's first model.
func withModelSettings(m Model, v *Value, first Model) Model {
	m.ReasoningEffort, m.MaxTokens = first.ReasoningEffort, first.MaxTokens
	if effort := v.Get("reasoning_effort"); effort.Present() {
		m.ReasoningEffort = effort.choice()
	}
	if limit := v.Get("max_tokens"); limit.Present() {
		m.MaxTokens = limit.number()
	}
	switch api := v.Get("api"); {
	case api.Present() && m.Provider == Anthropic:
		api.Warnf("api is not used, since an anthropic/ model speaks Anthropic's own API; remove it")
	case api.Present():
		m.API = API(api.choice())
	case m.Provider == first.Provider && m.BaseURL == first.BaseURL:
		m.API = first.API
	}
	return m
}

// fallback resolves a fallback model. One with an endpoint of its own gets only
// the key written beside it, and one without shares the agent's if it can.
func (l *loader) fallback(v *Value, first Model) Model {
	m := ParseModel(v.Get("model").text)
	endpoint, key := v.Get("base_url"), v.Get("api_key")
	own := strings.TrimRight(endpoint.text, "/")
	switch {
	case m.Provider == first.Provider && !key.Present() && (!endpoint.Present() || own == first.BaseURL):
		m.BaseURL, m.APIKey = first.BaseURL, first.APIKey
	case own != "":
		m.BaseURL, m.APIKey = own, key.secret()
	default:
		m = l.model(v)
	}
	return m
}

// credentials reads the store for a Load.
func (l *loader) credentials() map[string]Credential {
	store, err := openCredentials(l.vars, l.homes, l.read)
	if err != nil {
		l.findings.Errorf(Pos{}, "%v", err)
		return nil
	}
	for file := store; file != nil; file = file.behind {
		if info, err := os.Stat(file.path); err == nil && info.Mode().Perm()&0o077 != 0 {
			l.findings.Warnf(Pos{File: file.path}, "the file holds keys and is open to other users; run: chmod 600 %s", file.path)
		}
	}
	all := map[string]Credential{}
	for _, provider := range store.List() {
		all[provider], _ = store.Get(provider)
		s, _ := store.stored(provider)
		for _, hidden := range []string{s.APIKey, s.AccessToken, s.RefreshToken} {
			l.addSecret(hidden, "the stored key of "+provider, Pos{File: store.Path(provider)})
		}
	}
	return all
}
