package servers

import (
	"strings"
	"testing"

	xssh "golang.org/x/crypto/ssh"

	"gateway/shell"
)

const (
	ourKey   = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAB gateway"
	theirKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAC ann"
)

func TestEditKeys(t *testing.T) {
	const plain = `restrict,command="/n node" OURS` + "\n"
	node := runNode("/n", "")
	for _, tt := range []struct {
		name, file  string
		edit        keyEdit
		want, fails string
	}{
		{"no file", "", node, plain, ""},
		{"no final newline", "THEIRS", node, "THEIRS\n" + plain, ""},
		{"other lines stay", "# OURS\r\n\njunk\n" + plain + "THEIRS", node, "# OURS\r\n\njunk\n" + plain + "THEIRS", ""},
		{"our key in a comment", "THEIRS OURS\n", node, "THEIRS OURS\n" + plain, ""},
		{
			"an upgrade keeps flags, jumps and limits",
			`from="10.0.0.1,10.0.0.2",command="'/old one' node --config \"/a b\"",pty,permitopen="db:22" OURS`, node,
			`restrict,command="/n node --config \"/a b\"",from="10.0.0.1,10.0.0.2",port-forwarding,permitlisten="NONE:1",permitopen="db:22" OURS` + "\n", "",
		},
		{"forwarding with no list goes", `restrict,port-forwarding,command="/n node" OURS`, node, plain, ""},
		{"a new file", `command="/n node --config /a" OURS`, runNode("/n", "/b c"), `restrict,command="/n node --config '/b c'" OURS` + "\n", ""},
		{
			"a jump", plain, allowJump("[::1]:22"),
			`restrict,command="/n node",port-forwarding,permitlisten="NONE:1",permitopen="[::1]:22" OURS` + "\n", "",
		},
		{"a jump host with no node", "THEIRS\n", allowJump("db:22"), "", "does not have the gateway's key"},
		{"the key is somebody's login", "THEIRS\nOURS\n", node, "", "line 2 of its authorized_keys gives the gateway's key a shell"},
		{"a wrapped node", `command="nice /n node" OURS`, node, "", "by hand"},
		{"a newline in a path", "", runNode("/n", "/a\nb"), "", "cannot hold the path"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			fill := strings.NewReplacer("OURS", ourKey, "THEIRS", theirKey).Replace
			got, err := editKeys(fill(tt.file), ourKey, tt.edit)
			if tt.fails != "" {
				if err == nil || !strings.Contains(err.Error(), tt.fails) {
					t.Fatalf("got %v, want an error with %q", err, tt.fails)
				}
				return
			}
			if err != nil || got.file != fill(tt.want) {
				t.Fatalf("got %q, %v\nwant %q", got.file, err, fill(tt.want))
			}
			if again, err := editKeys(got.file, ourKey, tt.edit); err != nil || again.file != got.file || again.added != nil {
				t.Errorf("a second edit gave %+v, %v", again, err)
			}
		})
	}
}

// Whatever a path holds, the line has two options, and an upgrade reads it back as it was written.
func FuzzPathsStayText(f *testing.F) {
	f.Add("/home/o'neil/a b", `/etc/x",pty,command="y`)
	f.Add("/a node b", "/$HOME/`x`;#")
	f.Fuzz(func(t *testing.T, binary, file string) {
		binary, file = "/"+binary, "/"+file
		change, err := editKeys("", ourKey, runNode(binary, file))
		if err != nil {
			return
		}
		_, _, options, _, err := xssh.ParseAuthorizedKey([]byte(change.file))
		if err != nil || len(options) != 2 || parseKeyLine(options).command != shell.Quote(binary, "node", "--config", file) {
			t.Fatalf("%q has the options %q, %v", change.file, options, err)
		}
		if again, err := editKeys(change.file, ourKey, runNode(binary, "")); err != nil || again.file != change.file {
			t.Fatalf("an upgrade of %q gave %q, %v", change.file, again.file, err)
		}
	})
}
