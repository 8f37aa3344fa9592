// Package seen writes as plain text what a reader sees in a message, so that a
// link, a table or a place reads the same to the model on every platform.
package seen

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Link gives a link's address after its label, unless the label shows it already.
func Link(label, address string) string {
	_, bare, _ := strings.Cut(address, ":")
	bare = strings.TrimPrefix(bare, "//")
	switch {
	case label == "":
		return address
	case address == "", label == address, label == bare, label+"/" == bare:
		return label
	}
	return label + " (" + address + ")"
}

var cellEscaper = strings.NewReplacer("|", `\|`, "\n", " ")

// Table writes a line for each row, with " | " between its cells.
func Table[Cell any](rows [][]Cell, text func(Cell) string) string {
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = strings.Join(Each(row, func(c Cell) string { return cellEscaper.Replace(strings.TrimSpace(text(c))) }), " | ")
	}
	return strings.Join(lines, "\n")
}

// Item writes one entry of a list, with its later lines indented.
func Item(label, text string) string { return label + " " + strings.ReplaceAll(text, "\n", "\n  ") }

// Task writes one entry of a checklist.
func Task(done bool, text string) string {
	if done {
		return Item("[x]", text)
	}
	return Item("[ ]", text)
}

// Quoted marks each line of a block quotation.
func Quoted(text string) string { return "> " + strings.ReplaceAll(text, "\n", "\n> ") }

// Code puts text in a code block.
func Code(text string) string { return "```\n" + text + "\n```" }

// Note describes something that is not text, as in "[Contact: Ada, +15550100]".
func Note(kind string, details ...string) string {
	return "[" + Join(": ", kind, Join(", ", details...)) + "]"
}

// Place describes a point on the map.
func Place(latitude, longitude float64, names ...string) string {
	return Note("Location", Join(", ", names...), fmt.Sprintf("latitude %.6f, longitude %.6f", latitude, longitude))
}

// Poll gives a question and the answers to choose from.
func Poll(question string, answers []string) string {
	return Lines(Note("Poll", question), Lines(Each(answers, func(answer string) string { return Item("-", answer) })...))
}

// Time writes a moment that each reader's app would show in their own zone.
func Time(unix int64) string { return time.Unix(unix, 0).UTC().Format("2006-01-02 15:04:05 UTC") }

// Lines puts each part that is not empty on a line of its own.
func Lines(parts ...string) string { return Join("\n", parts...) }

// Join is [strings.Join] for the parts that are not empty.
func Join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), separator)
}

// Each returns the text of every item.
func Each[T any](items []T, text func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return texts
}
