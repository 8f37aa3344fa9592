package hook

import (
	"crypto/hmac"
	"crypto/sha1" //nolint:gosec // some senders sign with nothing else, and as an HMAC it is sound
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"hash"
	"net/http"
	"strings"

	"gateway/config"
)

// Signed reports whether a body has the signature that the hook asks for, if it asks for one.
func Signed(h *config.Hook, header http.Header, body []byte) bool {
	if h.Secret.Empty() {
		return true
	}
	text, prefixed := strings.CutPrefix(strings.TrimSpace(header.Get(h.SignatureHeader)), h.SignaturePrefix)
	if _, rest, named := strings.Cut(text, "="); named && h.SignaturePrefix == "" {
		text = rest
	}
	given, err := hex.DecodeString(text)
	mac := hmac.New(hashNamed(h.SignatureAlgo), []byte(h.Secret.Reveal()))
	mac.Write(body)
	return prefixed && err == nil && hmac.Equal(given, mac.Sum(nil))
}

func hashNamed(name string) func() hash.Hash {
	switch name {
	case "sha1":
		return sha1.New
	case "sha512":
		return sha512.New
	}
	return sha256.New
}
