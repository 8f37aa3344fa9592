package inbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"unicode"

	"go.uber.org/zap"

	"gateway/channels"
	"gateway/internal/app/generation"
	workspacefiles "gateway/internal/tools/files"
	"gateway/shell/spool"
)

const (
	attachmentsDir = workspacefiles.AttachmentsDir
	// MaxFile is the size of the largest file that is taken from a chat, or sent to one.
	MaxFile        = 20 << 20
	maxAttachments = 10
)

var errTooLarge = errors.New("it is over the limit of 20 MiB")

// SaveAttachments puts a question's files, and those that it quotes, in the workspace, and returns their
// paths within it. It tells say, in Markdown, of each that is refused or renamed. It fails only when ctx ends,
// since a turn that is taken up again must still fetch them.
func (q Question) SaveAttachments(ctx context.Context, g *generation.Generation, turn int64, say func(string)) (saved []string, err error) {
	files := slices.Clone(q.Message.Attachments)
	for _, quote := range q.Message.Quotes {
		files = append(files, quote.Attachments...)
	}
	for i, a := range files {
		if i == maxAttachments {
			say(fmt.Sprintf("I have kept only the first %d attachments.", maxAttachments))
			break
		}
		name, folder := SafeName(a.Name), path.Join(attachmentsDir, fmt.Sprint(turn))
		file := path.Join(folder, name)
		for n := i + 1; slices.Contains(saved, file); n++ {
			file = path.Join(folder, fmt.Sprintf("%d-%s", n, name))
		}
		shown := channels.Span(channels.Cut(channels.Visible(a.Name), 100))
		if err := download(ctx, g.Adapters[q.Source.Channel], a, g.Config.Gateway.Workspace, file); ctx.Err() != nil {
			return nil, context.Cause(ctx)
		} else if err != nil {
			g.Log.Warn("an attachment is refused", zap.Int64("turn", turn), zap.String("channel", q.Source.Channel), zap.Error(err))
			say("I could not take " + shown + ": " + channels.Escape(g.Mask.Mask(err.Error())) + ".")
			continue
		}
		if a.Name != "" && name != strings.ReplaceAll(a.Name, " ", "_") {
			say("I have saved " + shown + " under a safer name, as " + channels.Span(file) + ".")
		}
		saved = append(saved, file)
	}
	return saved, nil
}

// SafeName keeps a name from being a path, a hidden file, an option or shell syntax.
func SafeName(name string) string {
	name = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, path.Base(strings.ReplaceAll(name, `\`, "/")))
	if runes := []rune(name); len(runes) > 60 {
		name = string(runes[len(runes)-60:])
	}
	if name = strings.TrimLeft(name, ".-"); name == "" {
		return "file"
	}
	return name
}

func download(ctx context.Context, from channels.Adapter, a channels.Attachment, workspace, name string) error {
	source, ok := from.(channels.Downloader)
	switch {
	case !ok:
		return errors.New("this channel cannot fetch files")
	case a.Size > MaxFile:
		return errTooLarge
	}
	body, err := source.Download(ctx, a)
	if err != nil {
		return err
	}
	defer body.Close()
	_ = os.MkdirAll(workspace, 0o700) // it may have been deleted; a failure shows next
	return create(workspace, name, func(out io.Writer) error {
		n, err := io.Copy(out, io.LimitReader(body, MaxFile+1))
		if n > MaxFile {
			return errTooLarge
		}
		return err
	})
}

// SaveFile puts a file beside a turn's attachments, where it lasts as long as they do. It returns its path within the workspace.
func SaveFile(workspace string, turn int64, name string, write func(io.Writer) error) (string, error) {
	file := path.Join(attachmentsDir, fmt.Sprint(turn), name)
	return file, create(workspace, file, write)
}

func create(workspace, name string, write func(io.Writer) error) error {
	root, err := os.OpenRoot(workspace)
	if err != nil {
		return err
	}
	defer root.Close()
	// A command may have planted a link or a pipe here, or a crash left half a file.
	if err := errors.Join(root.MkdirAll(path.Dir(name), 0o755), root.RemoveAll(name)); err != nil {
		return err
	}
	out, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	if err = errors.Join(write(spool.Wrap(out)), out.Close()); err != nil {
		_ = root.Remove(name) // the first error is the one to report
	}
	return err
}
