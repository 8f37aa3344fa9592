package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// memory is a size in KiB.
type memory int

func (m memory) String() string { return fmt.Sprintf("%.1f MiB", float64(m)/1024) }

// family returns a process and all its descendants.
func family(pid int) []int {
	pids := []int{pid}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list) // the thread may have ended
		for child := range strings.FieldsSeq(string(text)) {
			pids = append(pids, family(must(strconv.Atoi(child)))...)
		}
	}
	return pids
}

// procNumber returns the number after a label in one of a process's files, or zero if it has ended.
func procNumber(pid int, file, label string) (n int) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	_, rest, _ := strings.Cut(string(text), "\n"+label)
	_, _ = fmt.Sscan(rest, &n)
	return n
}

// pss is the proportional set size of a process and its descendants.
func pss(pid int) (total memory) {
	for _, p := range family(pid) {
		total += memory(procNumber(p, "smaps_rollup", "Pss:"))
	}
	return total
}

// peakDuring samples pss while fn runs.
func peakDuring(pid int, fn func()) memory {
	done, result := make(chan struct{}), make(chan memory, 1)
	go func() {
		for peak := memory(0); ; {
			peak = max(peak, pss(pid))
			select {
			case <-done:
				result <- peak
				return
			case <-time.After(50 * time.Millisecond):
			}
		}
	}()
	fn()
	close(done)
	return <-result
}

// cpu is the processor time of a process and its descendants, the ended ones too.
func cpu(pid int) (total time.Duration) {
	const tick = 10 * time.Millisecond
	for _, p := range family(pid) {
		text, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p))
		if err != nil {
			continue
		}
		afterName := strings.Fields(string(text[strings.LastIndexByte(string(text), ')')+1:]))
		for _, field := range afterName[11:15] { // utime, stime, cutime, cstime
			total += time.Duration(must(strconv.Atoi(field))) * tick
		}
	}
	return total
}

// ownMemory is the part of a process's pss that no file holds.
func ownMemory(pid int) memory { return memory(procNumber(pid, "smaps_rollup", "Pss_Anon:")) }
