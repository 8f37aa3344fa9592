package channels

import "strings"

// maxPayload is one under the least that any platform lets a button carry.
const maxPayload = 63

// Payload returns what the button for c carries. It is under 64 bytes for a
// request id of up to 55.
func (c Choice) Payload(requestID string) string {
	return string(c) + ":" + requestID
}

// ParsePayload undoes [Choice.Payload]. Clients can send any payload, so the
// result is only a claim.
func ParsePayload(payload string) (c Choice, requestID string, ok bool) {
	name, requestID, _ := strings.Cut(payload, ":")
	c = Choice(name)
	if requestID == "" || len(payload) > maxPayload || c.Label() == "" {
		return "", "", false
	}
	return c, requestID, true
}
