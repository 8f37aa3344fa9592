package pii

import (
	"encoding/json"
	"strings"
)

// RedactJSON is [Redact] for a JSON document, which stays valid and keeps its
// layout. A number that is redacted becomes a string. Other text is redacted as text.
func RedactJSON(document string) string {
	if !json.Valid([]byte(document)) {
		return Redact(document)
	}
	e := editor{text: document}
	decoder := json.NewDecoder(strings.NewReader(document))
	decoder.UseNumber()
	secret := false // the last token was a key that names a secret
	for {
		start := int(decoder.InputOffset())
		token, err := decoder.Token()
		if err != nil { // the end, as the document is valid
			return e.result()
		}
		end := int(decoder.InputOffset())
		start = end - len(strings.TrimLeft(document[start:end], jsonSpace+",:"))
		value, _ := token.(string)
		if n, ok := token.(json.Number); ok {
			value = n.String()
		}
		clean := secretMark
		if !secret || value == "" {
			clean = Redact(value)
		}
		if clean != value {
			literal, _ := json.Marshal(clean) // a string always encodes
			e.replace(find{start, end, string(literal)})
		}
		secret = namesSecret(value) && strings.HasPrefix(strings.TrimLeft(document[end:], jsonSpace), ":")
	}
}

const jsonSpace = " \t\r\n"
