package web

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"iter"
	"strconv"
	"strings"
	"unicode"

	"gateway/internal/broker"
	"gateway/internal/store"
)

// auditFormat is a way to write an export.
type auditFormat struct {
	contentType string
	write       func(io.Writer, iter.Seq2[store.ExportedEntry, error]) error
}

var auditFormats = map[string]auditFormat{
	"jsonl": {"application/x-ndjson", writeAuditLines},
	"csv":   {"text/csv; charset=utf-8", writeAuditCSV},
}

func writeAuditLines(w io.Writer, entries iter.Seq2[store.ExportedEntry, error]) error {
	lines := json.NewEncoder(w)
	for entry, err := range entries {
		if err == nil {
			err = lines.Encode(&entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func writeAuditCSV(w io.Writer, entries iter.Seq2[store.ExportedEntry, error]) error {
	table := csv.NewWriter(w)
	_ = table.Write([]string{ // table keeps its first error
		"seq", "at", "kind", "channel", "actor", "request_id",
		"requester", "question", "command", "approved_by", "denied_by", "ending", "detail", "hash",
	})
	for e, err := range entries {
		if err != nil {
			return err
		}
		var r broker.Record
		_ = json.Unmarshal(e.Detail, &r) // what is not of a request is in the column detail alone
		cells := []string{
			strconv.FormatInt(e.Seq, 10), e.At.UTC().Format("2006-01-02T15:04:05.000Z"), e.Kind, e.Channel, e.Actor, e.Request,
			r.Requester, e.Question, r.Command, strings.Join(r.ApprovedBy, ", "), r.DeniedBy, r.Ending, string(e.Detail), e.Hash,
		}
		for i, cell := range cells {
			cells[i] = notAFormula(cell)
		}
		if err := table.Write(cells); err != nil {
			return err
		}
	}
	table.Flush()
	return table.Error()
}

// notAFormula puts an apostrophe before each sign with which a spreadsheet would begin a formula.
// One that expects semicolons or tabs ignores our quotes, and so begins a cell after those and on each new line.
func notAFormula(cell string) string {
	var safe strings.Builder
	copied, atStart := 0, true
	for i, r := range cell {
		switch {
		case r == ';' || r == '\t' || r == '\n' || r == '\r':
			atStart = true
		case !atStart, r == '"', unicode.IsSpace(r), !unicode.IsGraphic(r): // which may be dropped before the cell is read
		case strings.ContainsRune("=+-@＝＋－＠", r):
			safe.WriteString(cell[copied:i] + "'")
			copied, atStart = i, false
		default:
			atStart = false
		}
	}
	return safe.String() + cell[copied:]
}
