package tools

import (
	"path/filepath"
	"testing"

	"gateway/config"
)

func TestAFolderThatAContainerCanWriteIsWritable(t *testing.T) {
	dir := t.TempDir()
	for _, readOnly := range []bool{true, false} {
		docker := &config.Environment{Backend: "docker", Mounts: []config.Mount{{Source: dir, Target: "/skills", ReadOnly: readOnly}}}
		cfg := &config.Config{Channels: []*config.Channel{{Environment: docker}}}
		if got := Writable(cfg, filepath.Join(dir, "deploy", "SKILL.md")); got == readOnly {
			t.Errorf("with read-only %t, got %t", readOnly, got)
		}
	}
}
