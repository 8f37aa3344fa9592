// Package rig runs the built binary in a scratch folder, for end-to-end tests
// and benchmarks.
//
// Start at [NewSite] for a place to run it, or at [New] for a test with a
// stand-in platform and model already wired up.
package rig

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"

	"github.com/gofrs/flock"
)

// Root returns the folder that holds go.mod.
var Root = sync.OnceValues(func() (string, error) {
	out, err := exec.Command("go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(out))), err
})

// Binary builds the gateway and returns its path. It takes -race and -gcflags from this program's own build,
// so that the two share their compiled packages. With PLAIN_DAEMON set it takes neither, and runs about twice as fast.
var Binary = sync.OnceValues(func() (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	if err := noteSources(root); err != nil {
		return "", err
	}
	race, gcflags := buildSetting("-race") == "true", buildSetting("-gcflags")
	if os.Getenv("PLAIN_DAEMON") != "" {
		race, gcflags = false, ""
	}

	// All test packages share one file, so that it is linked once.
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("gateway-rig-%d-%.6x-%t", os.Getuid(), sha256.Sum256([]byte(root)), race))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	binary := filepath.Join(dir, "gateway")
	build := exec.Command("go", "build", fmt.Sprintf("-race=%t", race), "-gcflags="+gcflags, "-ldflags=-w", "-o", binary, "./cmd/gateway")
	build.Dir, build.Env = root, append(os.Environ(), "CGO_ENABLED=0")
	if race {
		build.Env = append(build.Env, "CGO_ENABLED=1")
	}
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, out)
	}
	return binary, nil
})

// buildSetting returns the value of a flag that this program was built with, or "".
func buildSetting(flag string) string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == flag {
				return setting.Value
			}
		}
	}
	return ""
}

// noteSources lists every folder, which has `go test` run again when a file in one changes.
func noteSources(root string) error {
	return filepath.WalkDir(root, func(_ string, d fs.DirEntry, err error) error {
		if err == nil && d.Name() == ".git" && d.IsDir() {
			return fs.SkipDir
		}
		return err
	})
}
