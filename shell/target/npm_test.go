package target_test

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"gateway/shell"
	"gateway/test/sim/boxsim"
)

func TestLocalInstallsNodePackagesIntoItsHome(t *testing.T) {
	t.Parallel()
	boxsim.NeedProgram(t, "npm")
	r := newRig(t, "local", nil)
	f, err := os.Create(r.workspace("tiny.tgz"))
	if err != nil {
		t.Fatal(err)
	}
	zipped := gzip.NewWriter(f)
	archive := tar.NewWriter(zipped)
	err = archive.AddFS(fstest.MapFS{
		"package/package.json": {Mode: 0o644, Data: []byte(`{"name": "tiny", "version": "1.0.0", "bin": {"tiny": "tiny.js"}}`)},
		"package/tiny.js":      {Mode: 0o755, Data: []byte("#!/usr/bin/env node\nconsole.log('tiny is here')")},
	})
	if err := errors.Join(err, archive.Close(), zipped.Close(), f.Close()); err != nil {
		t.Fatal(err)
	}
	r.env.Npm, r.env.Env = []string{f.Name()}, map[string]string{"NPM_CONFIG_OFFLINE": "true"}
	r.want("tiny", "tiny is here")
	if res := r.try(shell.Command{Script: `echo "$PATH"`, Mode: shell.Unconfined}); res.err != nil || strings.Contains(res.out, r.opts.Dir) {
		t.Errorf("an unconfined command: %+v", res)
	}
}

func TestDockerGetsNpmWhereTheImageLacksIt(t *testing.T) {
	t.Parallel()
	npm := "#!/bin/sh\nif [ $1 = prefix ]; then echo /; else echo \"npm $*\" >>/installed; fi\n"
	aptGet := "#!/bin/sh\necho \"apt-get $*\" >>/installed; [ $1 = update ] || cp /bin/npm-to-be /bin/npm\n"
	r := newRig(t, "docker", map[string][]byte{"/bin/apt-get": []byte(aptGet), "/bin/npm-to-be": []byte(npm)})
	for _, name := range []string{"@scope/a@1", "b"} { // the second must not get the first one's image
		r.env.Npm = []string{name}
		r.want("cat /installed", "apt-get update\napt-get install -y --no-install-recommends -- npm\n"+
			"npm install --global --no-audit --no-fund --no-update-notifier -- "+name)
	}
}
