package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Severity says whether a finding stops a config from loading.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Finding is one thing wrong with a source. Its message never holds a secret.
type Finding struct {
	Pos      Pos
	Severity Severity
	Message  string
}

func (f Finding) String() string {
	text := f.Message
	if f.Severity == Warning {
		text = "warning: " + text
	}
	if f.Pos.File == "" {
		return text
	}
	return f.Pos.String() + ": " + text
}

// Findings is all that is wrong with a set of sources.
type Findings []Finding

// Errorf adds an error.
func (fs *Findings) Errorf(pos Pos, format string, args ...any) {
	*fs = append(*fs, Finding{pos, Error, fmt.Sprintf(format, args...)})
}

// Warnf adds a warning.
func (fs *Findings) Warnf(pos Pos, format string, args ...any) {
	*fs = append(*fs, Finding{pos, Warning, fmt.Sprintf(format, args...)})
}

// Err returns the errors, one a line, or nil if there are only warnings.
func (fs Findings) Err() error {
	var errs []error
	for _, f := range fs.capped() {
		if f.Severity == Error {
			errs = append(errs, errors.New(f.String()))
		}
	}
	return errors.Join(errs...)
}

// Warnings returns the findings that are not errors.
func (fs Findings) Warnings() Findings {
	return slices.DeleteFunc(slices.Clone(fs), func(f Finding) bool { return f.Severity != Warning })
}

// Sorted returns the findings in file order, without repeats, and no more than a person would read.
func (fs Findings) Sorted() Findings {
	sorted := slices.SortedFunc(slices.Values(fs), func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Pos.File, b.Pos.File), a.Pos.Line-b.Pos.Line, a.Pos.Col-b.Pos.Col,
			cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.Message, b.Message))
	})
	return Findings(slices.Compact(sorted)).capped()
}

// maxFindings is how many of each severity are shown.
const maxFindings = 100

func (fs Findings) capped() (kept Findings) {
	counts := map[Severity]int{}
	for _, f := range fs {
		counts[f.Severity]++
		if counts[f.Severity] == maxFindings+1 {
			f.Message = fmt.Sprintf("more %ss follow; mend the first %d to see them", f.Severity, maxFindings)
		}
		if counts[f.Severity] <= maxFindings+1 {
			kept = append(kept, f)
		}
	}
	return kept
}

// maxShown bounds a word that a finding quotes or compares, and the names it lists.
const maxShown = 64

// Suggest says what to write in place of word: the closest of known, else all of them.
func Suggest(word string, known []string) string {
	known = known[:min(len(known), 4*maxShown)]
	if near := closest(word, known); near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	if len(known) > 16 {
		return "use one of: " + clipped(known[:16]) + ", …"
	}
	return "use one of: " + clipped(known)
}

func closest(word string, known []string) string {
	if len(word) > maxShown {
		return ""
	}
	word = strings.ToLower(word)
	best, limit := "", 2+len(word)/4
	for _, name := range known {
		if max(len(name)-len(word), len(word)-len(name)) >= limit {
			continue
		}
		if d := levenshtein.ComputeDistance(word, strings.ToLower(name)); d < limit && d < len(name) {
			best, limit = name, d
		}
	}
	return best
}

func clipped(names []string) string {
	shown := make([]string, len(names))
	for i, name := range names {
		shown[i] = clip(name)
	}
	return strings.Join(shown, ", ")
}

// clip leaves out a long text whole, since half a secret could not be masked.
func clip(text string) string {
	if len(text) > maxShown {
		return "…"
	}
	return text
}
