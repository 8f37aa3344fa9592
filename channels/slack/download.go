package slack

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"

	"gateway/channels"
)

// byID starts the Ref of a file whose address is still to be asked for.
const byID = "id:"

// Download implements [channels.Downloader]. The library refuses an address
// that is neither Slack's nor api_url's, as that of a linked file can be.
func (a *Adapter) Download(ctx context.Context, file channels.Attachment) (io.ReadCloser, error) {
	if id, ok := strings.CutPrefix(file.Ref, byID); ok {
		found, err := a.fileInfo(ctx, id)
		if err != nil {
			return nil, err
		}
		file.Ref = found.URL
	}
	ctx, cancel := context.WithCancel(ctx)
	pipe, w := io.Pipe()
	go func() { w.CloseWithError(classify(fetchFile, a.files.GetFileContext(ctx, file.Ref, w))) }()
	d := &download{Reader: bufio.NewReader(pipe), pipe: pipe, cancel: cancel}
	if _, err := d.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		cancel()
		return nil, err
	}
	return d, nil
}

type download struct {
	*bufio.Reader
	pipe   io.Closer
	cancel context.CancelFunc
}

func (d *download) Close() error {
	d.cancel()
	return d.pipe.Close()
}
