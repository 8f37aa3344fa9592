package llm

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"io"
	"net/http"
	"slices"
)

// Image is a picture for models that take them. Others get the text alone.
//
// It stays in its file. A request is encoded with a short stand-in as its data, and the
// content takes that place as the request is sent. So a picture costs no memory.
type Image struct {
	MIME    string
	content *io.SectionReader
	data    []byte // the stand-in, which is random, so that no text can pass for it
}

// NewImage returns an image whose content must stay readable while requests hold it.
func NewImage(mimeType string, content io.ReaderAt, size int64) Image {
	return Image{mimeType, io.NewSectionReader(content, 0, size), []byte(rand.Text())}
}

// setBody gives req the encoded request, with each image in the place of its stand-in.
func setBody(req *http.Request, encoded []byte, messages []Message) {
	var pieces []func() io.Reader
	add := func(text []byte) {
		req.ContentLength += int64(len(text))
		pieces = append(pieces, func() io.Reader { return bytes.NewReader(text) })
	}
	for _, m := range messages {
		for _, image := range m.Images {
			before, after, found := bytes.Cut(encoded, base64.StdEncoding.AppendEncode(nil, image.data))
			if !found {
				continue
			}
			add(before)
			encoded = after
			req.ContentLength += int64(base64.StdEncoding.EncodedLen(int(image.content.Size())))
			pieces = append(pieces, func() io.Reader {
				return &base64Reader{from: io.NewSectionReader(image.content, 0, image.content.Size())}
			})
		}
	}
	add(encoded)
	req.GetBody = func() (io.ReadCloser, error) {
		if len(pieces) == 1 { // net/http sends a body that it knows to be in memory together with the header
			return io.NopCloser(pieces[0]()), nil
		}
		readers := make([]io.Reader, len(pieces))
		for i, open := range pieces {
			readers[i] = open()
		}
		return io.NopCloser(io.MultiReader(readers...)), nil
	}
	req.Body, _ = req.GetBody()
}

// base64Reader encodes what it reads. The standard library only encodes what is written.
type base64Reader struct {
	from         io.Reader
	raw, encoded []byte
	unread       []byte // the end of encoded
}

func (r *base64Reader) Read(p []byte) (int, error) {
	const block = 3 << 13 // a multiple of three, so that only the last one is padded
	if len(r.unread) == 0 {
		r.raw = slices.Grow(r.raw[:0], block)[:block]
		n, err := io.ReadFull(r.from, r.raw)
		if err != nil && err != io.ErrUnexpectedEOF {
			return 0, err
		}
		r.encoded = base64.StdEncoding.AppendEncode(r.encoded[:0], r.raw[:n])
		r.unread = r.encoded
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}
