package config

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"strings"

	"gateway/config/secret"
)

// Alertmanager is the format of a hook that takes Prometheus Alertmanager's notifications.
const Alertmanager = "alertmanager"

// Hook lets another system start work by posting JSON.
type Hook struct {
	Channel, Chat string // from deliver_to

	Path string `key:"path" is:"required" doc:"It is served at 'POST /hooks/PATH', and asks as 'hook:PATH'."`
	_    bool   `key:"enabled" default:"true" doc:"With 'false', it is left out."`

	Auth            secret.Value `key:"auth" doc:"The bearer token that senders must give. A hook needs this, 'secret' or both."`
	Secret          secret.Value `key:"secret" doc:"The key of a hex HMAC of the body, which senders must give."`
	SignatureHeader string       `key:"signature_header" is:"filled" default:"X-Hub-Signature-256" doc:"The header that holds the HMAC."`
	SignatureAlgo   string       `key:"signature_algo" values:"sha256 sha512 sha1" default:"sha256" doc:"Its hash."`
	SignaturePrefix string       `key:"signature_prefix" doc:"What comes before it. Default: any 'NAME='."`

	Events      []string `key:"events" doc:"The events to take, such as 'push' or 'issues.opened'. Default: all."`
	EventHeader string   `key:"event_header" is:"filled" default:"event" doc:"The header, or else the path in the payload, that names the event."`
	Format      string   `key:"format" values:"json alertmanager" default:"json" doc:"With 'alertmanager', each group of alerts gets one readable post and one investigation."`

	_           string   `key:"deliver_to" doc:"'CHANNEL:CHAT', or 'CHANNEL' for its 'home_channel'. Events are posted there, under that channel's policy."`
	Message     string   `key:"message" is:"text" doc:"A template of what the agent is asked."`
	Agent       string   `key:"agent" is:"filled" doc:"Default: the one that answers in that chat."`
	DeliverOnly bool     `key:"deliver_only" default:"false" doc:"Posts the message itself, and asks no model."`
	Command     string   `key:"command" is:"filled" doc:"A named command to run, in place of asking the agent."`
	Args        []string `key:"args" is:"text" doc:"Templates of its arguments, one for each."`
	_           string   `key:"action" values:"agent wake" doc:"PraisonAI's; both ask the agent."`

	SessionKey     string `key:"session_key" is:"text" doc:"A template. Events for which it is the same share a thread. Default: each has its own."`
	IdempotencyKey string `key:"idempotency_key" is:"text" doc:"A template. An event for which it repeats is dropped. Default: the payload."`
	MaxPerHour     int    `key:"max_per_hour" range:"1 100000" default:"20" doc:"Events that are acted on in any hour. Further ones are summed up in one message."`
}

// Hook returns the hook that is served at a path, or nil.
func (c *Config) Hook(path string) *Hook {
	if i := slices.IndexFunc(c.Hooks, func(h Hook) bool { return h.Path == path }); i >= 0 {
		return &c.Hooks[i]
	}
	return nil
}

// hooks returns those that are on.
func (l *loader) hooks(cfg *Config, list *Value) (on []Hook) {
	seen := map[string]bool{}
	for _, v := range list.Items() {
		var h Hook
		l.decode(v, &h, Platform{})
		h.Path, h.Message = strings.Trim(h.Path, "/"), strings.TrimSpace(h.Message)
		h.Command = strings.TrimLeft(h.Command, "/!")
		if !v.Get("enabled").Bool() || v.Get("path").text == "" {
			continue
		}
		if !isHookPath(h.Path) {
			v.Get("path").Errorf("a hook's path is up to 100 letters, digits, dashes, underscores, dots and slashes, such as alerts or ci/release")
		} else if seen[h.Path] {
			v.Get("path").Errorf("another hook has the path %s; change one", v.Get("path").quoted())
		}
		seen[h.Path] = true
		if why := cmp.Or(h.whyUnauthenticated(v), h.findChat(cfg, v.Get("deliver_to").Text())); why != "" {
			v.Warnf("hook %s is off: %s", clip(h.Path), why)
			continue
		}
		h.checkWork(cfg, v)
		on = append(on, h)
	}
	return on
}

func isHookPath(path string) bool {
	onlyDots := func(part string) bool { return strings.Trim(part, ".") == "" }
	return len(path) <= 100 && onlyOf(path, lower+upper+digits+"_-./") && !slices.ContainsFunc(strings.Split(path, "/"), onlyDots)
}

// whyUnauthenticated says why the hook could not tell its senders from strangers, or returns "".
func (h *Hook) whyUnauthenticated(v *Value) string {
	for _, name := range []string{"auth", "secret"} {
		if proof := v.Get(name); proof.unset != "" {
			return name + " needs $" + proof.unset
		}
	}
	if h.Auth.Empty() && h.Secret.Empty() {
		return "it needs auth, a bearer token, or secret, the key of a signature"
	}
	return ""
}

// findChat sets Channel and Chat, or says why it cannot.
func (h *Hook) findChat(cfg *Config, deliverTo string) string {
	name, chat, _ := strings.Cut(deliverTo, ":")
	ch := cfg.Channel(strings.TrimSpace(name))
	switch {
	case deliverTo == "":
		return "it needs deliver_to, such as slack:C012345"
	case ch == nil:
		return "deliver_to names the unknown channel " + strconv.Quote(clip(name)) + "; " + cfg.suggestChannel(name)
	case ch.Disabled != "":
		return "its channel " + ch.Name + " is disabled"
	}
	h.Channel, h.Chat = ch.Name, ch.HomeChannel
	if chat = strings.TrimSpace(chat); chat != "" {
		h.Chat = spell(ch.Platform.SpellChat, chat)
	}
	if h.Chat == "" {
		return "deliver_to names no chat; write " + ch.Name + ":CHAT, or give that channel a home_channel"
	}
	return ""
}

func (h *Hook) checkWork(cfg *Config, v *Value) {
	if h.Agent != "" && cfg.Agent(h.Agent) == nil {
		var keys []string
		for _, a := range cfg.Agents {
			keys = append(keys, a.Key)
		}
		v.Get("agent").Errorf("unknown agent %s; %s", v.Get("agent").quoted(), Suggest(h.Agent, keys))
	}
	if h.Format == Alertmanager && h.SessionKey != "" {
		v.Get("session_key").Errorf("with format: alertmanager, each group of alerts has its own thread; remove session_key")
	}
	switch named := cfg.Channel(h.Channel).Command(h.Command); {
	case h.Command == "" && len(h.Args) > 0:
		v.Get("args").Errorf("args are for a named command; add command, or remove them")
	case h.Command == "":
	case h.Message != "" || h.DeliverOnly:
		v.Get("command").Errorf("a hook with a command has no message or deliver_only; remove one")
	case named == nil:
		v.Get("command").Errorf("channel %s has no named command %s; define it under commands", h.Channel, v.Get("command").quoted())
	case len(named.Params) > 0 && (len(h.Args) > len(named.Params) || len(h.Args) < len(named.Params) && named.Params[len(h.Args)].Default == nil):
		v.Get("command").Errorf("the hook's args do not fit the command's params; give one for each in: %s", named.Usage())
	}
}

// hookListener reads gateway.hook_address. It returns nil if there is none.
func hookListener(v *Value) *Listener {
	if v.Text() == "" {
		return nil
	}
	host, portText, err := net.SplitHostPort(v.Text())
	port, badPort := strconv.ParseUint(portText, 10, 16)
	if err != nil || badPort != nil {
		v.Errorf("hook_address must be a host and a port, such as 0.0.0.0:8766, not %s", v.quoted())
		return nil
	}
	return &Listener{cmp.Or(host, "0.0.0.0"), int(port), "the hook listener", "gateway.hook_address", v.Pos}
}
