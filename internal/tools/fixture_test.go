package tools

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"gateway/config"
	"gateway/shell/local"
)

const password = "scratch-secret"

// site is a scratch installation with the gate for local tools open.
type site struct {
	testing.TB
	root    string
	cfg     *config.Config
	options Options
	logs    *observer.ObservedLogs
	opened  *Box
}

const (
	homeTools    = "home/.praisonai/tools/"
	projectTools = "project/.praisonai/tools/"
	plugins      = "project/.praisonai/plugins/"
)

// newSite is newBareSite for a test that starts children.
func newSite(t testing.TB, files map[string]string) *site {
	t.Helper()
	_, noPython := exec.LookPath("python3")
	if missing := errors.Join(noPython, local.Unsupported()); missing != nil && os.Getenv("CI") == "true" {
		t.Fatal(missing)
	} else if missing != nil {
		t.Skip(missing)
	}
	return newBareSite(t, files)
}

// newBareSite returns the daemon's layout: the config in project, and a workspace apart.
func newBareSite(t testing.TB, files map[string]string) *site {
	core, logs := observer.New(zap.DebugLevel)
	s := &site{TB: t, root: t.TempDir(), logs: logs}
	s.options = Options{Home: s.path("state/tools"), Log: zap.New(core)}
	s.cfg = &config.Config{
		Path: s.path("project/gateway.yaml"), Dir: s.path("project"),
		Homes: []string{s.path("home/.praisonai")}, Projects: []string{s.path("project/.praisonai")},
		Gateway:  config.Gateway{Workspace: s.path("work")},
		Terminal: &config.Channel{},
		Private:  []string{s.path("home/.praisonai"), s.path("project"), s.path("project/gateway.yaml"), s.path("state")},
		Switches: config.Switches{AllowLocalTools: true, CallTimeout: time.Minute},
	}
	s.write("project/gateway.yaml", password)
	s.write("home/.praisonai/credentials.json", password)
	s.write("work/notes.txt", "notes")
	for name, text := range files {
		s.write(name, text)
	}
	return s
}

// inTerminal changes to the layout of `gateway run`, started in project.
func (s *site) inTerminal() *site {
	s.Chdir(s.path("project"))
	s.options.Interactive, s.cfg.Gateway.Workspace = true, s.path("project")
	s.cfg.Private = slices.DeleteFunc(s.cfg.Private, func(path string) bool { return path == s.path("project") })
	return s
}

func (s *site) path(name string) string { return filepath.Join(s.root, name) }

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) write(name, text string) {
	s.Helper()
	s.must(os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
	s.must(os.WriteFile(s.path(name), []byte(text), 0o644))
}

func (s *site) link(name, target string) {
	s.Helper()
	s.must(os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
	s.must(os.Symlink(s.path(target), s.path(name)))
}

func (s *site) box() *Box {
	if s.opened == nil {
		s.opened = Open(s.cfg, s.options)
		s.Cleanup(s.opened.Close)
	}
	return s.opened
}

// started reports whether any child has been: each gets a home first.
func (s *site) started() bool {
	_, err := os.Stat(s.options.Home)
	return err == nil
}

func (s *site) tool(name string) Tool {
	s.Helper()
	found, errs := s.box().Select(s.Context(), []string{name})
	if len(found) != 1 || len(errs) > 0 {
		s.Fatalf("%s selects %q, with errors %v", name, namesOf(found), errs)
	}
	return found[0]
}

// call checks the arguments and runs the tool, as a turn does.
func (s *site) call(name, arguments string) (string, error) {
	s.Helper()
	t := s.tool(name)
	v, err := NewValidator(t.Schema)
	s.must(err)
	if err := v.Check(arguments); err != nil {
		return "", err
	}
	return t.Run(s.Context(), json.RawMessage(arguments))
}

func (s *site) returns(name, arguments, want string) {
	s.Helper()
	if got, err := s.call(name, arguments); got != want || err != nil {
		s.Errorf("%s %s returns %.300q, %v; want %q", name, arguments, got, err, want)
	}
}

func (s *site) fails(name, arguments string, parts ...string) {
	s.Helper()
	_, err := s.call(name, arguments)
	wantError(s, err, parts...)
}

func (s *site) discovers(want ...string) {
	s.Helper()
	if found, errs := s.box().Discovered(s.Context()); !slices.Equal(namesOf(found), want) || len(errs) > 0 {
		s.Errorf("discovered %q with errors %v; want %q", namesOf(found), errs, want)
	}
}

func (s *site) notices(want ...string) {
	s.Helper()
	got := s.box().Notices()
	for i := range got {
		got[i] = strings.ReplaceAll(got[i], s.root+"/", "")
	}
	if !slices.Equal(got, want) {
		s.Errorf("notices:\n got %q\nwant %q", got, want)
	}
}

func namesOf(tools []Tool) []string {
	var names []string
	for _, t := range tools {
		names = append(names, t.Name)
	}
	return names
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Errorf("no error; want one with %q", parts)
		return
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error %.600q lacks %q", err, part)
		}
	}
}
