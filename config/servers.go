package config

import (
	"crypto/sha256"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"
)

// Server is another machine that runs commands, through `gateway node` behind its sshd.
type Server struct {
	Name    string
	User    string
	Address string // host:port, as Via sees it if there is one
	HostKey ssh.PublicKey
	Via     *Server // nil for one that is dialled directly
	// Pin is its name with a digest of its route. What was approved for a server holds only while this is the same.
	Pin string
	Pos Pos

	_     string   `key:"ssh" is:"required" doc:"'USER@HOST' or 'USER@HOST:PORT'."`
	_     string   `key:"host_key" is:"text required" doc:"Its public host key, such as 'ssh-ed25519 AAAA…'. No other is taken."`
	_     string   `key:"via" is:"filled" doc:"The server to jump through."`
	Tags  []string `key:"tags" doc:"Names that it shares with other servers."`
	Users IDs      `key:"users" is:"person" doc:"Who may ask. For them, 'allow' rules and look-only calls need no card. Default: anyone admitted, with a card."`
}

// Answers reports whether name is the server's own, or one of its tags.
func (s *Server) Answers(name string) bool { return s.Name == name || slices.Contains(s.Tags, name) }

// UsersOn returns Users, spelt as a platform reports ids.
func (s *Server) UsersOn(p Platform) IDs { return s.Users.spelt(p) }

// Route says which machine s is, and how it is reached. Two servers with the same route are interchangeable.
func (s *Server) Route() string {
	route := s.User + "@" + s.Address + " " + ssh.FingerprintSHA256(s.HostKey)
	if s.Via != nil {
		route += " via " + s.Via.Route()
	}
	return route
}

// FindServers returns the servers that have any of the given names or tags, each once and in the config's order.
func (c *Config) FindServers(names []string) ([]*Server, error) {
	found := make(map[string]bool, len(names))
	for _, name := range names {
		found[name] = false
	}
	var servers []*Server
	for _, s := range c.Servers {
		chosen := false
		for _, name := range append([]string{s.Name}, s.Tags...) {
			if _, wanted := found[name]; wanted {
				found[name], chosen = true, true
			}
		}
		if chosen {
			servers = append(servers, s)
		}
	}
	for _, name := range names {
		switch {
		case len(c.Servers) == 0:
			return nil, fmt.Errorf("there is no server %q: the config has none; `gateway servers add` sets one up", clip(name))
		case !found[name]:
			return nil, fmt.Errorf("there is no server or tag %q; %s", clip(name), Suggest(name, c.serverWords()))
		}
	}
	return servers, nil
}

// serverWords returns every server's name, and every tag.
func (c *Config) serverWords() (words []string) {
	for _, s := range c.Servers {
		words = append(append(words, s.Name), s.Tags...)
	}
	return unique(words)
}

// ServerNames returns the name of each of servers.
func ServerNames(servers []*Server) (names []string) {
	for _, s := range servers {
		names = append(names, s.Name)
	}
	return names
}

// ServerPins returns the pin of each of servers.
func ServerPins(servers []*Server) (pins []string) {
	for _, s := range servers {
		pins = append(pins, s.Pin)
	}
	return pins
}

// ServerNameRule says what [IsServerName] takes.
const ServerNameRule = "up to 63 letters, digits, dots, dashes and underscores, and starts with a letter or a digit"

// IsServerName reports whether a server or a tag may be called name.
func IsServerName(name string) bool {
	return name != "" && len(name) <= 63 && onlyOf(name, lower+upper+digits+"_-.") && onlyOf(name[:1], lower+upper+digits)
}

// ParseLogin reads USER@HOST or USER@HOST:PORT. An IPv6 address needs brackets only before a port.
func ParseLogin(text string) (user, address string, ok bool) {
	at := strings.LastIndex(text, "@")
	if at < 0 {
		return "", "", false
	}
	user = strings.TrimPrefix(text[:at], "ssh://")
	host, port, err := net.SplitHostPort(text[at+1:])
	if err != nil {
		host, port = strings.Trim(text[at+1:], "[]"), "22"
	}
	number, _ := strconv.ParseUint(port, 10, 16)
	isWord := func(word, marks string) bool {
		return word != "" && word[0] != '-' && onlyOf(word, lower+upper+digits+marks)
	}
	ok = isWord(user, "_-.@$") && (isWord(host, "_-.") || net.ParseIP(host) != nil) && number > 0 && strconv.Itoa(int(number)) == port
	return user, net.JoinHostPort(host, port), ok
}

func (l *loader) servers(named *Value) (servers []*Server) {
	byName, byLogin := map[string]*Server{}, map[string]*Server{}
	for _, v := range named.Entries() {
		s := l.server(v)
		login := s.User + "@" + s.Address + " " + v.Get("via").text
		if twin := byLogin[login]; twin != nil && s.User != "" {
			l.findings.Warnf(s.Pos, "%s and %s are the same login, so a command for both runs there twice; keep one", twin.Name, v.name())
		}
		servers, byName[s.Name], byLogin[login] = append(servers, s), s, s
	}
	for i, v := range named.Entries() {
		linkJumpHost(servers[i], v.Get("via"), byName)
		for _, tag := range v.Get("tags").Items() {
			if other := byName[tag.text]; other != nil && other != servers[i] {
				tag.Errorf("%s is the name of another server, so `on` could mean either; rename the tag", tag.quoted())
			}
		}
	}
	if l.findings.Err() == nil { // else a server may have no key
		for _, s := range servers {
			route := sha256.Sum256([]byte(s.Route()))
			s.Pin = fmt.Sprintf("%s@%x", s.Name, route[:8])
		}
	}
	return servers
}

func (l *loader) server(v *Value) *Server {
	s := &Server{Name: v.Key, Pos: v.keyPos}
	l.decode(v, s, Platform{})
	if !IsServerName(s.Name) {
		l.findings.Errorf(s.Pos, "a server's name is %s", ServerNameRule)
	}
	for _, tag := range v.Get("tags").Items() {
		if !IsServerName(tag.text) {
			tag.Errorf("a tag is %s", ServerNameRule)
		}
	}
	var ok bool
	if login := v.Get("ssh"); login.text != "" {
		if s.User, s.Address, ok = ParseLogin(login.text); !ok {
			login.Errorf("ssh must be USER@HOST or USER@HOST:PORT, such as deploy@web-1.example.com") // it may hold a password
		}
	}
	if key := v.Get("host_key"); strings.TrimSpace(key.text) != "" {
		var rest []byte
		var err error
		s.HostKey, _, _, rest, err = ssh.ParseAuthorizedKey([]byte(key.text))
		if _, certificate := s.HostKey.(*ssh.Certificate); err != nil || certificate || len(strings.TrimSpace(string(rest))) > 0 {
			key.Errorf("host_key must be one whole public key, not a fingerprint: the line in the server's " +
				"/etc/ssh/ssh_host_ed25519_key.pub, which `gateway servers add` prints")
		}
	}
	return s
}

func linkJumpHost(s *Server, via *Value, byName map[string]*Server) {
	if via.text == "" {
		return
	}
	jump := byName[via.text]
	if jump == nil {
		via.Errorf("via must name another server, and there is no %s; add it under servers", via.quoted())
		return
	}
	for hop := jump; hop != nil; hop = hop.Via {
		if hop == s {
			via.Errorf("the way to %s leads through itself; remove one via", s.Name)
			return
		}
	}
	s.Via = jump
}

// checkOn refuses a list of servers that names none, or one that the config lacks.
func (l *loader) checkOn(v *Value) {
	if v.Present() && len(v.Items()) == 0 {
		v.Errorf("on is empty, and the command must not run on this host instead; name a server or a tag, or remove the key")
	}
	for _, item := range v.Items() {
		l.checkServer(item)
	}
}

// checkServer refuses a value that is neither a server's name nor a tag.
func (l *loader) checkServer(v *Value) {
	if v.text != "" && !slices.ContainsFunc(l.knownServers, func(s *Server) bool { return s.Answers(v.text) }) {
		_, err := (&Config{Servers: l.knownServers}).FindServers([]string{v.text})
		v.Errorf("%v", err)
	}
}
