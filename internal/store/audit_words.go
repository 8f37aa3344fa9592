package store

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"
	"unicode"
)

// wordsLock is held by any transaction that changes the search index.
const wordsLock = "audit words"

// AuditUnindexed returns how many of the newest entries a search cannot find yet.
func (r Reader) AuditUnindexed() (int64, error) {
	indexed, err := r.auditIndexed()
	ends, endsErr := r.AuditEnds()
	return ends.HeadSeq - indexed, errors.Join(err, endsErr)
}

// auditIndexed returns the last entry that the search index has dealt with.
func (r Reader) auditIndexed() (int64, error) {
	return value[int64](r, `SELECT coalesce((SELECT rowid FROM audit_words ORDER BY rowid DESC LIMIT 1), pruned_seq) FROM audit_ends`)
}

// IndexAudit adds the next page of entries to the search index, and reports whether there was one.
// No turn waits for this: it is done later, and for many entries at once.
func (s *Store) IndexAudit(ctx context.Context) (bool, error) {
	read := s.Read(ctx)
	indexed, err := read.auditIndexed()
	if err != nil {
		return false, err
	}
	page, err := read.auditPage(indexed+1, math.MaxInt64)
	if len(page) == 0 {
		return false, err
	}
	// A request is found by its last entry, which repeats what the earlier ones say.
	texts, seen := make([]string, len(page)), map[string]bool{}
	for i, e := range slices.Backward(page) {
		if !seen[e.rowKey()] {
			texts[i], seen[e.rowKey()] = e.words(), e.rowKey() != ""
		}
	}
	return true, s.Write(ctx, func(tx *Tx) error {
		if err := tx.serialise(wordsLock); err != nil {
			return err
		}
		done, err := tx.auditIndexed() // others may have indexed or pruned meanwhile
		for i, e := range page {
			if err == nil && e.Seq > done && texts[i] != "" {
				err = tx.exec(`INSERT INTO audit_words (rowid, words) VALUES ($1, $2)`, e.Seq, texts[i])
			}
		}
		return err
	})
}

// words returns what an entry is found by, which is never empty. The question is left out, since the index outlasts it.
func (e *AuditEntry) words() string {
	var detail any
	_ = json.Unmarshal(e.Detail, &detail) // a damaged entry is still found by its other fields
	if fields, ok := detail.(map[string]any); ok {
		delete(fields, "question_sha256")
		if fields["approved_by"] != nil {
			fields["approved"] = "approved"
		}
	}
	return searchWords(strings.Join(appendTexts([]string{"entry", e.Kind, e.Channel, e.Actor, e.Request}, detail), " "))
}

// appendTexts adds the strings of decoded JSON to a list.
func appendTexts(texts []string, value any) []string {
	switch value := value.(type) {
	case string:
		texts = append(texts, value)
	case []any:
		for _, item := range value {
			texts = appendTexts(texts, item)
		}
	case map[string]any:
		for _, item := range value {
			texts = appendTexts(texts, item)
		}
	}
	return texts
}

// searchWords returns the distinct words of a text, in lower case and with a space between them.
// Both databases then split it alike, and neither can take any of it for an operator.
func searchWords(text string) string {
	const longest = 100 // bytes; PostgreSQL cannot index a very long word
	var spaced strings.Builder
	for _, r := range strings.ToLower(text) {
		switch {
		case r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai):
			spaced.WriteString(" " + string(r) + " ") // these are written without spaces
		case unicode.IsLetter(r), unicode.IsNumber(r), unicode.IsMark(r):
			spaced.WriteRune(r)
		default:
			spaced.WriteByte(' ')
		}
	}
	words := strings.Fields(spaced.String())
	for i, word := range words {
		if len(word) > longest {
			words[i] = strings.ToValidUTF8(word[:longest], "")
		}
	}
	slices.Sort(words)
	return strings.Join(slices.Compact(words), " ")
}
