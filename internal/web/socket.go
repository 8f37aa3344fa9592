package web

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"gateway/config"
	"gateway/config/secret"
)

// What the daemon keeps in the state folder for the command line.
const (
	SocketName = "control.sock"
	TokenName  = "token"
)

// maxSocketPath is the limit on macOS; that on Linux is 107.
const maxSocketPath = 103

// ListenSocket binds the socket in a state folder, whose lock the caller holds.
func ListenSocket(stateDir string) (net.Listener, error) {
	path := filepath.Join(stateDir, SocketName)
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) { // one that a killed daemon left
		return nil, err
	}
	l, err := atSocket(stateDir, func(short string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: short})
	})
	if err != nil {
		return nil, err
	}
	l.SetUnlinkOnClose(false)
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return socket{l, path}, nil
}

type socket struct {
	net.Listener
	path string
}

func (s socket) Close() error { return errors.Join(os.Remove(s.path), s.Listener.Close()) }

// atSocket calls fn with a path to the socket that is short enough for the
// kernel: for a deep folder, one through a link that lasts as long as the call.
func atSocket[T any](stateDir string, fn func(path string) (T, error)) (none T, err error) {
	if path := filepath.Join(stateDir, SocketName); len(path) <= maxSocketPath {
		return fn(path)
	}
	link := "/tmp/gateway-" + rand.Text()
	if err := os.Symlink(stateDir, link); err != nil {
		return none, fmt.Errorf("the state folder's path is too long for a socket, and cannot be shortened: %w", err)
	}
	defer os.Remove(link)
	return fn(filepath.Join(link, SocketName))
}

// EnsureToken returns the token in a state folder, and generates it if there is none.
func EnsureToken(stateDir string) (secret.Value, error) {
	path := filepath.Join(stateDir, TokenName)
	token, err := readToken(stateDir)
	if errors.Is(err, fs.ErrNotExist) || err == nil && token.Empty() {
		token = secret.New(rand.Text())
		err = renameio.WriteFile(path, []byte(token.Reveal()+"\n"), 0o600, renameio.WithTempDir(stateDir))
	}
	if err != nil {
		return token, err
	}
	return token, os.Chmod(path, 0o600)
}

func readToken(stateDir string) (secret.Value, error) {
	data, err := config.ReadFile(filepath.Join(stateDir, TokenName))
	return secret.New(strings.TrimSpace(string(data))), err
}
