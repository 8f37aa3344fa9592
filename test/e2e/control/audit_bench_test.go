package control_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gateway/internal/broker"
	"gateway/internal/store"
	"gateway/test/rig"
)

var auditState = flag.String("audit-state", "", "a folder that keeps the store of a million audit entries between runs")

// addRequest records the four entries of one approved command, by one of 200 people.
func addRequest(tx *store.Tx, n int) (err error) {
	user, question := fmt.Sprint(5000000001+n%200), fmt.Sprint("shop ", n, " is slow again, can you have a look?")
	command := []string{"kubectl rollout restart deployment/shop-%d", "journalctl -u shop-%d --since today | tail"}[n%2]
	r := broker.Record{
		Requester: fmt.Sprintf("User %d (%s)", n%200+1, user), Where: "chat, in a direct message", Agent: "default", Tool: "execute_command",
		Command: fmt.Sprintf(command, n), Dir: "/srv/shop", Confinement: confinement, Why: "auto_approve_shell is off",
		QuestionDigest: store.QuestionDigest(question),
	}
	for _, kind := range []string{"requested", "approved", "started", "finished"} {
		e := store.AuditEntry{Kind: kind, Channel: "chat", Actor: user, Request: fmt.Sprintf("apr-%08x", n), Question: question}
		switch kind {
		case "approved":
			e.Actor, r.ApprovedBy = "5000000000", []string{"User 0 (5000000000)"}
		case "finished":
			r.Ending, r.Took = "exit code 0", "1.2s"
		}
		err = errors.Join(err, tx.Audit(e, r))
	}
	return err
}

// fillAudit brings the store in a folder to a million entries, all indexed, and returns the time of the middle one.
func fillAudit(b *testing.B, r *rig.Rig, dir string) time.Time {
	r.Must(os.MkdirAll(dir, 0o700))
	s, err := store.OpenFile(b.Context(), filepath.Join(dir, "gateway.db"))
	r.Must(err)
	defer s.Close()
	ends, err := s.Read(b.Context()).AuditEnds()
	for n := int(ends.HeadSeq / 4); err == nil && n < 250_000; n += 250 {
		err = s.Write(b.Context(), func(tx *store.Tx) (err error) {
			for i := range 250 {
				err = errors.Join(err, addRequest(tx, n+i))
			}
			return err
		})
	}
	began := time.Now()
	for more := true; more && err == nil; {
		more, err = s.IndexAudit(b.Context())
	}
	r.Must(err)
	b.Log("indexing took", time.Since(began))
	middle, err := s.Read(b.Context()).AuditList(store.AuditFilter{Before: 500_000}, 1)
	r.Must(err)
	return middle[0].At.UTC()
}

func peakMiB(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // without it, the figure is 0
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	_, _ = fmt.Sscan(peak, &kib)
	return kib / 1024
}

func BenchmarkAMillionAuditEntries(b *testing.B) {
	dir := *auditState
	if dir == "" {
		dir = b.TempDir()
	}
	d := prepare(b, rig.Config{Gateway: withToken + "\nstate_dir: " + dir, Channel: queue})
	middle := fillAudit(b, d.Rig, dir).Format(time.RFC3339)
	d.Start()
	for _, page := range []struct {
		name, query string
		rows        int
	}{
		{"newest", "", 50}, {"deep", "before=500000", 50}, {"dates", "since=2000-01-01&until=" + middle, 50},
		{"common word", "q=kubectl", 50}, {"rare word", "q=kubectl+restart+shop-1234", 1}, {"no such word", "q=zebra", 0},
		{"common words never together", "q=kubectl+journalctl", 0}, {"word and dates", "q=5000000007&until=" + middle, 50},
		{"request", "request_id=apr-00000007", 1},
	} {
		b.Run("page/"+page.name, func(b *testing.B) {
			for b.Loop() {
				request, err := http.NewRequest(http.MethodGet, fmt.Sprintf("http://127.0.0.1:%d/audit?%s", d.Port, page.query), nil)
				d.Must(err)
				request.Header.Set("Authorization", "Bearer "+token)
				response, err := http.DefaultClient.Do(request)
				d.Must(err)
				body, err := io.ReadAll(response.Body)
				d.Must(errors.Join(err, response.Body.Close()))
				if rows := bytes.Count(body, []byte("<details")); rows != page.rows || response.StatusCode != http.StatusOK {
					b.Fatalf("got %s with %d rows, want %d", response.Status, rows, page.rows)
				}
			}
		})
	}
	for name, args := range map[string][]string{"verify": {"audit", "verify"}, "export csv": {"audit", "export", "--format", "csv"}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				d.Must(d.Command(b.Context(), args...).Run())
			}
			b.ReportMetric(peakMiB(d.Daemon.PID()), "daemon-peak-MiB")
		})
	}
	b.Run("export into verify", func(b *testing.B) {
		for b.Loop() {
			var verdict bytes.Buffer
			export, verify := d.Command(b.Context(), "audit", "export"), d.Command(b.Context(), "audit", "verify", "-")
			pipe, err := verify.StdinPipe()
			export.Stdout, verify.Stdout = pipe, &verdict
			d.Must(errors.Join(err, verify.Start(), export.Run()))
			b.ReportMetric(peakMiB(verify.Process.Pid), "verify-peak-MiB")
			d.Must(errors.Join(pipe.Close(), verify.Wait()))
			wantAll(b, "the verdict", verdict.String(), "from entry 1 to 1000000")
		}
		b.ReportMetric(peakMiB(d.Daemon.PID()), "daemon-peak-MiB")
	})
}
