package terminal_test

import "testing"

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
			for b.Loop() {
				if out, err := d.command(tt.args...).CombinedOutput(); err != nil {
					b.Fatalf("%v: %s", err, out)
				}
			}
		})
	}
}
