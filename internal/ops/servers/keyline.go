package servers

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	xssh "golang.org/x/crypto/ssh"

	"gateway/shell"
)

// noListening stops remote forwards, which `port-forwarding` would allow along with jumps. A key's line cannot
// say "none", so this names a host that never matches: sshd puts the one asked for in lower case first.
const noListening = `permitlisten="NONE:1"`

// keyLine is what the gateway's line in authorized_keys says.
type keyLine struct {
	command string   // the forced command; empty if there is no line yet
	jumps   []string // each host:port that the key may forward to
	kept    []string // options that the server's owner has added, as written
}

// nodeCommand matches one shell word, "node", and the node's flags.
var nodeCommand = regexp.MustCompile(`^(?:exec +)?(?:'[^']*'|"[^"]*"|\\.|[^\s'"\\])+ +node( .*)?$`)

func parseKeyLine(options []string) (line keyLine) {
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		value = strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(value, `"`), `"`), `\"`, `"`)
		switch strings.ToLower(name) {
		case "command":
			line.command = value
		case "permitopen":
			line.jumps = append(line.jumps, value)
		case "from", "expiry-time", "environment":
			line.kept = append(line.kept, option)
		}
	}
	return line
}

// options begins with `restrict`, which also turns off whatever a later sshd may add.
func (l keyLine) options() string {
	quote := func(value string) string { return `"` + strings.ReplaceAll(value, `"`, `\"`) + `"` }
	options := append([]string{"restrict", "command=" + quote(l.command)}, l.kept...)
	if len(l.jumps) > 0 { // with no permitopen, port-forwarding would reach everything
		options = append(options, "port-forwarding", noListening)
	}
	for _, address := range l.jumps {
		options = append(options, "permitopen="+quote(address))
	}
	return strings.Join(options, ",")
}

// keyEdit changes the gateway's line, or makes one from the zero value.
type keyEdit func(*keyLine) error

// runNode has the line run binary as the node. With no nodeFile, the node keeps its flags.
func runNode(binary, nodeFile string) keyEdit {
	return func(l *keyLine) error {
		for _, path := range []string{binary, nodeFile} {
			// sshd gives the command to the login shell, and no quoting of these holds in all of sh, csh and fish.
			if strings.ContainsAny(path, `\!`) || strings.ContainsFunc(path, unicode.IsControl) {
				return fmt.Errorf("a forced command cannot hold the path %q; use one with no backslash, ! or control character", path)
			}
		}
		var flags string
		if found := nodeCommand.FindStringSubmatch(l.command); found != nil {
			flags = found[1]
		} else if l.command != "" {
			return fmt.Errorf("the gateway's key runs %q, which is not a plain `gateway node`; upgrade that by hand, or remove its line", l.command)
		}
		if nodeFile != "" {
			flags = " --config " + shell.Quote(nodeFile)
		}
		l.command = shell.Quote(binary) + " node" + flags
		return nil
	}
}

// allowJump lets the key forward to one more address.
func allowJump(address string) keyEdit {
	return func(l *keyLine) error {
		if l.command == "" {
			return errors.New("it does not have the gateway's key; run `gateway servers add` for it first")
		}
		if !slices.Contains(l.jumps, address) {
			l.jumps = append(l.jumps, address)
		}
		return nil
	}
}

// keyChange is an authorized_keys file after an edit, and the lines that differ.
type keyChange struct {
	file           string
	removed, added []string
}

// editKeys applies edit to each line that holds publicKey, or to a new last line. All else stays byte for byte.
func editKeys(file, publicKey string, edit keyEdit) (change keyChange, err error) {
	ours, _, _, _, err := xssh.ParseAuthorizedKey([]byte(publicKey))
	if err != nil {
		return change, err
	}
	lines, found := slices.Collect(strings.Lines(file)), false
	for i, text := range lines {
		key, comment, options, _, err := xssh.ParseAuthorizedKey([]byte(text))
		if err != nil || !bytes.Equal(key.Marshal(), ours.Marshal()) {
			continue
		}
		line := parseKeyLine(options)
		if found = true; line.command == "" { // it may be how the operator logs in, and they must not be locked out
			return change, fmt.Errorf("line %d of its authorized_keys gives the gateway's key a shell; "+
				"remove that line, or if people log in with that key, give the gateway a key of its own", i+1)
		}
		if err := edit(&line); err != nil {
			return change, err
		}
		before, after := strings.TrimSpace(text), strings.TrimSpace(line.options()+" "+keyText(ours)+" "+comment)
		if before != after {
			lines[i], change.removed, change.added = after+"\n", append(change.removed, before), append(change.added, after)
		}
	}
	change.file = strings.Join(lines, "")
	if found {
		return change, nil
	}

	var line keyLine
	if err := edit(&line); err != nil {
		return change, err
	}
	if change.file != "" && !strings.HasSuffix(change.file, "\n") {
		change.file += "\n"
	}
	change.added = []string{line.options() + " " + publicKey}
	change.file += change.added[0] + "\n"
	return change, nil
}

func keyText(key xssh.PublicKey) string {
	return strings.TrimSpace(string(xssh.MarshalAuthorizedKey(key)))
}
