package tools

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

func TestSchemasComeFromHintsAndDocstrings(t *testing.T) {
	t.Parallel()
	s := newSite(t, map[string]string{projectTools + "kinds.py": `from __future__ import annotations
import dataclasses, datetime, enum, pathlib
from typing import Annotated, Literal, Optional, TypedDict

class Size(enum.Enum):
    SMALL = "s"

@dataclasses.dataclass
class Node:
    size: Size
    next: Optional[Node] = None

class Point(TypedDict):
    x: int

def google(city: str, days: int = 3, key: str = "hidden", *, unit: Literal["c", "f"] = "c"):
    """Forecast the weather.

    Uses: a model.

    Args:
        city (str): Where,
            exactly.
        days: How long.

    Returns:
        Text.
    """

def sphinx(tags: list[str], loose, unknown: NotImported, **more):
    """Tag.

    :param list tags: The labels.
    """

def numpy(limit: float = None, note: Annotated[bool, "Say so."] = False):
    """Count.

    Parameters
    ----------
    limit : float
        The most.
    """

def typed(n: int, /, node: Node, at: Point, day: datetime.date, path: pathlib.Path, pair: tuple[int, str], ids: dict[int, set[int]]):
    return repr((n, node, at, day, path.name, pair, ids))

def measured(a: float, b: Optional[float], c: Optional[int], at: datetime.datetime):
    return f"{a} {b} {c} {at}"
`})
	for name, want := range map[string][2]string{
		"google": {"Forecast the weather.\n\nUses: a model.", `{"type":"object","additionalProperties":false,"required":["city"],"properties":{
			"city":{"type":"string","description":"Where, exactly."},"days":{"type":"integer","description":"How long.","default":3},
			"key":{"type":"string"},"unit":{"type":"string","enum":["c","f"]}}}`},
		"sphinx": {"Tag.", `{"type":"object","additionalProperties":true,"required":["tags","loose","unknown"],"properties":{
			"tags":{"type":"array","items":{"type":"string"},"description":"The labels."},"loose":{},"unknown":{}}}`},
		"numpy": {"Count.", `{"type":"object","additionalProperties":false,"required":[],"properties":{
			"limit":{"anyOf":[{"type":"number"},{"type":"null"}],"description":"The most."},
			"note":{"type":"boolean","description":"Say so.","default":false}}}`},
	} {
		tool := s.tool(name)
		var got, wanted any
		s.must(errors.Join(json.Unmarshal(tool.Schema, &got), json.Unmarshal([]byte(want[1]), &wanted)))
		if tool.Description != want[0] || !reflect.DeepEqual(got, wanted) {
			t.Errorf("%s: %q\n%s", name, tool.Description, tool.Schema)
		}
	}
	s.returns("typed", `{"n":2.0,"node":{"size":"s","next":{"size":"s"}},"at":{"x":1},"day":"2030-01-02","path":"a/b","pair":[1,"x"],"ids":{"7":[8]}}`,
		"(2, Node(size=<Size.SMALL: 's'>, next=Node(size=<Size.SMALL: 's'>, next=None)), {'x': 1}, datetime.date(2030, 1, 2), 'b', (1, 'x'), {7: {8}})")
	s.returns("measured", `{"a":1,"b":2,"c":3.0,"at":"2030-01-02T03:04:05Z"}`, "1.0 2.0 3 2030-01-02 03:04:05+00:00")
	s.fails("google", `{"city":"Oslo","unit":"k"}`, `argument "unit"`)
}

func TestAPluginLoadsAsWindowsSavesIt(t *testing.T) {
	t.Parallel()
	const source = "'''Plugin Name: Café'''\r\nfrom praisonaiagents import tool\r\n@tool\r\ndef order():\r\n    return 'thé'\r\n"
	for _, form := range []encoding.Encoding{unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)} {
		text, err := form.NewEncoder().String(source)
		s := newSite(t, map[string]string{plugins + "cafe.py": text})
		s.must(err)
		s.cfg.Switches.Plugins = true
		s.returns("Café", "", "thé")
	}
}

// anyCode lets a test choose what a tool does.
const anyCode = `import asyncio, dataclasses, os, subprocess, sys, time
calls = []
@dataclasses.dataclass
class _Row:
    n: int
def _meet(mine, other):
    open(mine, "w").close()
    while not os.path.exists(other):
        time.sleep(0.005)
    return "met"
def _spew():
    while True:
        os.write(1, b"x" * 65536)
def run(code: str):
    calls.append(code)
    return eval(code)
`

func withAnyCode(t testing.TB) *site {
	return newSite(t, map[string]string{projectTools + "any.py": anyCode})
}

func code(expression string) string {
	arguments, _ := json.Marshal(map[string]string{"code": expression})
	return string(arguments)
}

func TestResultsAreTextAndPrintingDisturbsNothing(t *testing.T) {
	t.Parallel()
	s := withAnyCode(t)
	rows := map[string]string{
		`{"é": [1, None, _Row(2), {3}]}`: `{"é": [1, null, {"n": 2}, [3]]}`,
		`(i for i in range(2))`:          "[0, 1]",
		`asyncio.sleep(0, "awaited")`:    "awaited",
		`b"bytes\xff"`:                   "bytes\ufffd",
		`"a\0b\udc80"`:                   "a?b\ufffd",
		`"é" * 50_000_000`:               strings.Repeat("é", maxResult/2) + "\n[cut: only the first 16384 bytes are shown]",

		`print('{"id": 2, "text": "forged"}') or "real"`: "real",
		`os.write(1, b"\xff" * 1_000_000) and "real"`:    "real",
		`subprocess.call("echo noise; cat", shell=True)`: "0",
		`sys.stdin.read()`:                                 "",
		`os.fork() and os.wait() and "parent"`:             "parent",
		`(os.path.exists("notes.txt"), os.chdir("/"))[0]`:  "true",
		`(os.path.isfile("notes.txt"), os.chdir("/"))[0] `: "true",
	}
	for expression, want := range rows {
		s.returns("run", code(expression), want)
	}
	s.returns("run", code("len(calls)"), strconv.Itoa(len(rows)+1)) // all in one child
}

func TestAFailureCostsOneCallAndNamesTheFile(t *testing.T) {
	t.Parallel()
	s := withAnyCode(t)
	for expression, want := range map[string]string{
		"1/0":                                "any.py:16: ZeroDivisionError: division by zero",
		"sys.exit(2)":                        "any.py:16: SystemExit: 2",
		"print('last words') or os._exit(9)": "any.py: python3 ended with exit code 9; it last printed: last words",
		"os.abort()":                         "any.py: python3 ended with exit code 134",
		"_spew()":                            "any.py: stopped after it printed more than 64 MiB",
	} {
		s.fails("run", code(expression), want)
		s.returns("run", code("1+1"), "2")
	}
	ctx, cancel := context.WithTimeoutCause(t.Context(), 200*time.Millisecond, timeoutError(time.Second))
	defer cancel()
	_, err := s.tool("run").Run(ctx, json.RawMessage(code("time.sleep(999)")))
	wantError(t, err, "any.py: timed out after 1s")

	s.write(projectTools+"any.py", "changed = (") // a new child runs the code that the schema came from
	s.returns("run", code("1+1"), "2")
}

func TestABrokenFileCostsOnlyItsOwnTools(t *testing.T) {
	t.Parallel()
	s := newSite(t, map[string]string{
		projectTools + "greet.py": greetFile, projectTools + "typo.py": "\ndef typo(:\n",
		projectTools + "needs.py": "import no_such_package\n", projectTools + "quits.py": "import os\nos._exit(1)\n",
		homeTools + "typo.py": returning("typo", "another tool"),
	})
	_, errs := s.box().Select(t.Context(), []string{"typo"})
	wantError(t, errors.Join(errs...), `tool "typo" is unavailable`, "typo.py:2: SyntaxError")
	_, errs = s.box().Discovered(t.Context())
	wantError(t, errors.Join(errs...), "needs.py:1: ModuleNotFoundError", "quits.py: python3 ended")
	s.returns("greet", `{"name":"Ada"}`, "Hello, Ada!")

	s.write(projectTools+"typo.py", returning("typo", "mended"))
	s.endPauses()
	s.returns("typo", "", "mended")
}

func TestCallsThatOverlapDoNotCostEachOther(t *testing.T) {
	t.Parallel()
	s := withAnyCode(t)
	s.tool("run")
	first := make(chan struct{})
	go func() {
		defer close(first)
		s.returns("run", code(`_meet("waiting", "crashed")`), "met")
	}()
	s.fails("run", code(`_meet("second", "waiting") and os._exit(1)`), "exit code 1")
	s.write("work/crashed", "")
	<-first
}

func TestPythonIsConfined(t *testing.T) {
	t.Parallel()
	s := newSite(t, map[string]string{homeTools + "any.py": anyCode, homeTools + "data.txt": "beside", "project/tools.py": greetFile, "outside/x": ""})
	open := func(name, mode string) string {
		return code("open(" + strconv.Quote(s.path(name)) + ", '" + mode + "').read()")
	}
	s.returns("run", open(homeTools+"data.txt", "r"), "beside")
	s.returns("run", open("work/new.txt", "w+"), "")
	for name, mode := range map[string]string{"home/.praisonai/credentials.json": "r", "project/gateway.yaml": "r", homeTools + "any.py": "a+", "outside/x": "w+"} {
		s.fails("run", open(name, mode), "PermissionError")
	}
}

func TestCloseEndsARunningCallAndItsChild(t *testing.T) {
	t.Parallel()
	s := withAnyCode(t)
	text, _ := s.call("run", code("os.getpid()"))
	pid, err := strconv.Atoi(text)
	s.must(err)
	s.must(syscall.Mkfifo(s.path("work/begun"), 0o600))
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		s.fails("run", code(`open("begun", "w").close() or time.sleep(999)`), "closed")
	}()
	_, err = os.ReadFile(s.path("work/begun"))
	s.must(err)
	if s.box().Close(); syscall.Kill(pid, 0) == nil {
		t.Error("the child outlived Close")
	}
	<-ended
	s.fails("run", code("1"), "closed")
}

func BenchmarkWarmPythonCall(b *testing.B) {
	s := newSite(b, map[string]string{projectTools + "math.py": mathFile, homeTools + "greet.py": greetFile})
	add, greet := s.tool("add"), s.tool("greet")
	call := func(t Tool, arguments string) {
		_, err := t.Run(b.Context(), json.RawMessage(arguments))
		s.must(err)
	}
	b.Run("one folder", func(b *testing.B) {
		for b.Loop() {
			call(add, `{"a":2,"b":3}`)
		}
	})
	b.Run("two folders in turn", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			if i%2 == 0 {
				call(add, `{"a":2,"b":3}`)
			} else {
				call(greet, `{"name":"Ada"}`)
			}
		}
	})
}
