package workflow

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"gateway/shell"
)

func sample() values {
	return values{"flags.major": yes, "flags.no_bump": no, "vars.x": "it's", "vars.off": "false", "env.STAGE": "prod", "steps.a_b.output": "3 failed"}
}

func TestConditions(t *testing.T) {
	for text, want := range map[string]bool{
		"flags.major": true, "{{ not flags.no-bump }}": true, "${{ flags.no_bump }}": false, "Yes": true, "0": false, "vars.off": false,
		"flags.major or flags.major and false": true, "(flags.major or flags.major) and false": false, "not 1 == 2": true,
		"!flags.major || env.STAGE != 'dev' && true": true, "{{ env.STAGE }} == 'PROD'": false, `vars.x == "it's"`: true,
		"flags.major == true": true, "vars.off == False": true, "env.NOT_SET_HERE": false, "env.NOT_SET_HERE == ''": true,
		"'failed' in steps.a-b.output": true, "'failed' not in steps.a_b.output": false,
	} {
		if e, err := parseCondition(text, sample()); err != nil || truthy(e(sample())) != want {
			t.Errorf("%s: want %t; error %v", text, want, err)
		}
	}
}

func TestAConditionThatIsNotUnderstoodIsAnError(t *testing.T) {
	for text, want := range map[string]string{
		"": "ends where", "flags.major and": "ends where", "(true": ") is missing", "'open": "never closed", "1 < 2": `"<" is not supported`,
		"env.STAGE == prod": `"prod" names no`, "true true": "out of place", "1 == 1 == 1": "out of place", "env.get('X')": "out of place",
		"'{{ env.X }}' == 'a'": "between quotes", "1 not 2": "followed by in", strings.Repeat("(", 1<<20): "bytes long",
	} {
		if _, err := parseCondition(text, sample()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30s: got %v, want %q", text, err, want)
		}
	}
}

func TestTemplates(t *testing.T) {
	vs := sample()
	vs["vars.nested"] = "{{ vars.x }}"
	for text, want := range map[string]string{
		"{{vars.x}}${{ flags.major }}": "it'sTrue", "{{ .State }} {{{ vars.x }}}": "{{ .State }} {it's}", "{{ vars.nested }}": "{{ vars.x }}",
		"{{ vars.x": "never closed", "{{ vars.y }}": "names no", "{{ env.A B }}": "names no", "${{ env.NOT_SET_HERE }}": "$NOT_SET_HERE is not set",
	} {
		var got string
		parsed, err := parseTemplate(text, vs)
		if err == nil {
			got, err = parsed.expand(vs)
		}
		if err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func scriptOf(text string, vs values) (*script, error) {
	t, err := parseTemplate(strings.ReplaceAll(text, "@", "{{ vars.x }}"), vs)
	if err != nil {
		return nil, err
	}
	return parseScript(t)
}

func TestAValueStaysTextWhereverItStands(t *testing.T) {
	const value = "a  b'\"; echo split; $(echo run) `echo run` * \\\nEOF\n-n"
	vs := values{"vars.x": value}
	for _, text := range []string{
		`printf %s @`, `printf %s "@"`, `printf %s '@'`, `x=@; printf %s "$x"`, `a=(@); printf %s "${a[0]}"`, `export x=@; printf %s "$x"`,
		`printf %s "$(printf %s @)"`, `printf %s "$(printf %s '@')"`, "printf %s \"`printf %s @`\"", "cat <<EOF\n@\nEOF", "cat <<EOF\n$(printf %s @)\nEOF",
		`declare -r x=@; printf %s "$x"`, `export "x=@"; printf %s "$x"`, `printf %s @ >&2`,
		`cat <<< @`, "# @\nprintf %s @ # @", `for w in @; do printf %s "$w"; done`, `[[ @ == "@" ]] && printf %s ''@""`,
	} {
		s, err := scriptOf(text, vs)
		if err != nil {
			t.Errorf("%s: %v", text, err)
			continue
		}
		c, _, err := s.bind(vs)
		if err != nil {
			t.Fatal(err)
		}
		bash := exec.CommandContext(t.Context(), "bash", "-c", c.Script)
		bash.Dir, bash.Env = t.TempDir(), append(os.Environ(), c.Env...)
		if out, err := bash.CombinedOutput(); err != nil || strings.TrimSuffix(string(out), "\n") != value {
			t.Errorf("%s: as %s, printed %q, %v", text, c.Script, out, err)
		}
	}
}

func TestAValueIsRefusedWhereItWouldNotBeText(t *testing.T) {
	for _, text := range []string{
		`echo $((@))`, `((@))`, `let x=@`, `[[ @ -eq 1 ]]`, `[[ -v @ ]]`, `a[@]=1`, `a=([@]=1)`, `echo ${x:@}`, `echo $'@'`, `echo \@`, `@=1`,
		"cat <<'EOF'\n@\nEOF", "cat <<\\EOF\n@\nEOF", "cat <<@\nx\n@", `echo $GATEWAY_VALUE_0_ @`, `for ((i=@;;)); do :; done`,
		`echo >&@`, `declare "@"`, `declare -i n=@`, `f() { local -ra n=@; }`, `typeset -n n=@`,
	} {
		if s, err := scriptOf(text, sample()); err == nil {
			t.Errorf("%s became %s", text, s.render(expansion))
		}
	}
}

func FuzzCondition(f *testing.F) {
	f.Add("not (flags.major or 'a' not in env.X) && {{ vars.x }} != 1.5")
	f.Fuzz(func(t *testing.T, text string) {
		e, err := parseCondition(text, sample())
		if err != nil {
			return
		}
		if negated, err := parseCondition("not ("+text+")", sample()); err == nil && truthy(negated(sample())) == truthy(e(sample())) {
			t.Error("it equals its negation")
		}
	})
}

func FuzzScript(f *testing.F) {
	f.Add("echo @ \"@\" '@' $(a @) `b @` # @\ncat <<E\n@\nE\na[1]=${{ flags.major }}")
	f.Fuzz(func(t *testing.T, text string) {
		vs := sample()
		vs["vars.x"] = "'\"\x01"
		s, err := scriptOf(text, vs)
		if err != nil {
			return
		}
		c, _, err := s.bind(vs)
		if err != nil {
			return
		}
		if _, err := shell.Parse(c.Script); err != nil || strings.Count(c.Script, "\x01") > strings.Count(text, "\x01") {
			t.Errorf("it became %q: %v", c.Script, err)
		}
	})
}
