package turn

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"

	"gateway/channels"
	"gateway/internal/agent"
	"gateway/internal/agent/llm"
	"gateway/internal/inbox"
	"gateway/internal/tools"
)

// maxImage is the most that every model API takes.
const maxImage = 5 << 20

// file is an attachment that has been saved.
type file struct {
	Path string `json:"path"` // within the workspace
}

// images returns those of the files that are pictures which a model can take.
func (t *turn) images(files []file) []llm.Image {
	var images []llm.Image
	for _, f := range files {
		data, err := tools.Workspace(t.generation.Config).Load(f.Path, maxImage)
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
	data, err := tools.Workspace(t.generation.Config).Load(args.Path, min(t.reply.uploadLimit(), inbox.MaxFile))
	if err != nil {
		return "", err
	}
	var clean bytes.Buffer
	masked := t.generation.Mask.Writer(&clean)
	if _, err := masked.Write(data); errors.Join(err, masked.Close()) != nil {
		return "", errors.New("the file could not be checked for secrets")
	}
	t.reply.upload(channels.File{Name: inbox.SafeName(args.Path), Data: clean.Bytes()})
	return "The file goes to the chat.", nil
}
