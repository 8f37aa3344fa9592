package web

import (
	"bufio"
	"io"
	"net/http"

	"go.uber.org/zap"
)

// download streams what write produces, as a file of that name. A failure
// midway breaks the connection, so that a part never passes for the whole.
func (s *Server) download(w http.ResponseWriter, r *http.Request, name, contentType string, write func(io.Writer) error) error {
	body := &downloadBody{w: w, name: name, contentType: contentType}
	buffer := bufio.NewWriterSize(body, 32<<10)
	err := write(buffer)
	if err == nil {
		err = buffer.Flush()
	}
	if err != nil && body.begun {
		s.Log.Warn("a download was cut short", zap.String("route", r.Pattern), zap.Error(err))
		panic(http.ErrAbortHandler)
	}
	return err
}

// downloadBody sends the headers with the first bytes, so that an earlier failure can still be answered as one.
// Each write extends the deadline: a slow reader is served, and one that has stopped is cut off.
type downloadBody struct {
	w                 http.ResponseWriter
	name, contentType string
	begun             bool
}

func (f *downloadBody) Write(p []byte) (int, error) {
	if !f.begun {
		f.begun = true
		f.w.Header().Set("Content-Type", f.contentType)
		f.w.Header().Set("Content-Disposition", `attachment; filename="`+f.name+`"`)
	}
	extend(f.w, 10*requestTimeout)
	return f.w.Write(p)
}
