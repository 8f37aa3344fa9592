package proxy

import (
	"encoding/json"
	"io"
	"sync"

	"gateway/shell/egress"
)

// message is a line of JSON from the proxy to the daemon. One with only a password asks for that command's policy.
type message struct {
	ID       uint64           `json:"id"`
	Password string           `json:"password"`
	Question *egress.Question `json:"question,omitempty"`
	Reached  string           `json:"reached,omitempty"`
	Refused  string           `json:"refused,omitempty"`
}

// reply answers the message with its ID. The zero reply allows nothing.
type reply struct {
	ID      uint64        `json:"id"`
	Policy  egress.Policy `json:"policy,omitzero"`
	Allowed bool          `json:"allowed,omitempty"`
}

// line is the proxy's end of its connection to the daemon.
type line struct {
	writing sync.Mutex
	out     *json.Encoder

	mu      sync.Mutex
	last    uint64
	waiting map[uint64]chan reply
	dead    chan struct{} // closed once the daemon has gone
}

func newLine(out io.Writer) *line {
	return &line{out: json.NewEncoder(out), waiting: map[uint64]chan reply{}, dead: make(chan struct{})}
}

// call returns the daemon's reply, or the zero one if the daemon has gone.
func (l *line) call(m message) reply {
	replied := make(chan reply, 1)
	l.mu.Lock()
	l.last++
	m.ID, l.waiting[l.last] = l.last, replied
	l.mu.Unlock()

	l.writing.Lock()
	err := l.out.Encode(m)
	l.writing.Unlock()
	if err != nil {
		return reply{}
	}
	select {
	case r := <-replied:
		return r
	case <-l.dead:
		return reply{}
	}
}

// listen hands out replies until in ends.
func (l *line) listen(in io.Reader) {
	defer close(l.dead)
	for replies := json.NewDecoder(in); ; {
		var r reply
		if replies.Decode(&r) != nil {
			return
		}
		l.mu.Lock()
		if replied, ok := l.waiting[r.ID]; ok {
			replied <- r
			delete(l.waiting, r.ID)
		}
		l.mu.Unlock()
	}
}
