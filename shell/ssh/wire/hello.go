package wire

import (
	"bufio"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Version is the protocol's. It goes up with any change that the other side must know of.
const Version = 1

const (
	// The hello keeps its form in every version, so that any gateway can tell which side is older.
	helloMark = "gateway-node-protocol "
	// maxNoise is how much a login shell may print before the hello.
	maxNoise = 64 << 10
)

// Hello returns the line with which a node starts.
func Hello(version int) string { return helloMark + strconv.Itoa(version) + "\n" }

// ErrNoHello reports that what answered is not a node.
var ErrNoHello = errors.New("no node answered")

// ReadHello passes over what a login shell prints first, and checks the node's version.
// With [ErrNoHello], it returns what was printed instead.
func ReadHello(r *bufio.Reader) (noise string, err error) {
	var seen []byte
	for start := 0; len(seen) < maxNoise; {
		b, err := r.ReadByte()
		if err != nil {
			break
		}
		if seen = append(seen, b); b != '\n' {
			continue
		}
		_, number, _ := strings.Cut(string(seen[start:len(seen)-1]), helloMark)
		if version, err := strconv.Atoi(number); err == nil {
			return "", checkVersion(version)
		}
		start = len(seen)
	}
	return string(seen), ErrNoHello
}

func checkVersion(node int) error {
	switch {
	case node < Version:
		return fmt.Errorf("the node is older than this gateway (protocol %d, not %d); upgrade the node with `gateway servers add`", node, Version)
	case node > Version:
		return fmt.Errorf("the node is newer than this gateway (protocol %d, not %d); upgrade the gateway", node, Version)
	}
	return nil
}
