package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// nodeFile writes a node's file, in a home of its own.
func nodeFile(t *testing.T, text string) string {
	dir := t.TempDir()
	t.Setenv("HOME", filepath.Join(dir, "home"))
	path := filepath.Join(dir, "node.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestANodesFileReadsAsTheConfigDoes(t *testing.T) {
	path := nodeFile(t, "\ufeffsandbox:\r\n  escalate: Yes\r\n  network: Off\r\npermissions:\r\n  deny: reboot\r\n")
	t.Setenv("GATEWAY_PROJECT_ROOT", "/elsewhere")
	t.Setenv("GATEWAY_CONFIG_CONTENT", "sandbox: {write: [/]}")
	n, findings := LoadNode(path)
	if len(findings) > 0 {
		t.Fatal(findings)
	}
	if !n.Sandbox.Escalate || n.Sandbox.Network != NetworkOff || len(n.Deny) != 1 || n.Sandbox.Write != nil ||
		!strings.HasSuffix(n.Workspace, "/home/.local/share/gateway-node/workspace") || n.Changed() {
		t.Errorf("got %+v", n)
	}
	if _ = os.WriteFile(path, []byte("{}"), 0o600); !n.Changed() {
		t.Error("a change went unnoticed")
	}
}

// The package closes /etc/gateway to other users. Root passes any mode, so here a file is in the way instead.
func TestANodeThatCannotLookForItsFileSaysWhatToDo(t *testing.T) {
	n, findings := LoadNode(filepath.Join(nodeFile(t, "{}"), "node.yaml"))
	if err := findings.Err(); n != nil || err == nil || !strings.Contains(err.Error(), "--node-config") {
		t.Errorf("got %+v, %v", n, err)
	}
}

func TestANodePassesOverKeysThatLimitNobody(t *testing.T) {
	n, findings := LoadNode(nodeFile(t, "commands: {a: {run: ls, description: Lists, ask: false, rolling: true, background: true}}"))
	if n == nil || n.Command("a").Run != "ls" || len(findings) != 4 {
		t.Fatalf("got %+v, %v", n, findings)
	}
	for i, key := range []string{"description", "ask", "rolling", "background"} {
		if !strings.HasPrefix(findings[i].Message, key+" has no effect on a node") {
			t.Errorf("%s gave %v", key, findings[i])
		}
	}
}

func TestWhatANodesFileMayNotSay(t *testing.T) {
	for text, want := range map[string]string{
		"":                                      "the file is empty",
		"- a":                                   "mapping",
		"channels: {}":                          "a node does not take channels",
		"gateway: {state_dir: /x}":              "a node does not take state_dir",
		"permissions: {allow: [ls]}":            "a node does not take allow",
		"commands: {a: {run: ls, users: [U1]}}": "a node does not take users",
		"commands: {a: {run: ls, ask: true}}":   "a node does not take ask",
		"commands: {a: {on: web}}":              "a node does not take on",
		"commands: {a: {script: ls}}":           `did you mean "run"?`,
		"sandbox: {escalte: true}":              `did you mean "escalate"?`,
		"gateway: {workspace: .}":               "the node's file",
		`gateway: {workspace: "~"}`:             "the node's log",
		"sandbox: {write: [~/.ssh/config]}":     "SSH keys",
		"sandbox: {write: [~/.bashrc]}":         "runs at each login",
		"sandbox: {write: [/etc/profile.d]}":    "runs at each login",
		"sandbox: {read: [~/.ssh/id_ed25519]}":  "SSH keys",
		"sandbox: {read: [node.yaml]}":          "the node's file",
	} {
		n, findings := LoadNode(nodeFile(t, text))
		if n != nil || !strings.Contains(findings.Err().Error(), want) {
			t.Errorf("%q gave %v, want %q", text, findings, want)
		}
	}
}
