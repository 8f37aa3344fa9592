package channels

import (
	"bytes"
	"io"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"strings"
)

// File is an upload. Its content stays where it is, and is read as it is sent.
type File struct {
	Name    string      `json:"name"`
	Size    int64       `json:"-"`
	Content io.ReaderAt `json:"-"`
}

// FileOf returns a file whose content is already in memory.
func FileOf(name string, data []byte) *File {
	return &File{Name: name, Size: int64(len(data)), Content: bytes.NewReader(data)}
}

// Open returns a reader of its own for the content.
func (f *File) Open() *io.SectionReader { return io.NewSectionReader(f.Content, 0, f.Size) }

// Sniff returns the MIME type that the content's first bytes suggest.
func (f *File) Sniff() string {
	start := make([]byte, 512)
	n, _ := io.ReadFull(f.Open(), start) // whoever reads the rest meets any error
	return http.DetectContentType(start[:n])
}

// AsForm makes the file the body of req: a multipart form with pairs of names
// and values, and then the file under field.
func (f *File) AsForm(req *http.Request, field, mimeType string, pairs ...string) {
	var frame bytes.Buffer // writes to it do not fail
	form := multipart.NewWriter(&frame)
	for ; len(pairs) > 1; pairs = pairs[2:] {
		_ = form.WriteField(pairs[0], pairs[1])
	}
	_, _ = form.CreatePart(textproto.MIMEHeader{
		"Content-Disposition": {multipart.FileContentDisposition(field, Visible(strings.ReplaceAll(f.Name, "\n", " ")))},
		"Content-Type":        {mimeType},
	})
	middle := frame.Len()
	_ = form.Close()

	before, after := frame.Bytes()[:middle], frame.Bytes()[middle:]
	req.GetBody = func() (io.ReadCloser, error) {
		return io.NopCloser(io.MultiReader(bytes.NewReader(before), f.Open(), bytes.NewReader(after))), nil
	}
	req.Body, _ = req.GetBody()
	req.ContentLength = int64(frame.Len()) + f.Size
	req.Header.Set("Content-Type", form.FormDataContentType())
}
