package sim

import (
	"slices"
	"time"
)

// FaultKind is a way for a send to fail. Each stand-in words it as its platform would.
type FaultKind int

// The kinds of fault.
const (
	NoFault     FaultKind = iota
	Throttled             // 429
	ChatGone              // final, such as "chat not found"
	ServerError           // 5xx
	BadMarkup             // the formatting is refused; plain text would pass
)

// Fault is how one send fails.
type Fault struct {
	Kind       FaultKind
	RetryAfter time.Duration // for Throttled
}

// Attempt is one try at a send.
type Attempt struct {
	Chat  string
	Time  time.Time
	Fault Fault // the zero value if it was let through
}

// Rate allows Count sends in any stretch of Per, among the sends that share Key.
type Rate struct {
	Key   string
	Count int
	Per   time.Duration
}

type faults struct {
	attempts []Attempt
	due      map[int]Fault // by index in attempts
	sent     map[string][]time.Time

	throttled int

	enforce, hang, revoked bool
}

// Attempt notes a try at sending to chat, and returns the fault that it must
// meet: one that was injected, or Throttled if rates are enforced and one is spent.
func (r *Recorder) Attempt(chat string, rates ...Rate) Fault {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	fault, injected := r.due[len(r.attempts)]
	if !injected && r.enforce {
		fault = r.spend(now, rates)
	}
	r.attempts = append(r.attempts, Attempt{chat, now, fault})
	return fault
}

func (f *faults) spend(now time.Time, rates []Rate) Fault {
	for _, rate := range rates {
		if sent := f.sent[rate.Key]; len(sent) >= rate.Count {
			if wait := rate.Per - now.Sub(sent[len(sent)-rate.Count]); wait > 0 {
				return Fault{Throttled, wait}
			}
		}
	}
	for _, rate := range rates {
		sent := f.sent[rate.Key]
		put(&f.sent, rate.Key, append(sent[max(0, len(sent)+1-rate.Count):], now))
	}
	return Fault{}
}

// Attempts implements [Observer].
func (r *Recorder) Attempts() []Attempt {
	return read(r, func() []Attempt { return slices.Clone(r.attempts) })
}

// FailSend implements [Saboteur].
func (r *Recorder) FailSend(n int, f Fault) { r.Update(func() { put(&r.due, len(r.attempts)+n-1, f) }) }

// EnforceRateLimits implements [Saboteur].
func (r *Recorder) EnforceRateLimits() { r.Update(func() { r.enforce = true }) }

// HangNextPoll implements [Saboteur].
func (r *Recorder) HangNextPoll() { r.Update(func() { r.hang = true }) }

// TakeHang reports, once for each HangNextPoll, that this poll must get no answer.
func (r *Recorder) TakeHang() bool {
	return read(r, func() bool { hang := r.hang; r.hang = false; return hang })
}

// Revoke implements [Saboteur]. It drops open connections, so that the bot finds out.
func (r *Recorder) Revoke() {
	r.Update(func() { r.revoked = true })
	r.dropConnections()
}

// Revoked reports whether credentials must be refused.
func (r *Recorder) Revoked() bool { return read(r, func() bool { return r.revoked }) }

// Throttle counts a call that is no send, and returns how long it must wait if rates are enforced and one is spent.
func (r *Recorder) Throttle(rates ...Rate) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.enforce {
		return 0
	}
	wait := r.spend(time.Now(), rates).RetryAfter
	if wait > 0 {
		r.throttled++
	}
	return wait
}

// Throttled counts the calls that [Recorder.Throttle] has refused.
func (r *Recorder) Throttled() int { return read(r, func() int { return r.throttled }) }
