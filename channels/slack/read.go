package slack

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/slack-go/slack"

	"gateway/channels"
)

// Download implements [channels.Downloader]. The library refuses an address
// that is neither Slack's nor api_url's, as that of a linked file can be.
func (a *Adapter) Download(ctx context.Context, file channels.Attachment) (io.ReadCloser, error) {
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

// ThreadRoot implements [channels.ThreadReader].
func (a *Adapter) ThreadRoot(ctx context.Context, m channels.Message) (string, error) {
	if m.Thread == "" || m.Thread == m.ID {
		return "", nil
	}
	thread, _, _, err := a.api.GetConversationRepliesContext(ctx,
		&slack.GetConversationRepliesParameters{ChannelID: m.Chat, Timestamp: m.Thread, Limit: 1})
	if refused(err, "thread_not_found") {
		return "", nil
	}
	if err != nil || len(thread) == 0 {
		return "", classify("conversations.replies", err)
	}
	// Alerts keep their substance in blocks and attachments.
	root := thread[0]
	lines := append([]string{root.Text}, blockTexts(root.Blocks)...)
	for _, attached := range root.Attachments {
		lines = append(lines, attached.Pretext, attached.Title, cmp.Or(attached.Text, attached.Fallback))
		for _, f := range attached.Fields {
			lines = append(lines, f.Title+": "+f.Value)
		}
		lines = append(lines, blockTexts(attached.Blocks)...)
	}
	lines = slices.Compact(slices.DeleteFunc(lines, func(line string) bool { return line == "" }))
	return readText(strings.Join(lines, "\n"), "").text, nil
}

// blockTexts leaves out rich text, which a message's own text repeats.
func blockTexts(blocks slack.Blocks) []string {
	var objects []*slack.TextBlockObject
	for _, block := range blocks.BlockSet {
		switch block := block.(type) {
		case *slack.HeaderBlock:
			objects = append(objects, block.Text)
		case *slack.SectionBlock:
			objects = append(append(objects, block.Text), block.Fields...)
		}
	}
	var texts []string
	for _, object := range objects {
		if object != nil {
			texts = append(texts, object.Text)
		}
	}
	return texts
}
