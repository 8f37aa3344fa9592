package config

import (
	"strconv"
	"strings"

	"gateway/config/secret"
)

// complete fills in the platform's variables, and says why the channel cannot connect, if so.
func (c channelLoader) complete(v *Value, platform Platform) string {
	var missing []string
	for _, n := range platform.Needs() {
		c.fallBack(v, n.Name, n.Variable)
		switch entry := v.Get(n.Name); {
		case !entry.Present():
			missing = append(missing, n.Name+" is missing (set it, or $"+n.Variable+")")
		case entry.text == "" || entry.unset != "":
			missing = append(missing, whyEmpty(entry))
		}
	}
	if hidden := v.Get("approval_webhook_secret"); hidden.Present() && (hidden.text == "" || hidden.unset != "") {
		missing = append(missing, whyEmpty(hidden))
	}
	if api := v.Get("api_url"); api.unset != "" { // the token is not for the platform's own server
		missing = append(missing, whyEmpty(api))
	}
	reason := strings.Join(missing, ", ")
	if reason != "" {
		c.findings.Warnf(v.keyPos, "channel %s is disabled: %s", v.name(), reason)
	}
	return reason
}

func whyEmpty(v *Value) string {
	if v.unset != "" {
		return v.Key + " is empty (set $" + v.unset + ")"
	}
	return v.Key + " is empty (give it a value)"
}

// connection reads the platform's own keys.
func connection(v *Value, platform Platform) Connection {
	conn := Connection{Platform: platform.Name, Own: map[string]secret.Value{}}
	for _, k := range platform.Keys {
		if conn.Own[k.Name] = v.Get(k.Name).secret(); k.Kind == PortKey {
			conn.Own[k.Name] = secret.New(strconv.Itoa(v.Get(k.Name).number()))
		}
	}
	if platform.Check != nil {
		platform.Check(v)
	}
	return conn
}
