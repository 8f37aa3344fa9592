package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestAFileOfTooManyValuesIsRefusedUnparsed(t *testing.T) {
	for _, unit := range []string{"a,", "- a\n", "-\n", "a:\n", "? ", "["} {
		var findings Findings
		text := []byte(strings.Repeat(unit, MaxFileSize/len(unit)))
		allocations := testing.AllocsPerRun(1, func() { ParseYAML("big.yaml", text, &findings) })
		if allocations > 100 || !strings.Contains(fmt.Sprint(findings.Err()), "over 100,000") {
			t.Errorf("%q: %v allocations, and %v", unit, allocations, findings.Err())
		}
	}
}

func TestFindingsAreFewEnoughToRead(t *testing.T) {
	isolate(t)
	var text strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&text, "k%d: 1\n", i)
	}
	write(t, "gateway.yaml", text.String())
	cfg, findings := Load(Options{})
	if cfg != nil || len(findings.Sorted()) > maxFindings+1 || !strings.Contains(findings[len(findings)-1].Message, "more errors follow") {
		t.Errorf("got %d findings, the last of them %v", len(findings), findings[len(findings)-1])
	}

	var late Findings
	for line := range 500 {
		late.Warnf(Pos{"a", line, 1}, "odd")
	}
	if late.Errorf(Pos{"a", 999, 1}, "wrong"); late.Sorted().Err() == nil {
		t.Error("warnings have crowded an error out")
	}
}
