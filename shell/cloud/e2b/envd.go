package e2b

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"gateway/config/secret"
	"gateway/shell/box"
	"gateway/shell/internal/rest"
)

const (
	envdPort      = "49983"
	endOfStream   = 0x02 // the flag of a Connect stream's last message
	maxEventBytes = 4 << 20
)

// envd starts processes in one sandbox, by the Connect protocol in its JSON form.
type envd struct{ rest.API }

func (c *client) envd(s sandbox) *envd {
	address := "https://" + envdPort + "-" + s.ID + "." + cmp.Or(s.Domain, c.domain)
	header := http.Header{
		"Authorization":            {"Basic " + base64.StdEncoding.EncodeToString([]byte("root:"))}, // names the user to run as
		"X-Access-Token":           {s.EnvdToken},
		"E2b-Sandbox-Id":           {s.ID},
		"E2b-Sandbox-Port":         {envdPort},
		"Connect-Protocol-Version": {"1"},
		"Keepalive-Ping-Interval":  {"50"},
	}
	if s.TrafficToken != "" {
		header.Set("E2b-Traffic-Access-Token", s.TrafficToken)
	}
	return &envd{rest.API{Name: "the E2B sandbox", URL: cmp.Or(c.sandboxURL, address), Header: header, Key: secret.New(s.EnvdToken)}}
}

type startRequest struct {
	Process struct {
		Cmd  string            `json:"cmd"`
		Args []string          `json:"args"`
		Envs map[string]string `json:"envs"`
	} `json:"process"`
	Stdin bool `json:"stdin"`
}

type selector struct {
	PID int `json:"pid"`
}

type inputRequest struct {
	Process selector `json:"process"`
	Input   struct {
		Stdin []byte `json:"stdin"`
	} `json:"input"`
}

type message struct {
	Event struct {
		Start *selector
		Data  struct{ Stdout, Stderr []byte }
		End   *struct{}
	}
	Error struct{ Message string }
}

func (e *envd) spawn(ctx context.Context, p box.Process) error {
	req := startRequest{Stdin: p.Input != ""}
	req.Process.Cmd, req.Process.Args, req.Process.Envs = p.Argv[0], p.Argv[1:], p.EnvMap()
	body, err := json.Marshal(req)
	if err != nil {
		return err
	}
	envelope := append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(body))), body...)
	stream, err := e.Stream(ctx, "/process.Process/Start", "application/connect+json", envelope)
	if rest.Refused(err) {
		return err
	} else if err != nil {
		return box.Lost(err)
	}
	defer stream.Close()
	for {
		m, err := readMessage(stream)
		if err == nil && m.Event.Start != nil && req.Stdin {
			err = e.sendInput(ctx, *m.Event.Start, p.Input)
		}
		if err != nil {
			return box.Lost(err)
		}
		if m.Event.End != nil {
			return nil
		}
		// Output that nobody takes does not end a command.
		_, _ = p.Stdout.Write(m.Event.Data.Stdout)
		_, _ = p.Stderr.Write(m.Event.Data.Stderr)
	}
}

// sendInput passes over a process that has ended already, whose stream says how.
func (e *envd) sendInput(ctx context.Context, to selector, input string) error {
	req := inputRequest{Process: to}
	req.Input.Stdin = []byte(input)
	return rest.IgnoreNotFound(e.Do(ctx, http.MethodPost, "/process.Process/SendInput", req, nil))
}

func readMessage(r io.Reader) (m message, err error) {
	var head [5]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return m, err
	}
	size := binary.BigEndian.Uint32(head[1:])
	if size > maxEventBytes {
		return m, fmt.Errorf("an event of %d bytes is over the limit", size)
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(r, data); err != nil {
		return m, err
	}
	if err = json.Unmarshal(data, &m); err == nil && head[0]&endOfStream != 0 {
		err = errors.New(cmp.Or(m.Error.Message, "the stream ended before the process"))
	}
	return m, err
}
