package llm

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestABodyIsWhatItWouldBeWithTheImagesInMemory(t *testing.T) {
	const block = 3 << 13
	rapid.Check(t, func(t *rapid.T) {
		var m Message
		var standIns, contents [][]byte
		for _, size := range rapid.SliceOfN(rapid.SampledFrom([]int{0, 1, 2, 3, block - 1, block, 2*block + 1}), 0, 4).Draw(t, "sizes") {
			content := bytes.Repeat([]byte{0xfb, 0xff, byte(len(contents)), 7, 0}, size)[:size]
			m.Images = append(m.Images, NewImage("image/png", bytes.NewReader(content), int64(size)))
			standIns, contents = append(standIns, m.Images[len(contents)].data), append(contents, content)
		}
		encoded, _ := json.Marshal(standIns)
		want, _ := json.Marshal(contents)
		var req http.Request
		setBody(&req, encoded, []Message{m})
		again, _ := req.GetBody()
		for _, body := range []io.Reader{req.Body, again} {
			if got, err := io.ReadAll(body); err != nil || !slices.Equal(got, want) || req.ContentLength != int64(len(want)) {
				t.Fatalf("got %d bytes, announced as %d, want %d: %v", len(got), req.ContentLength, len(want), err)
			}
		}
	})
}
