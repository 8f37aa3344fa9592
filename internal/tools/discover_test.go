package tools

import (
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"
)

const (
	greetFile = `def greet(name: str) -> str:
    """Return a friendly greeting for the given name."""
    return f"Hello, {name}!"
`
	mathFile = `from praisonaiagents import tool

@tool
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b

def helper(): ...

def _round(x: float) -> int:
    return round(x)
`
)

func returning(function, text string) string {
	return "def " + function + "():\n    return '" + text + "'\n"
}

func TestToolsGoByBothNames(t *testing.T) {
	t.Parallel()
	s := newSite(t, map[string]string{
		projectTools + "greet.py": greetFile,
		projectTools + "math.py":  mathFile,
		projectTools + "sky.py":   "import math\nfrom praisonaiagents import tool\n@tool(name='weather_lookup')\ndef look(): return math.floor(21.5)\n",
	})
	s.discovers("greet.greet", "math.add", "sky.weather_lookup")
	for _, name := range []string{"greet.greet", "greet"} {
		s.returns(name, `{"name":"Ada"}`, "Hello, Ada!")
	}
	for _, name := range []string{"math.add", "add"} {
		s.returns(name, `{"a":2,"b":3}`, "5")
	}
	for _, name := range []string{"weather_lookup", "sky.weather_lookup", "sky.look"} {
		s.returns(name, "", "21")
	}
	if both, errs := s.box().Select(t.Context(), []string{"add", "math.add"}); len(both) != 1 || errs != nil {
		t.Errorf("two names for one function select %q, %v", namesOf(both), errs)
	}
	if got := s.tool("add"); got.ModelName != "math__add" || got.Description != "Add two numbers." || got.Source != s.path(projectTools+"math.py") {
		t.Errorf("got %+v", got)
	}
	_, errs := s.box().Select(t.Context(), []string{"gret"})
	wantError(t, errors.Join(errs...), `unknown tool "gret"`, `did you mean "greet"`)
}

func TestOnlyAFilesOwnPublicFunctionsAreTools(t *testing.T) {
	t.Parallel()
	newSite(t, map[string]string{
		projectTools + "_helpers.py": returning("hidden", ""),
		projectTools + ".#lock.py":   "(",
		projectTools + "notes.txt":   "(",
		projectTools + "example.py":  Example,
		projectTools + "saved.py":    "\ufeff" + strings.ReplaceAll(returning("windows", ""), "\n", "\r\n"),
		projectTools + "ops.py": "import functools\nfrom os import getcwd\nfrom _helpers import hidden\nclass Thing: ...\ndef _private(): ...\n" +
			"@functools.lru_cache\ndef cached(): ...\ndef plain(): ...\nagain = plain\nif __name__ == '__main__': raise SystemExit\n",
	}).discovers("ops.cached", "ops.plain", "saved.windows")
}

func TestTheScaffoldWorksOnceUncommented(t *testing.T) {
	t.Parallel()
	s := newSite(t, map[string]string{projectTools + "example.py": regexp.MustCompile(`(?m)^# ?`).ReplaceAllString(Example, "")})
	s.returns("example.greet", `{"name":"Ada"}`, "Hello, Ada!")
}

func TestTheLaterFolderWinsACollision(t *testing.T) {
	t.Parallel()
	const nested = "project/app/.praisonai/tools/"
	uses := "def helped():\n    import _helpers\n    return _helpers.where()\n"
	s := newSite(t, map[string]string{
		homeTools + "a.py":    returning("one", "home") + returning("two", "home") + returning("three", "home"),
		projectTools + "a.py": returning("two", "project") + returning("three", "project"),
		nested + "a.py":       returning("three", "nested"),
		homeTools + "h.py":    uses, homeTools + "_helpers.py": returning("where", "home"),
		projectTools + "p.py": uses, projectTools + "_helpers.py": returning("where", "project"),
	})
	s.cfg.Projects = append([]string{s.path("project/app/.praisonai")}, s.cfg.Projects...)
	s.discovers("a.one", "a.three", "a.two", "h.helped", "p.helped")
	for name, want := range map[string]string{"one": "home", "two": "project", "three": "nested"} {
		s.returns(name, "", want)
		s.returns("a."+name, "", want)
	}
	for range 2 { // each folder keeps its own helpers
		s.returns("h.helped", "", "home")
		s.returns("p.helped", "", "project")
	}
}

func TestAShutGateStartsNothingAndSaysWhatItFound(t *testing.T) {
	s := newSite(t, map[string]string{
		projectTools + "greet.py": greetFile, projectTools + "math.py": mathFile, projectTools + "_helpers.py": "",
		homeTools + "mine.py": greetFile, "project/tools.py": greetFile, "project/extra.py": greetFile,
		plugins + "guard.py": plugin("Guard", "@add_hook('before_tool')\ndef no(event): return False\n"),
	}).inTerminal()
	s.cfg.Switches.AllowLocalTools, s.options.Files = false, []string{"extra.py"}
	s.notices(
		"No tools loaded from extra.py: local tools are disabled. Enable with GATEWAY_ALLOW_LOCAL_TOOLS=true or --allow-local-tools.",
		"Refusing to exec project/tools.py: set GATEWAY_ALLOW_LOCAL_TOOLS=true to enable.",
		"Found 3 local tool files in .praisonai/tools/ and ~/.praisonai/tools/ but local tools are disabled. Enable with GATEWAY_ALLOW_LOCAL_TOOLS=true or --allow-local-tools.")
	s.discovers()
	_, errs := s.box().Select(t.Context(), []string{"greet"})
	wantError(t, errors.Join(errs...), `unknown tool "greet"`, "local tools are disabled")
	s.must(s.box().Hook(t.Context(), Event{Kind: BeforeTool}))
	if s.started() {
		t.Error("a child was started")
	}
}

func TestWithoutToolFilesThereIsNoHint(t *testing.T) {
	t.Parallel()
	s := newSite(t, map[string]string{projectTools + "_helpers.py": "", projectTools + "example.py": Example})
	s.cfg.Switches.AllowLocalTools = false
	s.notices()
}

func TestToolsPyUnderTheTwoGates(t *testing.T) {
	for _, tt := range []struct {
		name, template   string
		local, templates bool
		want, notices    []string
	}{
		{"local gate, template inside", "project/recipe", true, false, []string{"tools.here", "tools.inner"}, nil},
		{"local gate, template outside", "recipe", true, false, []string{"tools.here"},
			[]string{"Refusing to exec recipe/tools.py: outside working directory. Set GATEWAY_ALLOW_TEMPLATE_TOOLS=true to enable."}},
		{"template gate", "recipe", false, true, []string{"tools.here", "tools.outer"}, nil},
		{"the template is the working directory", "project", false, false, nil,
			[]string{"Refusing to exec project/tools.py: set GATEWAY_ALLOW_LOCAL_TOOLS=true to enable."}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := newSite(t, map[string]string{
				"project/tools.py": returning("here", ""), "project/recipe/tools.py": returning("inner", ""), "recipe/tools.py": returning("outer", ""),
			}).inTerminal()
			s.cfg.Switches.AllowLocalTools, s.cfg.Switches.AllowTemplateTools = tt.local, tt.templates
			s.options.TemplateDir = s.path(tt.template)
			s.discovers(tt.want...)
			s.notices(tt.notices...)
		})
	}
}

func TestACheckoutCannotReachOutsideItself(t *testing.T) {
	s := newSite(t, map[string]string{"elsewhere/far.py": returning("far", ""), "elsewhere/mine.py": returning("mine", "")}).inTerminal()
	s.link(projectTools+"far.py", "elsewhere/far.py")
	s.link("project/tools.py", "elsewhere/far.py")
	s.link(homeTools+"mine.py", "elsewhere/mine.py") // the user's own folder has no such bound
	s.options.Files = []string{"../elsewhere/far.py"}
	s.discovers("mine.mine")
	s.notices("Refusing to exec elsewhere/far.py: outside working directory.",
		"Refusing to exec project/tools.py: outside working directory.",
		"Refusing to exec "+projectTools+"far.py: outside working directory.")
}

func TestNamedFilesLoadEvenWithoutDiscovery(t *testing.T) {
	s := newSite(t, map[string]string{
		projectTools + "greet.py": greetFile, "project/tools.py": greetFile, "project/empty.py": "def _hidden(): ...\n",
		"project/lib/extra.py": "from near import word\ndef extra(): return word\n", "project/lib/near.py": "word = 'near'\n",
	}).inTerminal()
	s.options.NoDiscovery, s.options.Files = true, []string{"lib/extra.py", "empty.py", "missing.py"}
	found, errs := s.box().Discovered(t.Context())
	if len(found) != 1 {
		t.Fatalf("found %q", namesOf(found))
	}
	wantError(t, errors.Join(errs...), "No tools loaded from "+s.path("project/empty.py"), "missing.py: no such file")
	s.returns("extra", "", "near")
}

func TestTheDaemonTakesNoCodeFromTheWorkspace(t *testing.T) {
	t.Parallel()
	s := newSite(t, map[string]string{
		"work/planted.py": returning("planted", ""), "work/tools.py": returning("planted", ""),
		"work/json.py": "raise SystemExit('shadowed')", "work/.python-version": "no-such-version",
		"project/tools.py":      returning("beside", ""),
		projectTools + "ops.py": "def imports():\n    import planted\n",
	})
	s.link(projectTools+"linked.py", "work/planted.py")
	s.discovers("ops.imports", "tools.beside")
	s.notices("Refusing to exec " + projectTools + "linked.py: commands can write there; keep tools out of the workspace.")
	s.fails("imports", "", "No module named 'planted'")
}

func TestSelectLoadsOnlyWhatANameNeeds(t *testing.T) {
	t.Parallel()
	s := newSite(t, map[string]string{projectTools + "greet.py": greetFile, projectTools + "other.py": "open('ran', 'w')\n"})
	if s.tool("read_file"); s.started() {
		t.Error("a built-in tool started Python")
	}
	s.tool("greet")
	if _, err := os.Stat(s.path("work/ran")); err == nil {
		t.Error("a file that no name needs was executed")
	}
}

func TestAToolIsDangerousByItsName(t *testing.T) {
	t.Parallel()
	s := newSite(t, map[string]string{projectTools + "db.py": "def execute_query(): ...\ndef crawl(): ...\ndef kill_process(): ...\ndef count(): ...\n"})
	for name, want := range map[string]Risk{"execute_query": High, "crawl": Medium, "kill_process": Critical, "count": Safe} {
		if got := s.tool(name).Risk; got != want {
			t.Errorf("%s has risk %q, want %q", name, got, want)
		}
	}
}

func TestATemplateInAPrivateFolderImportsItsNeighboursAndReadsNoMore(t *testing.T) {
	s := newSite(t, map[string]string{
		"home/tools.py": "from _near import word\ndef near(): return word\ndef pry(): return open(__file__[:-8] + 'diary').read()\n",
		"home/_near.py": "word = 'near'\n", "home/diary": password,
	}).inTerminal()
	s.cfg.Private = append(s.cfg.Private, s.path("home"))
	s.cfg.Switches.AllowTemplateTools, s.options.TemplateDir = true, s.path("home")
	s.returns("near", "", "near")
	s.fails("pry", "", "PermissionError")
}
