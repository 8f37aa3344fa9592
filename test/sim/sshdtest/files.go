package sshdtest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"gateway/test/executable"
)

// AuthorizedKeys is the path of the login's authorized_keys.
func (s *Server) AuthorizedKeys() string { return filepath.Join(s.Home(), ".ssh", "authorized_keys") }

// Authorize adds a line to the login's authorized_keys.
func (s *Server) Authorize(line string) error {
	lines, err := os.ReadFile(s.AuthorizedKeys())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if len(lines) > 0 && lines[len(lines)-1] != '\n' {
		lines = append(lines, '\n')
	}
	return s.WriteFile(".ssh/authorized_keys", string(lines)+line+"\n")
}

// WriteFile writes a file under the login's home. The file and its folders belong to the login.
func (s *Server) WriteFile(name, text string) error {
	file := filepath.Join(s.Home(), name)
	err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(text), 0o600))
	for ; err == nil && len(file) > len(s.Home()); file = filepath.Dir(file) {
		err = s.account.own(file)
	}
	return err
}

// Node says how to install a node.
type Node struct {
	Binary    string   // a built gateway
	PublicKey string   // the gateway's
	File      string   // the text of the node's file; with none, the node gets no --config
	JumpTo    []string // each host:port that the key may forward to
}

// NodeFile is where [Server.InstallNode] puts the node's file. A test may write it again.
func (s *Server) NodeFile() string { return s.path("etc/node.yaml") }

// NodeBinary is where [Server.InstallNode] puts the binary.
func (s *Server) NodeBinary() string { return s.path("bin/gateway") }

// InstallNode makes `gateway node` the forced command of a key.
func (s *Server) InstallNode(n Node) error {
	err := errors.Join(os.MkdirAll(s.path("bin"), 0o755), os.MkdirAll(s.path("etc"), 0o755), place(n.Binary, s.NodeBinary()))
	command := s.NodeBinary() + " node"
	if n.File != "" {
		command += " --config " + s.NodeFile()
		err = errors.Join(err, os.WriteFile(s.NodeFile(), []byte(n.File), 0o644))
	}
	options := fmt.Sprintf("restrict,command=%q", command)
	if len(n.JumpTo) > 0 {
		options += `,port-forwarding,permitopen="` + strings.Join(n.JumpTo, `",permitopen="`) + `"`
	}
	return errors.Join(err, s.Authorize(options+" "+strings.TrimSpace(n.PublicKey)))
}

// place puts a program where the login can reach it, with no copying if it can.
func place(from, to string) error {
	_ = os.Remove(to) // writing to an old link would change its source
	if os.Link(from, to) == nil {
		return nil
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return executable.Write(to, data)
}
