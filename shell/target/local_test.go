package target_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"gateway/shell"
	"gateway/test/sim/boxsim"
)

func TestLocalInstallsIntoAVirtualEnvironment(t *testing.T) {
	t.Parallel()
	boxsim.NeedProgram(t, "python3")
	r := newRig(t, "local", nil)
	var wheel bytes.Buffer
	w := zip.NewWriter(&wheel)
	for name, text := range map[string]string{
		"tiny.py":                     "print('tiny is here')",
		"tiny-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n",
		"tiny-1.0.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		"tiny-1.0.dist-info/RECORD":   "",
	} {
		f, _ := w.Create(name)
		fmt.Fprint(f, text)
	}
	if err := errors.Join(w.Close(), os.WriteFile(r.workspace("tiny-1.0-py3-none-any.whl"), wheel.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	r.env.Pip, r.env.Env = []string{"tiny>=1"}, map[string]string{"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": r.workspace("")}
	r.want(`python3 -c 'import tiny'`, "tiny is here")
	if res := r.try(shell.Command{Script: `echo "$PATH"`, Mode: shell.Unconfined}); res.err != nil || strings.Contains(res.out, r.opts.Dir) {
		t.Errorf("an unconfined command: %+v", res)
	}
}

func TestLocalNetworkAndFolder(t *testing.T) {
	t.Parallel()
	boxsim.NeedProgram(t, "bash")
	server, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	reach := fmt.Sprintf(`(: >/dev/tcp/127.0.0.1/%d) 2>/dev/null && echo open || echo closed`, server.Addr().(*net.TCPAddr).Port)

	r := newRig(t, "local", nil)
	r.env.Setup = []string{"{ " + reach + "; } >setup"}
	r.want("cat setup; "+reach, "open\nopen")
	r.env.Network = "off"
	r.want("mkdir app; cat setup; "+reach, "closed\nclosed")
	r.env.WorkingDir = "/workspace/app"
	r.want("pwd", r.workspace("app"))
}
