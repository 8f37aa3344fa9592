package inbox

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gateway/channels"
	"gateway/config"
	"gateway/internal/app/generation"
)

// fileServer is an adapter whose files each hold their own reference.
type fileServer struct{ channels.Adapter }

func (fileServer) Download(_ context.Context, a channels.Attachment) (io.ReadCloser, error) {
	return io.NopCloser(strings.NewReader(a.Ref)), nil
}

func TestNoAttachmentOverwritesAnother(t *testing.T) {
	g := &generation.Generation{Config: new(config.Config), Adapters: map[string]channels.Adapter{"": fileServer{}}}
	g.Config.Gateway.Workspace = t.TempDir()
	files := []channels.Attachment{{Name: "a.txt", Ref: "first"}, {Name: "3-a.txt", Ref: "second"}, {Name: "a.txt", Ref: "third"}}
	q := Question{Message: channels.Message{Attachments: files}}
	saved, err := q.SaveAttachments(t.Context(), g, 1, func(notice string) { t.Error(notice) })
	if err != nil || len(saved) != len(files) {
		t.Fatalf("saved %q: %v", saved, err)
	}
	for i, name := range saved {
		if content, err := os.ReadFile(filepath.Join(g.Config.Gateway.Workspace, name)); string(content) != files[i].Ref {
			t.Errorf("%s holds %q, want %q: %v", name, content, files[i].Ref, err)
		}
	}
}
