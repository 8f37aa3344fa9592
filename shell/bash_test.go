package shell

import (
	"context"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"gateway/test/executable"
)

func TestMain(m *testing.M) {
	// Defaults, which the command line overrides.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	m.Run()
}

// pieces are joined at random into lines. The only programs within their reach
// are the stand-ins ok and bad.
var pieces = []string{
	"ok", "ok ", " ok", " a", " a", " ", "bad", " bad", "\t", "\n", "\r", "\\", "\\\n", " \\\n", "\u00a0",
	";", "; ok", " && ok", " || ok", " | ok", " & ok", "&", "|", "!", "! ", "(", ")", "{ ", "; }", "{", "}", ",", "..",
	"'", `"`, "''", `""`, " '; bad'", ` "; bad"`, `\;`, `\'`, `\"`, `"\\"`, `"\a"`, "#", " #", " # a", "=", "A=", "~", "*", "?", "[", "]",
	"$", "$A", "${A:-bad}", "$(bad)", "'$(bad)'", `"\$(bad)"`, "`bad`", "`", "$'a'", "<(bad)", "$((1))",
	">", "<", ">f", "2", " 2>&1", ">&2", "&>", " >/dev/null", "<<E\n", "\nE\n", "<<<",
}

func TestBashRunsOnlyWhatWasAllowed(t *testing.T) {
	bash, err := exec.LookPath("bash")
	if err != nil {
		t.Fatal(err)
	}
	bin, work, records := t.TempDir(), t.TempDir(), t.TempDir()
	for _, name := range []string{"ok", "bad"} {
		script := "#!/bin/sh\nprintf '%s\\0' " + name + ` "$@" >` + Quote(records) + "/$$\n"
		if err := executable.Write(filepath.Join(bin, name), []byte(script)); err != nil {
			t.Fatal(err)
		}
	}
	allow, ran := rules("ok *"), 0
	lines := rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 7)
	rapid.Check(t, func(rt *rapid.T) {
		for range 12 {
			script := "ok " + strings.Join(lines.Draw(rt, "pieces"), "")
			line, err := Parse(script)
			if err != nil {
				continue
			}
			if _, ok := line.AllowedBy(allow); !ok {
				continue
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			cmd := exec.CommandContext(ctx, bash, "-c", "trap wait EXIT\n"+script)
			cmd.Dir, cmd.Env = work, []string{"PATH=" + bin, "HOME=" + work}
			out, _ := cmd.CombinedOutput()
			cancel()
			if made, _ := os.ReadDir(work); len(made) > 0 || strings.Contains(string(out), "not found") {
				rt.Fatalf("%q made %v and printed %q", script, made, out)
			}
			for _, words := range takeRecords(records) {
				ran++
				if words[0] != "ok" || !slices.ContainsFunc(line.plain, func(w []string) bool { return slices.Equal(w, words) }) {
					rt.Fatalf("%q ran %q, but was read as %q", script, words, line.plain)
				}
			}
		}
	})
	if ran < 150 {
		t.Errorf("only %d commands ran", ran)
	}
}

func takeRecords(dir string) [][]string {
	var records [][]string
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name := filepath.Join(dir, entry.Name())
		if data, _ := os.ReadFile(name); len(data) > 0 {
			records = append(records, strings.Split(string(data[:len(data)-1]), "\x00"))
			os.Remove(name)
		}
	}
	return records
}

func TestQuotedWordsComeBackWhole(t *testing.T) {
	word := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 4), func(p []string) string { return strings.Join(p, "") })
	rapid.Check(t, func(rt *rapid.T) {
		words := rapid.SliceOfN(word, 1, 4).Draw(rt, "words")
		if got, err := Split(Quote(words...)); err != nil || !slices.Equal(got, words) {
			rt.Fatalf("Split gave %q, %v", got, err)
		}
		cmd := exec.Command("/bin/sh", "-c", `printf '%s\0' `+Quote(words...))
		cmd.Dir, cmd.Env = t.TempDir(), []string{"PATH=/nonexistent"}
		if out, err := cmd.Output(); err != nil || string(out) != strings.Join(words, "\x00")+"\x00" {
			rt.Fatalf("sh gave %q, %v", out, err)
		}
	})
}

// FuzzMatch checks that an allowed line is also caught by the same rule, and
// that its commands read the same when quoted afresh.
func FuzzMatch(f *testing.F) {
	for _, piece := range pieces {
		f.Add("ok a"+piece+"ok", "o? *")
	}
	f.Add(`sudo -u a find . -exec sh -c 'eval ok' \;`, "*")
	f.Fuzz(func(t *testing.T, script, pattern string) {
		line, err := Parse(script)
		if err != nil {
			return
		}
		_, caught := line.Caught(rules(pattern))
		if _, allowed := line.AllowedBy(rules(pattern)); allowed && !caught {
			t.Fatal("allowed by a rule that does not catch it")
		}
		for _, words := range line.plain {
			// The empty quotes keep a word such as "if" from being a keyword.
			again, err := Parse("''" + Quote(words...))
			if err == nil && len(again.plain) > 0 && !slices.Equal(again.plain[0], words) {
				t.Fatalf("%q became %q", words, again.plain)
			}
		}
	})
}

// FuzzPatterns checks that a word which was quoted matches itself, whatever it holds.
func FuzzPatterns(f *testing.F) {
	f.Add(`cat .e* {a,b}{1..3} "[!x]" [!y] \\ $(ls {c,"d"})`)
	f.Fuzz(func(t *testing.T, text string) {
		Patterns(text)
		if patterns, all := Patterns("cat " + Quote(text)); all && utf8.ValidString(text) && !strings.ContainsAny(text, "\x00\r") {
			if matched, err := filepath.Match(patterns[1], text); !matched {
				t.Fatalf("%q does not match %q: %v", patterns[1], text, err)
			}
		}
	})
}

func FuzzSplit(f *testing.F) {
	f.Add(`a "b \" c" 'd e' \f ""`)
	f.Fuzz(func(t *testing.T, text string) {
		words, err := Split(text)
		if err != nil {
			return
		}
		if again, err := Split(Quote(words...)); err != nil || !slices.Equal(again, words) {
			t.Fatalf("%q became %q, %v", words, again, err)
		}
	})
}
