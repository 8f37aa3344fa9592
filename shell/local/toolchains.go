package local

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"gateway/shell"
)

// managers keep their toolchains in the real home and look for them under HOME, which for a
// command is another folder. Only the listed parts are opened: the rest may hold credentials.
var managers = []struct{ variable, folder, parts string }{
	{"RUSTUP_HOME", ".rustup", "toolchains settings.toml"},
	{"PYENV_ROOT", ".pyenv", "versions version libexec pyenv.d plugins shims"},
	{"RBENV_ROOT", ".rbenv", "versions version libexec rbenv.d plugins shims"},
}

// findToolchains returns the variables that lead the installed managers to their folders, and what they read there.
func findToolchains(realHome string, variables map[string]string) (env, paths []string) {
	for _, m := range managers {
		dir := cmp.Or(variables[m.variable], filepath.Join(realHome, m.folder))
		if _, err := os.Stat(dir); err != nil || !filepath.IsAbs(dir) {
			continue
		}
		env = append(env, m.variable+"="+dir)
		for part := range strings.FieldsSeq(m.parts) {
			paths = append(paths, filepath.Join(dir, part))
		}
	}
	if dir := variables["JAVA_HOME"]; dir != "" {
		env = append(env, "JAVA_HOME="+dir)
	}
	return env, paths
}

// toolDefaults are the variables that let ordinary tools work inside the fence. own are the command's own.
func (s *setting) toolDefaults(mode shell.Mode, own []string) []string {
	env := append([]string{"GIT_CONFIG_SYSTEM=" + filepath.Join(s.settings, gitSettings)}, s.toolVariables...)
	if mode == shell.Confined {
		// Java and tmux ignore TMPDIR, and Java also HOME.
		home := s.home
		for _, pair := range own { // a command with secrets is kept from the shared one
			if dir, ok := strings.CutPrefix(pair, "HOME="); ok {
				home = dir
			}
		}
		java := `-Duser.home="` + home + `" -Djava.io.tmpdir="` + s.temp + `"`
		env = append(env, "JAVA_TOOL_OPTIONS="+java, "TMUX_TMPDIR="+s.temp)
	}
	return env
}
