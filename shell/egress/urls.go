package egress

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// urlPattern finds scheme://user@host:port and git's short form, git@host:path. The host must be
// followed by something that ends it, so that one which the shell has yet to complete is left out.
var urlPattern = sync.OnceValue(func() *regexp.Regexp {
	const (
		host = `([\w.-]+|\[[0-9a-fA-F:.]+\])`
		end  = `(?:[/?#\s"'|;&<>(),]|$)`
	)
	return regexp.MustCompile(`([a-zA-Z][a-zA-Z0-9]*)://(?:[^\s/?#@"']*@)?` + host + `(?::(\d+))?` + end + `|\bgit@` + host + `:`)
})

func defaultPort(scheme string) string {
	switch strings.ToLower(scheme) {
	case "http", "ws":
		return "80"
	case "https", "wss":
		return "443"
	case "ssh", "sftp", "scp":
		return "22"
	case "git":
		return "9418"
	case "rsync":
		return "873"
	case "postgres", "postgresql":
		return "5432"
	case "mysql":
		return "3306"
	case "redis", "rediss":
		return "6379"
	case "mongodb":
		return "27017"
	}
	return ""
}

// InURLs returns the host:port of each URL that text spells out, once. It only
// spares a person a later question, so what it misses does no harm.
func InURLs(text string) []string {
	if !strings.Contains(text, "://") && !strings.Contains(text, "git@") {
		return nil
	}
	var hosts []string
	for _, m := range urlPattern().FindAllStringSubmatch(text, MaxTallied) {
		scheme, host, port := cmp.Or(m[1], "ssh"), cmp.Or(m[2], m[4]), m[3]
		if d, ok := ParseDestination(host + ":" + cmp.Or(port, defaultPort(scheme))); ok && !slices.Contains(hosts, d.String()) {
			hosts = append(hosts, d.String())
		}
	}
	return hosts
}
