package channels

import (
	"slices"
	"strings"
	"testing"
)

func TestNamesArriveAsWritten(t *testing.T) {
	for _, text := range []string{
		"see pkg/__init__.py", "__init__ and __name__ == '__main__'", "a.__class__.__name__", "src/__tests__/a_b_.js",
		"_config_.yml and docs/_build_", "_site_/a", "/var/*/log/*", "*.tar.*", "test_*.py or *_test.go", "src/**/a/**/*.go",
		"2*3*4 and x**2 + y**2", "f(*args, **kwargs)", `C:\Users\ada\.ssh\_old`,
	} {
		if got := markups(tagged(400).Format(text)); !slices.Equal(got, []string{strings.ReplaceAll(text, "'", "&#39;")}) {
			t.Errorf("%q gave %q", text, got)
		}
	}
}

func TestEmphasisAroundNamesAndTablesIsKept(t *testing.T) {
	long := strings.Repeat("x", maxGrid)
	for markdown, want := range map[string]string{
		"**pkg/__init__.py** _a b._ __c d__ *e*.":          "<b>pkg/__init__.py</b> <i>a b.</i> <b>c d</b> <i>e</i>.",
		"**/etc/** **a**/**b** __init__\nnext":             "<b>/etc/</b> <b>a</b>/<b>b</b> __init__\nnext",
		"**Hosts:**\n|a|b|\n|-|-|\n|日本|é|\nDone.":          "<b>Hosts:</b>\n<p>a     b\n----  -\n日本  é</p>\nDone.",
		"|a|b|\n|-|-|\n|1|" + long + "|\n|2||":             "<b>a: 1</b>\nb: " + long + "\n\n<b>a: 2</b>",
		"||b|\n|-|-|\n|`1`|[c](https://example.com)<br>d|": "<b><c>1</c></b>\nb: <a https://example.com>c</a>\nd",
	} {
		if got := markups(tagged(400).Format(markdown)); !slices.Equal(got, []string{want}) {
			t.Errorf("%q:\n got %q\nwant %q", markdown, got, want)
		}
	}
}
