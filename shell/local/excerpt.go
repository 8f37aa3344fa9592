package local

import "io"

// excerptSize is how much of each end of an output is searched for refusals.
const excerptSize = 8 << 10

// excerpt passes output on, and keeps its start and its end.
type excerpt struct {
	next       io.Writer // may be nil
	head, tail []byte
	cut        bool // something between them was dropped
}

func (e *excerpt) Write(p []byte) (int, error) {
	n := min(len(p), excerptSize-len(e.head))
	e.head = append(e.head, p[:n]...)
	e.cut = e.cut || len(e.tail)+len(p)-n > excerptSize
	rest := p[max(n, len(p)-excerptSize):]
	if extra := len(e.tail) + len(rest) - excerptSize; extra > 0 {
		e.tail = e.tail[:copy(e.tail, e.tail[extra:])]
	}
	e.tail = append(e.tail, rest...)
	if e.next == nil {
		return len(p), nil
	}
	return e.next.Write(p)
}

func (e *excerpt) String() string {
	if e.cut {
		return string(e.head) + "\n" + string(e.tail)
	}
	return string(e.head) + string(e.tail)
}
