package channels

import (
	"strings"
	"testing"
	"unicode/utf8"
)

var lookalikes = []struct {
	command string
	r       rune
	plain   string
}{
	{"echo a » log", '»', "`>>`"},
	{"echo привет»лог", '»', "`>>`"},
	{"cat «EOF", '«', "`<<`"},
	{"grep «Война» book", '«', "`<<`"},
	{"touch “my file”", '“', "curly"},
	{"echo ‚a‘", '‚', "curly"},
	{`echo "a”`, '”', "curly"},
	{`echo \“a`, '“', "curly"},
	{"ls —all", '—', "dash"},
	{"ls ‑l", '‑', "dash"},
	{"go test ./…", '…', "`...`"},
	{"rm -r\u00a0build", '\u00a0', "space"},
	{"ls\u202f; ls", '\u202f', "space"},
	{"ls\u3000日本", '\u3000', "space"},
	{"ls\u2028ls", '\u2028', "line break"},
	{"ls\u200b -l", '\u200b', "invisible"},
	{"\ufeffls", '\ufeff', "invisible"},
	{"ls --al\u00adl", '\u00ad', "invisible"},
	{"ls a\u200db", '\u200d', "invisible"},
	{"ls ｜ wc", '｜', "`|`"},
	{"cat 報告＞出力", '＞', "`>`"},
	{"echo 你好》log", '》', "`>`"},
	{"ｌｓ", 'ｌ', "`l`"},
	{"cd ～/src", '～', "`~`"},
	{"cat a。txt", '。', "`.`"},
	{"cat → out", '→', "`->`"},
	{"cat \uf0e0 out", '\uf0e0', "`->`"},
	{"[ a ≠ b ]", '≠', "`!=`"},
	{"echo $((½))", '½', "`1/2`"},
	{`echo it\'s » it\'s`, '»', "`>>`"},
	{`echo "a\"" » "log"`, '»', "`>>`"},
	{`echo '\' » 'log'`, '»', "`>>`"},
	{`echo "$( (date) » log)"`, '»', "`>>`"},
	{"echo \"`date » log`\"", '»', "`>>`"},
	{"# it's\necho a » log # that's\n", '»', "`>>`"},
}

func TestLookalikesArePointedOut(t *testing.T) {
	for _, tt := range lookalikes {
		if r, plain, found := Lookalike(tt.command); !found || r != tt.r || !strings.Contains(plain, tt.plain) {
			t.Errorf("%q: got %q, %q, %v", tt.command, r, plain, found)
		}
	}
}

func TestHonestTextIsNoLookalike(t *testing.T) {
	for _, command := range []string{
		"", "echo a >> log", `echo "« oui » — it’s…" > 'a → b'`, `echo "a\" — b"`, `echo "$(echo "a — b") — (c)"`,
		"cat 'Screenshot at 9.41\u202fAM.png'", `echo "a — b" # it's fine`, `#general "a — b"`, `echo '$(a » b)'`,
		"cat café.txt Größe.csv отчёт.pdf 1º.txt €5", "cat 報告（最終）.txt 《红楼梦》.txt 【重要】第１回.pdf データ.csv",
		"cat نامه\u200cها.txt", "touch 👩\u200d💻.txt ❤\ufe0f",
	} {
		if r, _, found := Lookalike(command); found {
			t.Errorf("%q: found %q", command, r)
		}
	}
}

func FuzzLookalike(f *testing.F) {
	for _, tt := range lookalikes {
		f.Add(tt.command)
	}
	f.Fuzz(func(t *testing.T, text string) {
		r, plain, found := Lookalike(text)
		if found != (plain != "") || found && (r < utf8.RuneSelf || !strings.ContainsRune(text, r)) {
			t.Errorf("found %q, %q, %v", r, plain, found)
		}
		quoted := "echo '" + strings.ReplaceAll(text, "'", `'\''`) + "'"
		if r, _, found := Lookalike(quoted); found {
			t.Errorf("found %q in %q", r, quoted)
		}
		if r, _, _ := Lookalike(quoted + " » log"); r != '»' {
			t.Errorf("after %q, found %q", quoted, r)
		}
	})
}
