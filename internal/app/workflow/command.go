package workflow

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"gateway/config"
	"gateway/shell"
)

// maxOutput is the most of a command's output that later steps and output_file can be given.
const maxOutput = 10 << 20

// command is a step that runs a program.
type command struct {
	program program
	cwd     template
	env     []assignment
}

type assignment struct {
	name  string
	value template
}

// A program returns what to run in dir, and how that reads to a rule or a person.
type program func(r *run, dir string) (c shell.Command, spelt string, err error)

func (c *command) do(ctx context.Context, r *run, s *step) (string, error) {
	cmd, spelt, err := c.prepare(r)
	if err != nil {
		return "", err
	}
	kept, shown := shell.NewCapture(), r.host.Output()
	defer kept.Close()
	cmd.Timeout, cmd.Output = s.timeout, io.MultiWriter(kept, shown)
	exit, err := r.host.Run(ctx, cmd, spelt)
	if err = errors.Join(err, shown.Close()); err != nil {
		return "", err
	}
	if len(exit.Killed) > 0 && !exit.TimedOut && !exit.Stopped {
		r.host.Note("Still running, and ended with the step: " + strings.Join(exit.Killed, ", "))
	}
	var whole strings.Builder
	if err := kept.WriteKept(&whole, maxOutput); err != nil {
		return "", fmt.Errorf("it ran, but its output could not be kept: %w; set TMPDIR to a folder with room", err)
	}
	switch output := whole.String(); {
	case exit.TimedOut:
		return output, timedOut(s)
	case exit.Code != 0:
		return output, fmt.Errorf("exit code %d", exit.Code)
	case kept.Total() > maxOutput && len(s.outputFile) > 0:
		return output, errors.New("its output is over the limit of 10 MiB for output_file; redirect it in the command")
	default:
		return output, nil
	}
}

func (c *command) prepare(r *run) (cmd shell.Command, spelt string, err error) {
	cwd, err := c.cwd.expand(r.values)
	if err != nil {
		return cmd, "", err
	}
	dir := within(r.home(), cwd)
	if cmd, spelt, err = c.program(r, dir); err != nil {
		return cmd, "", err
	}
	// A relative folder means the same in a container.
	if cmd.Dir = dir; !filepath.IsAbs(cwd) {
		cmd.Dir = r.relative(r.workspace, dir)
	}
	for _, a := range c.env {
		value, err := a.value.expand(r.values)
		if err != nil {
			return cmd, "", err
		}
		cmd.Env = append(cmd.Env, a.name+"="+value)
	}
	given := slices.Concat(cmd.Env, cmd.Args, []string{cmd.Dir})
	if slices.ContainsFunc(given, func(text string) bool { return strings.ContainsRune(text, 0) }) {
		return cmd, "", errors.New("a value holds a NUL character, which a command cannot be given")
	}
	return cmd, spelt, refuseMask(given...)
}

// home is where commands start: beside the file, unless they could not write there.
func (r *run) home() string {
	if filepath.IsAbs(r.relative(r.workspace, r.Dir)) {
		return r.workspace
	}
	return r.Dir
}

// relative returns the way from dir to path if both lie in the workspace, and otherwise path.
func (r *run) relative(dir, path string) string {
	if resolved, err := realPath(dir); err == nil && config.Within(r.workspace, resolved) && config.Within(r.workspace, path) {
		if rel, err := filepath.Rel(resolved, path); err == nil {
			return rel
		}
	}
	return path
}

func shellProgram(s *script) program {
	return func(r *run, _ string) (shell.Command, string, error) { return s.bind(r.values) }
}

// python runs the interpreter with these arguments, and then the step's.
func python(vs values, words []string, args []template) (shell.Command, string, error) {
	for _, arg := range args {
		word, err := arg.expand(vs)
		if err != nil {
			return shell.Command{}, "", err
		}
		words = append(words, word)
	}
	c := shell.Command{Script: `python3 "$@"`, Args: words, Env: []string{"PYTHONUNBUFFERED=1"}}
	return c, "python3 " + shell.Quote(words...), nil
}

func pythonFile(name template, args []template) program {
	return func(r *run, dir string) (shell.Command, string, error) {
		file, err := name.expand(r.values)
		if err != nil {
			return shell.Command{}, "", err
		}
		if file = r.relative(dir, within(r.Dir, file)); strings.HasPrefix(file, "-") {
			file = "./" + file
		}
		return python(r.values, []string{file}, args)
	}
}

// pythonPrelude runs the code in a variable, which unlike an argument no other user can read,
// with the names that a step's code may use.
const pythonPrelude = `import json, os, sys
names = dict(json.loads(os.environ.pop("GATEWAY_WORKFLOW")), __name__="__main__", env=os.environ, cwd=os.getcwd())
exec(compile(os.environ.pop("GATEWAY_CODE"), "<step>", "exec"), names)
`

// printResult ends a script step, whose output includes what it leaves in result.
const printResult = `if names.get("result") is not None: print(names["result"])`

func pythonCode(code template, args []template, withResult bool) program {
	runner := pythonPrelude
	if withResult {
		runner += printResult
	}
	return func(r *run, _ string) (shell.Command, string, error) {
		text, err := code.expand(r.values) // it names only flags, which are True or False
		if err != nil {
			return shell.Command{}, "", err
		}
		c, spelt, err := python(r.values, []string{"-c", text}, args)
		if err != nil {
			return c, "", err
		}
		names, err := json.Marshal(r.values.forPython())
		c.Args[1], c.Env = runner, append(c.Env, "GATEWAY_CODE="+text, "GATEWAY_WORKFLOW="+string(names))
		return c, spelt, err
	}
}

type pythonNames struct {
	Flags map[string]bool   `json:"flags"`
	Vars  map[string]string `json:"vars"`
}

func (vs values) forPython() pythonNames {
	names := pythonNames{map[string]bool{}, map[string]string{}}
	for reference, value := range vs {
		switch scope, name, _ := strings.Cut(reference, "."); scope {
		case "flags":
			names.Flags[name] = value == yes
		case "vars":
			names.Vars[name] = value
		}
	}
	return names
}
