// Package wire is the protocol that a gateway and a node speak over the node's standard streams.
//
// The node starts with one line, its hello, which gives the protocol's version. After that both
// sides send frames: a [Kind] in one byte, a call's id and the payload's length in four bytes
// each, big-endian, and then the payload. Output is raw bytes, and other payloads are JSON.
//
// The gateway starts each call, under a new id, and the node ends it with one [KindReply].
// Neither side trusts the other, and whichever reads nonsense drops the connection.
package wire

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"
)

// Kind says what a frame is for.
type Kind byte

// From the gateway. The first three start a call.
const (
	KindPing     Kind = 'P' // no payload, and none in the reply
	KindDescribe Kind = 'D' // a [Narrowing]; the reply is [Facts]
	KindRun      Kind = 'R' // a [Run]; the reply is an [Ending]
	KindStop     Kind = 'S' // no payload
	KindCredit   Kind = 'C' // a number: the run may send that many more bytes of output
	KindAnswer   Kind = 'A' // an [Answer]
)

// From the node.
const (
	KindOutput   Kind = 'o'
	KindQuestion Kind = 'q' // a [Question]
	KindReply    Kind = 'r'
)

const (
	// MaxFromGateway bounds a payload. It has room for the longest command with every byte escaped.
	MaxFromGateway = 2 << 20
	// MaxFromNode bounds a payload.
	MaxFromNode = 128 << 10
	// MaxOutput is the most output that a node puts in one frame.
	MaxOutput = 32 << 10
	// Window is how much output a run may send before it gets credit. It bounds what the gateway
	// holds for a slow writer, which therefore delays no other run.
	Window = 256 << 10

	// PingEvery is how often the gateway shows that it is there.
	PingEvery = 10 * time.Second

	headerSize = 9
	// gatherTime is how long output waits for more. A short command's output and ending then share a packet.
	gatherTime = 20 * time.Millisecond
)

// ErrNonsense reports that the other side broke the protocol.
var ErrNonsense = errors.New("the protocol was broken")

// Nonsense returns an error that wraps [ErrNonsense].
func Nonsense(format string, args ...any) error {
	return fmt.Errorf("%w by %s", ErrNonsense, fmt.Sprintf(format, args...))
}

// Frame is one message, about the call with its ID.
type Frame struct {
	Kind    Kind
	ID      uint32
	Payload []byte
}

// JSON returns a frame that carries one of this package's messages.
func JSON(kind Kind, id uint32, message any) Frame {
	var payload bytes.Buffer
	encoder := json.NewEncoder(&payload)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(message) // plain data
	return Frame{kind, id, payload.Bytes()}
}

// Decode reads the payload into message. A field that it does not know is nonsense, since it could be a restriction.
func (f Frame) Decode(message any) error {
	decoder := json.NewDecoder(bytes.NewReader(f.Payload))
	decoder.DisallowUnknownFields()
	if decoder.Decode(message) != nil {
		return Nonsense("a frame of kind %q that does not parse", f.Kind)
	}
	return nil
}

// Read returns the next frame, whose payload is at most limit bytes.
func Read(r io.Reader, limit uint32) (Frame, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return Frame{}, err
	}
	size := binary.BigEndian.Uint32(header[5:])
	if size > limit {
		return Frame{}, Nonsense("a frame of %d bytes", size)
	}
	f := Frame{Kind(header[0]), binary.BigEndian.Uint32(header[1:]), make([]byte, size)}
	_, err := io.ReadFull(r, f.Payload)
	return f, err
}

// Append adds the frame to b, as it travels.
func (f Frame) Append(b []byte) []byte {
	b = binary.BigEndian.AppendUint32(append(b, byte(f.Kind)), f.ID)
	return append(binary.BigEndian.AppendUint32(b, uint32(len(f.Payload))), f.Payload...)
}

// Writer sends frames whole and in order. It is safe for concurrent use.
type Writer struct {
	w io.Writer

	mu      sync.Mutex
	waiting []byte
	timer   *time.Timer // set while frames wait
}

// NewWriter returns a Writer that sends to w.
func NewWriter(w io.Writer) *Writer { return &Writer{w: w} }

// Send sends f now, in one write with any frames that wait.
func (w *Writer) Send(f Frame) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waiting = f.Append(w.waiting)
	return w.flush()
}

// SendSoon lets f wait a moment for further frames. A failure shows in the next [Writer.Send].
func (w *Writer) SendSoon(f Frame) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.waiting = f.Append(w.waiting); len(w.waiting) >= MaxOutput {
		_ = w.flush()
	} else if w.timer == nil {
		w.timer = time.AfterFunc(gatherTime, func() {
			w.mu.Lock()
			defer w.mu.Unlock()
			_ = w.flush()
		})
	}
}

func (w *Writer) flush() (err error) {
	if w.timer != nil {
		w.timer.Stop()
	}
	if len(w.waiting) > 0 {
		_, err = w.w.Write(w.waiting)
	}
	w.waiting, w.timer = nil, nil
	return err
}
