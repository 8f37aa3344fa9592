package shell

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"gateway/config"
)

func rules(texts ...string) []config.Rule {
	var out []config.Rule
	for _, text := range texts {
		out = append(out, config.Rule{Text: text, Words: strings.Fields(text)})
	}
	return out
}

func TestAllowNeedsEveryCommandAndNothingElse(t *testing.T) {
	allow := rules("uptime", "df *", "cat /var/log/*.log", "ls -?", "printf *", "test *", "python3*", "/opt/tools/*")
	for want, scripts := range map[bool][]string{
		true: {
			"uptime", "df", `'up'"ti"\me`, "df -h | uptime && (uptime; df)", "df 2>&1 >/dev/null", "# why\ndf -h # so",
			`df '$(x)' "*" \* HEAD~1 {}`, "df \\\n -h", "cat /var/log/a/b.log", "ls -é", `printf '%s\n' a`,
			"python3.12", "/opt/tools/sub/check",
		},
		false: {
			"", "# nothing", "uptime -p", "uptime; id", "./uptime", "/bin/df", "sudo df", "ls -la",
			"df $(uptime)", "df `uptime`", "df $A", `df "$A"`, "df $((1))", "df <(uptime)", "df *", "df {a,b}", "df ~", "df a=~", `df $'a'`,
			"df >out", "df <in", "df >&out", "df &>/dev/null id", "df <<<a", "df {fd}>/dev/null", "A=1 df", "A=1", "export A=1",
			"df() { uptime; }", "if df; then df; fi", "time df", "coproc df", "[[ a ]]", "((1))",
			"df\r", "df # a \\\nid", `df ""#; id`, "cat /var/log/../../a.log",
			"printf -v PATH .", "printf %n PATH", `test -v 'a[$(id)]'`,
			"python3.d/other", "python3.d/../other", "/opt/tools/../other",
		},
	} {
		for _, script := range scripts {
			got := false
			if line, err := Parse(script); err == nil {
				_, got = line.AllowedBy(allow)
			}
			if got != want {
				t.Errorf("%q: allowed is %v", script, got)
			}
		}
	}
}

func TestAllowNamesTheRulesThatItUsed(t *testing.T) {
	line, _ := Parse("b; a; b")
	if used, _ := line.AllowedBy(rules("a", "b", "c")); len(used) != 2 || used[0].Text != "b" || used[1].Text != "a" {
		t.Errorf("got %v", used)
	}
}

func TestDenyFindsACommandAnywhere(t *testing.T) {
	deny := rules("wipe -rf x", "stop *", "export KEY=*", "/opt/tool")
	for want, scripts := range map[bool][]string{
		true: {
			"stop", "a && /sbin/stop now", `\st'op'`, `$'\x73top'`, "A=1 stop $B >c", "echo $(stop)", "echo \"`stop`\"", "cat <(stop)",
			"f() { stop; }", "cat <<E\n$(stop)\nE", "time stop", "export KEY=1", "tool",
			"sudo -nu bob wipe -rf x", "sudo --user bob stop", "sudo -- stop", "env -i A=1 nohup nice -n 5 stop", "env -S 'stop now'",
			"timeout -s KILL 5 stop", "timeout --signal KILL 5 stop", "timeout --foreground 5 stop", "xargs -I {} stop {}",
			"sh -c 'a; stop'", `sudo bash -euo pipefail -c "sh -c 'stop $A'"`, "su bob -c stop", "eval 'a;' stop", "trap stop EXIT",
			"bash <<E\nstop\nE", "sh <<'E'\nstop\nE", "sh <<<stop", "watch -n 1 'a | stop'", "flock f -c 'stop now'",
			`find . -exec a \; -exec sudo wipe -rf x \;`, "a # b \\\nstop", "a # b \\\nc # d \\\nstop",
		},
		false: {"wipe -rf x/y", "echo stop", "sudo -n grep stop log", "command -v stop", "sh stop", "cat <<E\nstop\nE", "a # stop", "find stop", "sudo ''"},
	} {
		for _, script := range scripts {
			line, err := Parse(script)
			if err != nil {
				t.Errorf("%q: %v", script, err)
			} else if _, got := line.Caught(deny); got != want {
				t.Errorf("%q: caught is %v", script, got)
			}
		}
	}
}

func TestDenySeesPastOptionsAndAllowDoesNot(t *testing.T) {
	list := rules("git push *", "kubectl delete ns *", "cargo publish *", "wipe -rf x", "halt")
	for want, scripts := range map[bool][]string{
		true: {
			"git -C app push", "git -C push push origin", "git --no-pager -c a.b=c --git-dir=x --work-tree y push -f",
			"git -p push", "git -Capp push", `git -C "$DIR" push`, "sudo -u bob /usr/bin/git -C app push",
			"kubectl -n prod delete ns a", "kubectl delete --context prod ns a", "kubectl delete -- ns a",
			"cargo +nightly publish", "wipe -v -rf --now x", "wipe -rf x --now", "halt -f",
			"git " + strings.Repeat("-c a ", 10000) + "push",
		},
		false: {
			"git -C app status", "git stash push", "git -C app stash push", "git commit -m push", "git --git-dir=x log push",
			"git -- log push", "kubectl -n prod delete pod ns", "wipe -v x", "wipe -rf x y", "halt now",
		},
	} {
		for _, script := range scripts {
			line, err := Parse(script)
			if err != nil {
				t.Fatal(err)
			}
			if _, got := line.Caught(list); got != want {
				t.Errorf("%.80q: caught is %v", script, got)
			}
			if _, allowed := line.AllowedBy(list); allowed {
				t.Errorf("%.80q is allowed", script)
			}
		}
	}
}

func TestDenyFindsARulesOptionsAnywhereAndAllowDoesNot(t *testing.T) {
	list := rules("git push --force *", "kubectl -n prod delete *", "helm --namespace=prod uninstall *", "wipe -r -f x", "pod exec -- halt -f")
	for want, scripts := range map[bool][]string{
		true: {
			"git push origin --force", "git -C app push origin main --force -q", "git --force push", "git push origin --force=yes",
			"kubectl delete pod a -n prod", "kubectl delete -n=prod pod a", "helm uninstall a --namespace prod",
			"helm uninstall a --namespace=prod", "wipe -f -r x", "wipe x -f -r", "pod -v exec -- halt -f",
		},
		false: {
			"git push origin", "git fetch --force", "git push origin --force-with-lease", "git push origin -- --force",
			"kubectl delete pod prod -n test", "kubectl get pod -n prod", "helm uninstall prod --namespace test",
			"wipe x -f", "wipe y -f -r", "wipe x y -f -r", "pod -f exec -- halt",
		},
	} {
		for _, script := range scripts {
			line, err := Parse(script)
			if err != nil {
				t.Fatal(err)
			}
			if _, got := line.Caught(list); got != want {
				t.Errorf("%q: caught is %v", script, got)
			}
			// An entry of `approvals` asks for less than its channel only by this stricter match.
			if _, allowed := line.AllowedBy(list); allowed {
				t.Errorf("%q is allowed", script)
			}
		}
	}
}

func TestParseRefusesWhatItCannotRead(t *testing.T) {
	for _, script := range []string{"echo '", "a\x00b", "sh -c '('", strings.Repeat("eval ", 3000), strings.Repeat("(", 1<<20)} {
		if _, err := Parse(script); err == nil {
			t.Errorf("%.20q parsed", script)
		}
	}
}

func TestSplitHonoursQuotesAndExpandsNothing(t *testing.T) {
	got, err := Split(` a  'b c' "d\"\e" f\ g '' $(h);* #i `)
	if want := []string{"a", "b c", `d"\e`, "f g", "", "$(h);*", "#i"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := Split("it's"); err == nil {
		t.Error("an open quote passed")
	}
}

func BenchmarkVerdictUnder1000Rules(b *testing.B) {
	var many []config.Rule
	for i := range 1000 {
		many = append(many, rules(fmt.Sprintf("kubectl get thing%d *", i))...)
	}
	for b.Loop() {
		line, _ := Parse("kubectl get thing999 -o wide && kubectl get thing998 | kubectl get other")
		line.Caught(many)
		line.AllowedBy(many)
	}
}
