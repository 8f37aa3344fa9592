package tools

import (
	"os/exec"
	"testing"

	"gateway/config"
)

// eraServer speaks one era of the protocol, and meets the other's opening as its argument says.
const eraServer = `
import json, sys, time
mode = sys.argv[1]
for line in sys.stdin:
    request = json.loads(line)
    method, reply = request["method"], {"jsonrpc": "2.0", "id": request.get("id")}
    if method == "server/discover" and mode != "new":
        if mode == "exits": sys.exit(1)
        if mode == "hangs": time.sleep(60)
        continue
    if method == "server/discover":
        reply["result"] = {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}
    elif method == "initialize" and mode == "new":
        reply["error"] = {"code": -32601, "message": "no such method"}
    elif method == "initialize":
        reply["result"] = {"protocolVersion": "2024-11-05", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}}
    elif method == "tools/list":
        reply["result"] = {"tools": [{"name": "give", "inputSchema": {"type": "object"}}]}
    elif method == "tools/call":
        given = request["params"]["arguments"]
        reply["result"] = {"content": [{"type": "text", "text": given["text"]}], "structuredContent": given.get("data")}
    else:
        continue
    print(json.dumps(reply), flush=True)
`

func withEraServer(t *testing.T, mode string) *site {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("needs python3")
	}
	s := newSite(t, map[string]string{"project/server.py": eraServer})
	s.cfg.MCP = []config.MCPServer{{Name: "srv", Dir: s.cfg.Dir, Command: []string{"python3", "server.py", mode}}}
	return s
}

func TestServersOfEachEraConnect(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"exits", "hangs", "ignores", "new"} {
		t.Run(mode, func(t *testing.T) { withEraServer(t, mode).returns("srv.give", `{"text":"hi"}`, "hi") })
	}
}

func TestStructuredContentArrivesOnceBesideText(t *testing.T) {
	t.Parallel()
	s := withEraServer(t, "ignores")
	s.returns("srv.give", `{"text":"Found 1.","data":{"ids":[7]}}`, "Found 1.\n"+`{"ids":[7]}`)
	s.returns("srv.give", `{"text":"{\"ids\": [7]}","data":{"ids":[7]}}`, `{"ids": [7]}`)
	s.returns("srv.give", `{"text":"done","data":{"result":"done"}}`, "done")
}
