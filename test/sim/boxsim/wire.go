package boxsim

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"sync"
)

// Reply answers with JSON.
func Reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client may have gone
}

// Fail answers with an error, under each of the keys that vendors use for it.
func Fail(w http.ResponseWriter, status int, message string) {
	Reply(w, status, map[string]any{"code": status, "message": message, "error": message})
}

// Decode reads a body, refusing fields that into lacks. If it returns nil, it has answered.
func Decode(w http.ResponseWriter, body io.Reader, into any) json.RawMessage {
	data, err := io.ReadAll(body)
	if err == nil {
		strict := json.NewDecoder(bytes.NewReader(data))
		strict.DisallowUnknownFields()
		err = strict.Decode(into)
	}
	if err != nil {
		Fail(w, http.StatusBadRequest, err.Error())
		return nil
	}
	return data
}

// Streams returns a program's two outputs. Each piece goes to send, one at a time, and is flushed.
func Streams(w http.ResponseWriter, send func(stream string, piece []byte)) (stdout, stderr io.Writer) {
	var mu sync.Mutex
	to := func(stream string) writerFunc {
		return func(piece []byte) {
			mu.Lock()
			defer mu.Unlock()
			send(stream, piece)
			w.(http.Flusher).Flush()
		}
	}
	return to("stdout"), to("stderr")
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}
