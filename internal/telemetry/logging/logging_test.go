package logging

import (
	"encoding/json"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gateway/config/secret"

	"go.uber.org/zap"
)

func TestEntriesAreJSONWithNoSecretsOrTerminalControls(t *testing.T) {
	out, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	mask := &secret.Masker{}
	mask.Add(secret.New(`to"ken-123`))
	New(out, zap.InfoLevel, mask).Info("bad \u009b2J\u202e to\"ken-123")
	log.Print(`a library quotes to"ken-123`)

	text, _ := os.ReadFile(out.Name())
	var got []string
	for line := range strings.Lines(string(text)) {
		var entry struct{ Msg string }
		if err := json.Unmarshal([]byte(line), &entry); err != nil {
			t.Fatal(err)
		}
		got = append(got, entry.Msg)
	}
	if want := []string{"bad \ufffd2J\ufffd [secret]", "a library quotes [secret]"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
