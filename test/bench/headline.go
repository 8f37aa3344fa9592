package main

import (
	"time"

	"gateway/test/sim/telegramsim"
)

type figure struct {
	label string
	value any
}

// headline measures the gateway, and then the peer in the same way.
func (b *bench) headline() {
	var columns [][]figure
	b.scoped(func() { columns = append(columns, b.gateway(telegramsim.New(), open).figures()) })
	if b.peer != "" {
		b.scoped(func() { columns = append(columns, b.picoClaw(telegramsim.New()).figures()) })
		report("", "gateway", "peer")
	}
	for i, first := range columns[0] {
		var values []any
		for _, column := range columns {
			values = append(values, column[i].value)
		}
		report(first.label, values...)
	}
}

func (s *subject) figures() []figure {
	first := s.start()
	restarts := repeat(7, func(int) time.Duration {
		time.Sleep(100 * time.Millisecond)
		s.stop()
		return s.start()
	})
	time.Sleep(5 * time.Second)
	idle, own := pss(s.pid()), ownMemory(s.pid())
	plain, plainCPU := s.converse("hello", "echo:")
	command, commandCPU := s.converse("run echo 42", "42")
	program, _ := s.converse("run uname -s", "Linux")

	s.stop()
	s.start()
	s.chat.EnforceRateLimits()
	s.model.Handle(answerAfter(time.Second))
	var burst time.Duration
	peak := peakDuring(s.pid(), func() { burst = s.crowd(300) })
	return []figure{
		{"message to reply, median", plain.median()},
		{"message to reply, p95", plain.percentile(95)},
		{"with one command, median", command.median()},
		{"with one command, p95", command.percentile(95)},
		{"with a command that starts a program, median", program.median()},
		{"CPU per turn", plainCPU},
		{"CPU per turn with one command", commandCPU},
		{"300 people at once, 1 s model, 30 sends a second", burst},
		{"peak memory in that burst", peak},
		{"idle memory", idle},
		{"of that, not pages of its binary", own},
		{"start to first poll, median", restarts.median()},
		{"the very first start", first},
	}
}
