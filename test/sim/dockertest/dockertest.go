// Package dockertest gives tests an image on the real Docker engine without a
// registry, and the docker command to look at the engine with.
//
// Start at [Busybox]. It needs docker and a static busybox on the PATH.
package dockertest

import (
	"archive/tar"
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"gateway/test/sim/boxsim"
)

// Docker runs the docker command and returns its output, or fails the test.
func Docker(t testing.TB, args ...string) string {
	t.Helper()
	return docker(t, nil, args...)
}

func docker(t testing.TB, stdin io.Reader, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command("docker", args...)
	cmd.Stdin, cmd.Stderr = stdin, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("docker %s: %v: %s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// Busybox imports an image that holds busybox and the given executable files,
// by path, and returns its name. When the test ends the image is removed, with
// the containers and images that were made from it.
func Busybox(t testing.TB, files map[string][]byte) string {
	t.Helper()
	boxsim.Need(t, "a Docker engine", exec.Command("docker", "version").Run())
	path := boxsim.NeedProgram(t, "busybox")
	applets, listErr := exec.Command(path, "--list").Output()
	program, readErr := os.ReadFile(path)

	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	errs := []error{listErr, readErr}
	add := func(h tar.Header, content []byte) {
		h.Name, h.Size = strings.TrimPrefix(h.Name, "/"), int64(len(content))
		errs = append(errs, w.WriteHeader(&h))
		_, err := w.Write(content)
		errs = append(errs, err)
	}
	add(tar.Header{Name: "tmp/", Typeflag: tar.TypeDir, Mode: 0o1777}, nil)
	add(tar.Header{Name: "etc/passwd", Mode: 0o644}, []byte("root:x:0:0::/root:/bin/sh\n"))
	add(tar.Header{Name: "bin/busybox", Mode: 0o755}, program)
	for applet := range strings.FieldsSeq(string(applets)) {
		if applet != "busybox" {
			add(tar.Header{Name: "bin/" + applet, Typeflag: tar.TypeSymlink, Linkname: "busybox", Mode: 0o777}, nil)
		}
	}
	for _, library := range ownLibraries() {
		if files[library] != nil || files[library[1:]] != nil {
			continue
		}
		content, err := os.ReadFile(library)
		errs = append(errs, err)
		add(tar.Header{Name: library, Mode: 0o755}, content)
	}
	for name, content := range files {
		add(tar.Header{Name: name, Mode: 0o755}, content)
	}
	if err := errors.Join(append(errs, w.Close())...); err != nil {
		t.Fatal(err)
	}

	id := strings.ToLower(rand.Text()[:12])
	image, label := "gateway-test:"+id, "gateway_test="+id
	docker(t, &archive, "import", "--change", "LABEL "+label, "-", image)
	t.Cleanup(func() { remove(t, label) })
	return image
}

// ownLibraries returns what the test binary needs to run in the image, which is nothing without -race.
func ownLibraries() []string {
	self, _ := os.Executable()
	out, _ := exec.Command("ldd", self).Output() // fails for a static program
	var paths []string
	for word := range strings.FieldsSeq(string(out)) {
		if strings.HasPrefix(word, "/") {
			paths = append(paths, word)
		}
	}
	return paths
}

// remove goes by label, which containers and images inherit.
func remove(t testing.TB, label string) {
	if ids := strings.Fields(Docker(t, "ps", "-aq", "--filter", "label="+label)); len(ids) > 0 {
		_ = exec.Command("docker", append([]string{"rm", "-f"}, ids...)...).Run() // some may be going already
	}
	// Not by pruning, since the engine refuses a prune while another test's is under way.
	if ids := strings.Fields(Docker(t, "images", "-aq", "--filter", "label="+label)); len(ids) > 0 {
		_ = exec.Command("docker", append([]string{"rmi", "-f"}, ids...)...).Run() // a child takes its parent along
	}
}
