package store

import (
	"encoding/json"

	"gateway/approval"
)

// ServerProgress is how one server stands in a request that is under way.
type ServerProgress struct {
	approval.ServerResult
	Output string `json:"output,omitempty"`
}

func progressScope(request string) string { return "servers:" + request }

// SetServerProgress keeps how a server stands, for a report after a crash.
func (tx *Tx) SetServerProgress(request string, p ServerProgress) error {
	text, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return tx.SetNote(progressScope(request), p.Server, string(text))
}

// ServerProgress returns what [Tx.SetServerProgress] has kept.
func (r Reader) ServerProgress(request string) ([]ServerProgress, error) {
	return all(r, document[ServerProgress], `SELECT value FROM notes WHERE scope = $1`, progressScope(request))
}

// DropServerProgress removes it, once the request has its result.
func (tx *Tx) DropServerProgress(request string) error {
	return tx.exec(`DELETE FROM notes WHERE scope = $1`, progressScope(request))
}
