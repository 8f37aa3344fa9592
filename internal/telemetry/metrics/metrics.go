// Package metrics counts what the daemon does, and writes it in Prometheus's text format.
package metrics

import (
	"io"
	"strings"
	"sync"
	"time"

	vm "github.com/VictoriaMetrics/metrics"

	"gateway/internal/store"
	"gateway/internal/telemetry/stuck"
)

// secondsBuckets span an instant answer and an hour's wait for a person.
var secondsBuckets = []float64{.005, .025, .1, .5, 1, 5, 15, 60, 300, 900, 3600}

// Turn counts a finished turn, timed from the arrival of its message.
func Turn(channel, outcome string, took time.Duration) {
	vm.GetOrCreateCounter(series("gateway_turns_total", "channel", channel, "outcome", outcome)).Inc()
	observe("gateway_turn_seconds", took)
}

// Decided counts a request that has stopped waiting for a person.
func Decided(outcome string, waited time.Duration) {
	vm.GetOrCreateCounter(series("gateway_approvals_total", "outcome", outcome)).Inc()
	observe("gateway_approval_wait_seconds", waited)
}

// Command counts a command that has ended.
func Command(mode, outcome string, took time.Duration) {
	vm.GetOrCreateCounter(series("gateway_commands_total", "mode", mode, "outcome", outcome)).Inc()
	observe("gateway_command_seconds", took)
}

// ServerRun counts how a command has ended on one server.
func ServerRun(outcome string) {
	vm.GetOrCreateCounter(series("gateway_server_runs_total", "outcome", strings.ReplaceAll(outcome, " ", "_"))).Inc()
}

// Hosts counts the hosts that one command reached, and those that it was refused.
func Hosts(reached, refused int) {
	if reached+refused > 0 {
		vm.GetOrCreateCounter(series("gateway_hosts_total", "outcome", "reached")).Add(reached)
		vm.GetOrCreateCounter(series("gateway_hosts_total", "outcome", "refused")).Add(refused)
	}
}

// Tokens counts what a model has read and written.
func Tokens(agent string, t store.Tokens) {
	vm.GetOrCreateCounter(series("gateway_tokens_total", "agent", agent, "kind", "input")).Add(t.Input)
	vm.GetOrCreateCounter(series("gateway_tokens_total", "agent", agent, "kind", "output")).Add(t.Output)
	vm.GetOrCreateCounter(series("gateway_tokens_total", "agent", agent, "kind", "cached")).Add(t.Cached)
}

// HookEvent counts an event that has come to a hook.
func HookEvent(hook, outcome string) {
	vm.GetOrCreateCounter(series("gateway_hook_events_total", "hook", hook, "outcome", outcome)).Inc()
}

// SendFailed counts a message that was given up on.
func SendFailed(channel string) {
	vm.GetOrCreateCounter(series("gateway_send_failures_total", "channel", channel)).Inc()
}

// Write writes all the counts, then the given queue depths, adapter states and stuck things.
func Write(w io.Writer, backlog store.Backlog, connected map[string]bool, items []stuck.Item) {
	vm.WritePrometheus(w, true)
	gauge := func(name string, value int) { vm.WriteGaugeUint64(w, name, uint64(value)) }
	gauge(series("gateway_queue_depth", "queue", "inbox"), backlog.Queued)
	gauge(series("gateway_queue_depth", "queue", "approvals"), backlog.Pending)
	gauge(series("gateway_queue_depth", "queue", "outbox"), backlog.Outgoing)
	gauge("gateway_turns_running", backlog.Running)
	counts := map[stuck.Kind]int{}
	for _, item := range items {
		counts[item.Kind]++
	}
	for _, kind := range stuck.Kinds {
		gauge(series("gateway_stuck", "kind", string(kind)), counts[kind])
	}
	for channel, up := range connected {
		value := 0
		if up {
			value = 1
		}
		gauge(series("gateway_adapter_connected", "channel", channel), value)
	}
}

func observe(name string, d time.Duration) {
	vm.GetOrCreatePrometheusHistogramExt(name, secondsBuckets).Update(d.Seconds())
}

// escaper has the format's only three escapes; any other fails the whole scrape.
var escaper = sync.OnceValue(func() *strings.Replacer { return strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`) })

// series adds label names and values, given in turn, to a metric's name.
func series(name string, labels ...string) string {
	pairs := make([]string, 0, len(labels)/2)
	for i := 0; i < len(labels); i += 2 {
		pairs = append(pairs, labels[i]+`="`+escaper().Replace(labels[i+1])+`"`)
	}
	return name + "{" + strings.Join(pairs, ",") + "}"
}
