package turn

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"

	"gateway/channels"
	"gateway/internal/agent"
	"gateway/internal/agent/llm"
	"gateway/internal/execute"
	"gateway/internal/inbox"
	"gateway/internal/tools"
	toolfiles "gateway/internal/tools/files"
)

// maxImage is the most that every model API takes.
const maxImage = 5 << 20

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// file is an attachment that has been saved.
type file struct {
	Path string `json:"path"` // within the workspace
}

// images opens those of the files that are pictures which a model can take. The caller calls done.
func (t *turn) images(files []file) (images []llm.Image, done func()) {
	var opened []*os.File
	for _, f := range files {
		content, size, err := tools.Workspace(t.generation.Config).Open(f.Path, maxImage)
		if err != nil {
			continue
		}
		opened = append(opened, content)
		if kind := (&channels.File{Size: size, Content: content}).Sniff(); slices.Contains(imageTypes, kind) {
			images = append(images, llm.NewImage(kind, content, size))
		}
	}
	return images, func() {
		for _, content := range opened {
			content.Close()
		}
	}
}

func (t *turn) openToSend(arguments json.RawMessage) (path string, file *os.File, size int64, err error) {
	var args agent.FileArguments
	if err = json.Unmarshal(arguments, &args); err == nil {
		file, size, err = tools.Workspace(t.generation.Config).Open(args.Path, min(t.reply.uploadLimit(), inbox.MaxFile))
	}
	return args.Path, file, size, err
}

// checkSend says what sendFile would do, or fails if that would, so that nobody is asked about a file that cannot be sent.
func (t *turn) checkSend(arguments json.RawMessage) (toolfiles.Change, error) {
	path, file, _, err := t.openToSend(arguments)
	if err == nil {
		file.Close()
	}
	return toolfiles.Change{Summary: "Send " + path + " to the chat"}, err
}

// sendFile is the tool that uploads a file from the workspace.
func (t *turn) sendFile(ctx context.Context, arguments json.RawMessage) (string, error) {
	path, file, size, err := t.openToSend(arguments)
	if err != nil {
		return "", err
	}
	defer file.Close()
	err = t.reply.upload(ctx, inbox.SafeName(path), func(w io.Writer) error {
		masked := t.generation.Mask.Writer(w)
		_, err := io.Copy(masked, io.LimitReader(file, size))
		return cmp.Or(err, masked.Close())
	})
	if err != nil {
		return "", fmt.Errorf("the file cannot be sent: %w", err)
	}
	return "The file goes to the chat.", nil
}

// uploadOutput sends a command's output as a file if it is too long for a
// result, and returns the line that says so, or why not, to end the footer.
func (t *turn) uploadOutput(r execute.Result, forModel bool) string {
	limit, name := t.reply.uploadLimit(), r.Request+".txt"
	if !r.Longer || limit == 0 {
		return ""
	}
	write := func(w io.Writer) error { return r.Whole.WriteKept(w, limit) }
	if forModel { // nobody has asked to see it
		turn := t.row.ID
		if t.job != nil { // a file belongs to its turn's chat, and a job's own turn is in none
			turn = t.job.request.Turn
		}
		path, err := inbox.SaveFile(t.generation.Config.Gateway.Workspace, turn, name, write)
		if err != nil {
			return "\nThe longer output could not be kept: " + err.Error() + "."
		}
		return "\nThe longer output is in the workspace as " + path + ". If it would help the person, offer it; send_file uploads it."
	}
	if err := t.reply.upload(t.saving, name, write); err != nil {
		return "\nThe longer output is not attached: " + err.Error() + "."
	}
	return "\nThe longer output goes to the chat as " + name + "."
}
