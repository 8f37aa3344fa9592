package turn

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"unicode"

	"go.uber.org/zap"

	"gateway/channels"
	"gateway/internal/agent"
	"gateway/internal/agent/llm"
	"gateway/internal/tools"
)

const (
	attachmentsDir = "chat-attachments" // in the workspace, with a folder for each turn
	maxAttachment  = 20 << 20
	maxAttachments = 10
	maxImage       = 5 << 20 // the most that every model API takes
)

var errTooLarge = errors.New("it is over the limit of 20 MiB")

// file is an attachment that has been saved.
type file struct {
	Path string `json:"path"` // within the workspace
}

// saveAttachments puts the question's files in the workspace, and says so
// where one is refused or renamed.
func (t *turn) saveAttachments(ctx context.Context) []file {
	var saved []file
	for i, a := range t.question.Attachments {
		if i == maxAttachments {
			t.say(fmt.Sprintf("I have kept only the first %d attachments.", maxAttachments))
			break
		}
		name := safeName(a.Name)
		f := file{path.Join(attachmentsDir, fmt.Sprint(t.row.ID), name)}
		if slices.Contains(saved, f) {
			f.Path = path.Join(path.Dir(f.Path), fmt.Sprintf("%d-%s", i+1, name))
		}
		shown := channels.Span(channels.Cut(channels.Visible(a.Name), 100))
		if err := t.download(ctx, a, f.Path); err != nil {
			t.Log.Warn("an attachment is refused", t.fields(zap.Error(err))...)
			t.say("I could not take " + shown + ": " + channels.Escape(t.Mask.Mask(err.Error())) + ".")
			continue
		}
		if a.Name != "" && name != strings.ReplaceAll(a.Name, " ", "_") {
			t.say("I have saved " + shown + " under a safer name, as " + channels.Span(f.Path) + ".")
		}
		saved = append(saved, f)
	}
	return saved
}

// safeName keeps a name from being a path, a hidden file, an option or shell syntax.
func safeName(name string) string {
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

func (t *turn) download(ctx context.Context, a channels.Attachment, name string) error {
	source, ok := t.router.Adapters[t.row.Channel].(channels.Downloader)
	switch {
	case !ok:
		return errors.New("this channel cannot fetch files")
	case a.Size > maxAttachment:
		return errTooLarge
	}
	body, err := source.Download(ctx, a)
	if err != nil {
		return err
	}
	defer body.Close()
	root, err := os.OpenRoot(t.router.Config.Gateway.Workspace)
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
	n, err := io.Copy(out, io.LimitReader(body, maxAttachment+1))
	if n > maxAttachment {
		err = errTooLarge
	}
	if err = errors.Join(err, out.Close()); err != nil {
		_ = root.Remove(name) // the first error is the one to report
	}
	return err
}

// images returns those of the files that are pictures which a model can take.
func (t *turn) images(files []file) []llm.Image {
	var images []llm.Image
	for _, f := range files {
		data, err := tools.Workspace(t.router.Config).Load(f.Path, maxImage)
		if kind := http.DetectContentType(data); err == nil && slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, kind) {
			images = append(images, llm.Image{MIME: kind, Data: data})
		}
	}
	return images
}

// sendFile is the tool that uploads a file from the workspace.
func (t *turn) sendFile(_ context.Context, arguments json.RawMessage) (string, error) {
	var args agent.FileArguments
	if err := json.Unmarshal(arguments, &args); err != nil {
		return "", err
	}
	data, err := tools.Workspace(t.router.Config).Load(args.Path, min(t.Outbox.UploadLimit(t.row.Channel), maxAttachment))
	if err != nil {
		return "", err
	}
	var clean bytes.Buffer
	masked := t.Mask.Writer(&clean)
	if _, err := masked.Write(data); errors.Join(err, masked.Close()) != nil {
		return "", errors.New("the file could not be checked for secrets")
	}
	t.upload(channels.File{Name: safeName(args.Path), Data: clean.Bytes()})
	return "The file goes to the chat.", nil
}
