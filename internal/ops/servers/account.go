package servers

import (
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"
)

// nodePath is where the binary goes, under the login's home. A node lets no confined command write its own binary.
const nodePath = ".local/libexec/gateway/gateway"

// account is what a login finds on its server.
type account struct {
	system   string // such as "Linux x86_64"
	root     bool
	home     string
	digest   string // the SHA-256 of the node that is installed, if one is
	readable bool   // whether it can read the node's file
}

func (a account) binary() string { return path.Join(a.home, nodePath) }

const surveyScript = `
uname -sm
id -u
if [ -f "$2" ] && [ -r "$2" ]; then echo readable; else echo; fi
echo "$([ -x "$HOME/$1" ] && sha256sum 2>/dev/null <"$HOME/$1")"
printf %s "$HOME"`

func (s *session) survey(nodeFile string) (account, error) {
	out, err := s.run(surveyScript, nil, nodePath, nodeFile)
	if err != nil {
		return account{}, fmt.Errorf("could not look at the server: %w", err)
	}
	lines := strings.SplitN(out, "\n", 5)
	if len(lines) < 5 || !path.IsAbs(lines[4]) {
		return account{}, errors.New("the login has no home folder; give it one")
	}
	digest, _, _ := strings.Cut(lines[3], " ")
	return account{system: lines[0], root: lines[1] == "0", readable: lines[2] != "", digest: digest, home: lines[4]}, nil
}

// installScript puts a binary at $1 in one step, once all $2 bytes have come and it has run there.
const installScript = `
umask 077
mkdir -p "${1%/*}"
draft=$(mktemp "$1.XXXXXX")
trap 'rm -f "$draft"' EXIT
trap 'exit 1' HUP PIPE TERM
head -c "$2" >"$draft"
[ $(wc -c <"$draft") -eq "$2" ]
chmod 700 "$draft"
"$draft" node --help </dev/null >/dev/null
sync "$draft" 2>/dev/null || true
mv -f "$draft" "$1"`

func (s *session) install(b *binary, to string) error {
	if _, err := s.run(installScript, b.content(), to, strconv.FormatInt(b.size, 10)); err != nil {
		return fmt.Errorf("could not install %s, and any older one stays: %w; "+
			"see that its disk has room and is not mounted noexec, and that the binary is a gateway with `node`", to, err)
	}
	return nil
}

const readKeysScript = `
keys=$HOME/.ssh/authorized_keys
if [ -e "$keys" ]; then cksum <"$keys"; cat "$keys"; else echo; fi`

// writeKeysScript replaces the file in one step with $2 bytes, if its checksum is still $1. A link stays a link.
const writeKeysScript = `
umask 077
mkdir -p "$HOME/.ssh"
keys=$HOME/.ssh/authorized_keys
if [ -L "$keys" ]; then keys=$(readlink -f "$keys"); fi
draft=$(mktemp "$keys.XXXXXX")
trap 'rm -f "$draft"' EXIT
trap 'exit 1' HUP PIPE TERM
if [ -e "$keys" ]; then cp -p "$keys" "$draft"; fi
head -c "$2" >"$draft"
[ $(wc -c <"$draft") -eq "$2" ]
sync "$draft" 2>/dev/null || true
if [ -e "$keys" ] && [ "$(cksum <"$keys")" != "$1" ]; then
  echo "$keys was changed by someone else just now" >&2
  exit 1
fi
mv -f "$draft" "$keys"`

// planKeys returns what edit would make of the login's authorized_keys, and that file's checksum.
func (s *session) planKeys(publicKey string, edit keyEdit) (change keyChange, checksum string, err error) {
	out, err := s.run(readKeysScript, nil)
	if err != nil {
		return change, "", fmt.Errorf("could not read its ~/.ssh/authorized_keys: %w", err)
	}
	checksum, file, _ := strings.Cut(out, "\n")
	change, err = editKeys(file, publicKey, edit)
	return change, checksum, err
}

// changeKeys reads the file anew, since it may have changed while the operator read the plan.
func (s *session) changeKeys(publicKey string, edit keyEdit) error {
	change, checksum, err := s.planKeys(publicKey, edit)
	if err != nil || len(change.added) == 0 {
		return err
	}
	if _, err := s.run(writeKeysScript, strings.NewReader(change.file), checksum, strconv.Itoa(len(change.file))); err != nil {
		return fmt.Errorf("could not write its ~/.ssh/authorized_keys: %w; mend what is named above and run this again", err)
	}
	return nil
}
