package local

import (
	"flag"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"gateway/shell"
)

// BenchmarkNetwork runs each job confined under `network: ask` and unconfined, by turns, and reports the medians.
func BenchmarkNetwork(b *testing.B) {
	if !inLab() {
		_, jobs, _ := strings.Cut(flag.Lookup("test.bench").Value.String(), "/")
		cmd := newNamespace(b, labFiles(b), "", 0, "-test.run=^$", "-test.benchtime=11x", "-test.bench=^BenchmarkNetwork$/"+jobs)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		if err := cmd.Run(); err != nil {
			b.Fatal(err)
		}
		b.SkipNow() // the figures are the inner run's
	}
	// Each of these prints its own time, in seconds.
	connections := func(host string) string {
		return python(prelude + `
times = []
for _ in range(200):
    start = time.perf_counter()
    create_connection(("` + host + `", 7001)).close()
    times.append(time.perf_counter() - start)
print(sorted(times)[100])`)
	}
	timed := func(script string) string { return "TIMEFORMAT=%R; time { " + script + "; } >/dev/null" }
	w := startWorld(b)
	for _, job := range [][2]string{
		{"no network", "true"},
		{"connection", connections(publicAddr)},
		{"connection with look-up", connections("listed.test")},
		{"download of 256 MiB", timed("busybox nc listed.test 7002 </dev/null")},
		{"clone, build and test", timed("rm -rf out && git clone -q http://listed.test/files$PWD/src/.git out && make -sC out")},
	} {
		b.Run(job[0], func(b *testing.B) {
			l := newLab(b, w, publicAddr, "listed.test")
			if strings.Contains(job[1], "git clone") {
				l.makeProject()
			}
			took := map[shell.Mode][]float64{}
			for b.Loop() {
				for _, mode := range []shell.Mode{shell.Unconfined, shell.Confined} {
					start := time.Now()
					seconds, err := strconv.ParseFloat(l.works(mode, job[1]), 64)
					if err != nil {
						seconds = time.Since(start).Seconds()
					}
					took[mode] = append(took[mode], seconds)
				}
			}
			b.ReportMetric(0, "ns/op")
			for mode, times := range took {
				slices.Sort(times)
				b.ReportMetric(1000*times[len(times)/2], string(mode)+"-ms")
			}
		})
	}
}

// makeProject makes a repository of 20 small programs in C, which make builds and runs.
func (l *lab) makeProject() {
	_, err := exec.LookPath("cc")
	need(l.TB, err)
	l.write("work/src/Makefile", "all: $(basename $(wildcard *.c))\n\tfor t in $^; do ./$$t; done\n")
	for i := range 20 {
		l.write("work/src/t"+strconv.Itoa(i)+".c", "#include <stdio.h>\nint main(void) { return puts(\"ok\") < 0; }\n")
	}
	l.works(shell.Confined, `cd src && git init -q && git add . &&
		git -c user.name=T -c user.email=t@example.com commit -qm all && git gc -q`)
}
