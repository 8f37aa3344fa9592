package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestEnvFileLinesEndAsInAShell(t *testing.T) {
	isolate(t)
	write(t, EnvFileName, "# saved with bare CRs\rA= # fill this in\rB=b\t# note\rC=#c\r")
	equal(t, loadText(t, "agent: {instructions: '${A:-none}|${B}|${C}'}").Agents[0].Instructions, "none|b|#c")
}

func FuzzEnvFile(f *testing.F) {
	f.Add("# note\nA=a#b # note\nexport B = 'x $y'\nC=\"q\\\"\\n\" # note\nD=\nE='open")
	f.Fuzz(func(t *testing.T, text string) {
		var findings Findings
		values := parseEnvFile("", text, &findings)
		var assignments int
		for line := range strings.SplitSeq(text, "\n") {
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
				assignments++
			}
		}
		if read := len(values) + len(findings); read > assignments || read == 0 && assignments > 0 {
			t.Fatalf("%d lines gave %q and:\n%s", assignments, values, report(findings))
		}
		var again strings.Builder
		for name, value := range values {
			if strings.Contains(value, "\x00") {
				t.Fatalf("no variable can hold %q", value)
			}
			fmt.Fprintf(&again, "%s=%q\n", name, value)
		}
		equal(t, parseEnvFile("", again.String(), &findings), values)
	})
}
