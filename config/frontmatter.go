package config

import "bytes"

// CutFrontMatter splits Markdown into the YAML between two lines of --- at its start, if any, and the rest.
// It leaves the opening line with the keys, so that their line numbers are the file's.
func CutFrontMatter(text []byte) (keys, body []byte, closed bool) {
	opened, end := false, 0
	for line := range bytes.Lines(text) {
		switch mark := string(bytes.TrimRight(line, " \t\n")); {
		case mark == "---" && opened:
			return text[:end], text[end+len(line):], true
		case mark == "---":
			opened = true
		case mark != "" && !opened:
			return nil, text, true
		}
		end += len(line)
	}
	return nil, nil, !opened
}
