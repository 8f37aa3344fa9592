package deploy_test

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gateway/test/sim/boxsim"
	"gateway/test/sim/dockertest"
)

// builderImage stands in for golang's image. It carries this machine's toolchain,
// and the modules and compiled packages that the binary needs, at their own paths:
// the build then needs no network, and takes seconds.
func builderImage(t *testing.T) string {
	t.Helper()
	var env goEnv
	if err := json.Unmarshal([]byte(output(t, nil, "go", "env", "-json")), &env); err != nil {
		t.Fatal(err)
	}
	files := slices.Concat(env.toolchain(), env.packages(t))

	stage, busybox, root := t.TempDir(), boxsim.NeedProgram(t, "busybox"), repository(t)
	list := filepath.Join(t.TempDir(), "files")
	if err := os.WriteFile(list, []byte(strings.Join(append(files, busybox), "\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	id := strings.ToLower(rand.Text()[:12])
	image, label := "gateway-test-builder:"+id, "gateway_test_builder="+id
	t.Cleanup(func() { dockertest.Docker(t, "image", "prune", "-af", "--filter", "label="+label) })
	// /src leads to the repository's own path, which the cache's keys depend on.
	const script = `mkdir -p "$STAGE"/{tmp,bin,"$ROOT"}; ln -s "$ROOT" "$STAGE/src"; ln -s "$BUSYBOX" "$STAGE/bin/sh"
		tar -c -C "$STAGE" . -T "$LIST" | docker import -c "LABEL $LABEL" -c "ENV $VARIABLES" - "$IMAGE"`
	output(t, []string{
		"STAGE=" + stage, "ROOT=" + root, "BUSYBOX=" + busybox, "LIST=" + list, "LABEL=" + label, "IMAGE=" + image,
		"VARIABLES=GOPROXY=off PATH=" + env.GOROOT + "/bin GOROOT=" + env.GOROOT + " GOCACHE=" + env.GOCACHE + " GOMODCACHE=" + env.GOMODCACHE +
			" GOFLAGS=" + strconv.Quote(env.GOFLAGS),
	}, "bash", "-eo", "pipefail", "-c", script)
	return image
}

type goEnv struct{ GOROOT, GOTOOLDIR, GOCACHE, GOMODCACHE, GOFLAGS string }

func (e goEnv) toolchain() []string {
	return []string{
		e.GOROOT + "/bin/go", e.GOROOT + "/VERSION", e.GOROOT + "/go.env", e.GOROOT + "/pkg/include", e.GOROOT + "/src/go.mod", e.GOROOT + "/src/vendor/modules.txt",
		e.GOTOOLDIR + "/compile", e.GOTOOLDIR + "/asm", e.GOTOOLDIR + "/link",
	}
}

// packages lists the sources of all that the binary imports, and its entries in the build cache.
func (e goEnv) packages(t *testing.T) []string {
	t.Helper()
	files := map[string]bool{}
	for decoder := json.NewDecoder(strings.NewReader(output(t, nil, "go", "list", "-deps", "-export", "-json", "./cmd/gateway"))); decoder.More(); {
		var p struct {
			Dir, Export                                    string
			GoFiles, SFiles, HFiles, SysoFiles, EmbedFiles []string
			Module                                         *struct {
				Main  bool
				GoMod string
			}
		}
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		files[p.Export] = true
		if p.Module != nil && p.Module.Main {
			continue // our own sources must come through .dockerignore
		} else if p.Module != nil {
			files[p.Module.GoMod], files[strings.TrimSuffix(p.Module.GoMod, ".mod")+".ziphash"] = true, true
		}
		for _, name := range slices.Concat(p.GoFiles, p.SFiles, p.HFiles, p.SysoFiles, p.EmbedFiles) {
			files[filepath.Join(p.Dir, name)] = true
		}
	}
	delete(files, "")

	// An action's entry reads "v1 ACTION OUTPUT SIZE TIME".
	actions, _ := filepath.Glob(e.GOCACHE + "/*/*-a")
	for _, action := range actions {
		entry, _ := os.ReadFile(action) // another build may be trimming the cache
		if f := strings.Fields(string(entry)); len(f) == 5 && files[filepath.Join(e.GOCACHE, f[2][:2], f[2]+"-d")] {
			files[action] = true
		}
	}
	return slices.Sorted(maps.Keys(files))
}
