package files

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestNamedGivesUpOnACommandThatWouldCostTooMuch(t *testing.T) {
	workspace, long := t.TempDir(), strings.Repeat("x", 16_000)
	for i := range 200 {
		if err := os.Mkdir(filepath.Join(workspace, fmt.Sprint("folder", i)), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for name, tt := range map[string]struct {
		patterns []string
		all      bool
	}{
		"plain globs":                   {[]string{"cd", "folder1", "../*", "../*/*.log"}, true},
		"the same glob over and over":   {slices.Repeat([]string{"*"}, 200), false},
		"a long class":                  {[]string{"*[" + long + "]"}, false},
		"a long name under each folder": {[]string{"*/" + long}, false},
		"cd after cd":                   {slices.Repeat([]string{"cd"}, 16_000), false},
		"cd after cd, elsewhere":        {append([]string{"cd", "/elsewhere"}, slices.Repeat([]string{"cd"}, 16_000)...), false},
	} {
		t.Run(name, func(t *testing.T) {
			paths, all := Named(workspace, ".", tt.patterns)
			if size := len(strings.Join(paths, "")); all != tt.all || size > maxGlobbed*nameSize || all && !slices.Contains(paths, "folder199") {
				t.Errorf("got %d paths of %d bytes, and all is %v", len(paths), size, all)
			}
		})
	}
}
