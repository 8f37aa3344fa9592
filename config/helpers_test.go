package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// isolate gives a test an empty home, no variables and a current folder of its own.
func isolate(t testing.TB) (dir string) {
	t.Helper()
	root := Resolve(t.TempDir())
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); name != "" && name != "TMPDIR" {
			t.Setenv(name, "")
			must(t, os.Unsetenv(name))
		}
	}
	t.Setenv("HOME", filepath.Join(root, "home"))
	dir = filepath.Join(root, "project")
	must(t, os.MkdirAll(filepath.Join(dir, ".git"), 0o700))
	t.Chdir(dir)
	return dir
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, path, text string) {
	t.Helper()
	if filepath.IsLocal(path) && exists("helpers_test.go") {
		t.Fatal("this would write into the source folder; call isolate first")
	}
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

func inHome(name string) string { return filepath.Join(os.Getenv("HOME"), name) }

func setenv(t testing.TB, assignments string) {
	for assignment := range strings.FieldsSeq(assignments) {
		name, value, _ := strings.Cut(assignment, "=")
		t.Setenv(name, value)
	}
}

func mustLoad(t testing.TB, opts Options) *Config {
	t.Helper()
	cfg, findings := load(opts)
	must(t, findings.Err())
	return cfg
}

func loadText(t testing.TB, text string) *Config {
	t.Helper()
	write(t, "gateway.yaml", text)
	return mustLoad(t, Options{})
}

func report(findings Findings) string {
	var lines []string
	for _, f := range findings {
		lines = append(lines, f.String())
	}
	return strings.Join(lines, "\n")
}

func refused(t *testing.T, opts Options, want string) {
	t.Helper()
	if cfg, findings := load(opts); cfg != nil || !strings.Contains(findings.Err().Error(), want) {
		t.Errorf("want an error with %q, got:\n%s", want, report(findings))
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func ruleTexts(rules []Rule) (texts []string) {
	for _, r := range rules {
		texts = append(texts, r.Text)
	}
	return texts
}

// Platforms are the real ones. An external test file sets them, since their packages import this one.
var Platforms []Platform

func load(opts Options) (*Config, Findings) {
	opts.Platforms = Platforms
	return Load(opts)
}
