package ssh

import (
	"cmp"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/crypto/ssh"

	"gateway/config"
)

const keyComment = "gateway"

// KeyFile returns the path of the gateway's private key.
func KeyFile(cfg *config.Config) string {
	return cmp.Or(cfg.Gateway.SSHKey, filepath.Join(cfg.Gateway.StateDir, "ssh_key"))
}

// PublicKey returns the public half of the gateway's key, as a line of authorized_keys has it.
// It makes the default key if there is none, but never a file that gateway.ssh_key names.
func PublicKey(cfg *config.Config) (string, error) {
	key, err := readKey(KeyFile(cfg))
	if errors.Is(err, fs.ErrNotExist) && cfg.Gateway.SSHKey == "" {
		if err := makeKey(KeyFile(cfg)); err != nil {
			return "", fmt.Errorf("cannot make the gateway's key: %w; run this as the daemon's user, or with sudo", err)
		}
		key, err = readKey(KeyFile(cfg))
	}
	if err != nil {
		return "", err
	}
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key.PublicKey()))) + " " + keyComment, nil
}

func readKey(path string) (ssh.Signer, error) {
	data, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("the gateway has no key: %w; `gateway servers add` makes one, unless gateway.ssh_key names the file", err)
	case err != nil:
		return nil, fmt.Errorf("cannot read the gateway's key: %w; run this as the daemon's user, who must own that file", err)
	}
	key, err := ssh.ParsePrivateKey(data)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		return nil, fmt.Errorf("%s has a passphrase, which a daemon cannot type; set gateway.ssh_key to a key without one", path)
	} else if err != nil {
		return nil, fmt.Errorf("%s is not a private key (%w); set gateway.ssh_key to one, and not to its .pub file", path, err)
	}
	return key, nil
}

// makeKey puts a new key at path, whole or not at all. If another process has just done so, its key stays.
func makeKey(path string) error {
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	block, err := ssh.MarshalPrivateKey(private, keyComment)
	if err != nil {
		return err
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, ".ssh_key-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(giveToOwnerOf(dir, draft), pem.Encode(draft, block), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// giveToOwnerOf lets the daemon read a file that was made in its folder under sudo.
func giveToOwnerOf(dir string, file *os.File) error {
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); ok && os.Geteuid() == 0 && owner.Uid != 0 {
		return file.Chown(int(owner.Uid), int(owner.Gid))
	}
	return nil
}
