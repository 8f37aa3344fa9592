package web

import (
	"strings"
	"testing"
)

func TestACellNeverBecomesAFormula(t *testing.T) {
	for cell, want := range map[string]string{
		"": "", "ls -l a=b": "ls -l a=b", "=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@SUM(1)": "'@SUM(1)", "＝1": "'＝1",
		" =1": " '=1", "\t=1": "\t'=1", "\r=1": "\r'=1", "\u200b=1": "\u200b'=1", `"=1`: `"'=1`, "==1": "'==1",
		"a;=1": "a;'=1", "a\n-b\n+c": "a\n'-b\n'+c",
	} {
		if got := notAFormula(cell); got != want {
			t.Errorf("%q became %q, want %q", cell, got, want)
		}
	}
}

func FuzzNoPartOfACellBeginsAFormula(f *testing.F) {
	f.Add("=a; \"+b\n\t@c\xff;-")
	f.Fuzz(func(t *testing.T, cell string) {
		safe := notAFormula(cell)
		if strings.ReplaceAll(safe, "'", "") != strings.ReplaceAll(cell, "'", "") {
			t.Errorf("%q lost text as %q", cell, safe)
		}
		for part := range strings.FieldsFuncSeq(safe, func(r rune) bool { return strings.ContainsRune(";\t\r\n", r) }) {
			if strings.IndexAny(strings.TrimLeft(part, ` "`), "=+-@") == 0 {
				t.Errorf("%q became %q", cell, safe)
			}
		}
	})
}
