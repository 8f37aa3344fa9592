package workflow

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAnAgentsModeIsNotLostAmongItsInstructions(t *testing.T) {
	for text, refused := range map[string]bool{
		"# Planner\n\n---\nname: p\nmode: read-only\n---\nPlan.":    true,
		"```markdown\n---\nmode: read-only\n---\nPlan.\n```":        true,
		"  ---\n  mode: read-only\n  ---\n  Plan.":                  true,
		"---\u00a0\nmode: read-only\n---\u00a0\nPlan.":              true,
		"—\nmode: read-only\n—\nPlan.":                              true,
		"\n---\nmode: read-only\n---\nPlan.":                        false,
		"Plan.\n\n---\n\nBe brief.":                                 false,
		"Plan.\n\nA task is like this:\n\n```\n---\nmode: 644\n```": false,
	} {
		path := filepath.Join(t.TempDir(), "planner.md")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		agent, findings := LoadAgent(path, "planner")
		if (agent == nil) != refused || strings.Contains(fmt.Sprint(findings), "at the very top") != refused {
			t.Errorf("%q gives %+v and %v", text, agent, findings)
		}
	}
}
