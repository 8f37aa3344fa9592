package email

import (
	"slices"
	"strings"
)

// authserv is how the mailbox's own server writes Authentication-Results.
type authserv struct {
	name string // a leading "*." stands for any subdomain
	// several says that it writes a header for each test, always one for DMARC, and the one for SPF last.
	several bool
}

type provider struct {
	imap string
	authserv
}

const gmailIMAP = "imap.gmail.com"

// providers follows the headers that Delta Chat collected from each (test-data/message/dkimchecks-2022-09-28).
var providers = []provider{
	{gmailIMAP, authserv{name: "mx.google.com"}},
	{"imap.mail.me.com", authserv{name: "*.icloud.com", several: true}},
	{"imap.fastmail.com", authserv{name: "*.messagingengine.com", several: true}},
	{"imap.mail.yahoo.com", authserv{name: "*.yahoo.com"}},
	{"imap.aol.com", authserv{name: "*.yahoo.com"}},
}

// findAuthserv goes by authserv_id or, without one, by the IMAP server. It reports false if neither tells.
func findAuthserv(id, imap string) (authserv, bool) {
	id = strings.ToLower(id)
	i := slices.IndexFunc(providers, func(p provider) bool { return p.signs(id) || id == "" && strings.EqualFold(p.imap, imap) })
	if i >= 0 {
		return providers[i].authserv, true
	}
	return authserv{name: id}, id != ""
}

func (a authserv) signs(name string) bool {
	if domain, wild := strings.CutPrefix(a.name, "*."); wild {
		return strings.HasSuffix(name, "."+domain)
	}
	return name == a.name
}
