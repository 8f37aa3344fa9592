package terminal_test

import (
	"testing"
	"time"
)

// BenchmarkRun times the whole process against a model that answers at once,
// so all that it measures is what the gateway adds. The floor is the time to
// start the binary and do nothing.
func BenchmarkRun(b *testing.B) {
	for _, tt := range []struct {
		name string
		args []string
	}{
		{"floor", []string{"version"}},
		{"answer", []string{"run", "hello"}},
		{"command", []string{"run", "--dangerously-skip-approval", "run true"}},
	} {
		b.Run(tt.name, func(b *testing.B) {
			d := newDesk(b, play)
			var cpu time.Duration
			for b.Loop() {
				cmd := d.command(tt.args...)
				if out, err := cmd.CombinedOutput(); err != nil {
					b.Fatalf("%v: %s", err, out)
				}
				cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
			}
			b.ReportMetric(cpu.Seconds()*1000/float64(b.N), "cpu-ms/op")
		})
	}
}
