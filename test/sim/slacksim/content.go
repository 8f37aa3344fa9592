package slacksim

import (
	"net/url"

	"gateway/test/sim"
)

// compose gives e all that m shows.
func (s *Server) compose(e *event, m sim.Message) {
	if m.Link != nil {
		e.Text += " <" + escape(m.Link.URL) + "|" + escape(m.Link.Label) + ">"
	}
	if m.Names != "" {
		e.Text += " <@" + m.Names + ">"
	}
	if m.Table != nil {
		e.Attachments = append(e.Attachments, attachment{Blocks: []answer{table(m.Table)}, Fallback: "[no preview available]"})
	}
	if m.Quote != "" {
		e.Attachments = append(e.Attachments, attachment{
			IsMessage: true, IsShare: m.Forward, Author: sim.Author, Text: typed(m.Quote), Files: s.share(m.QuoteFile, m.From),
		})
	}
	if m.File != nil {
		e.Subtype, e.Files = "file_share", s.share(m.File, m.From)
	}
	if m.Unreadable {
		e.Subtype, e.Files = "file_share", []file{{ID: "F00000000", Mode: "hidden_by_limit"}}
	}
}

// table has both kinds of cell: rich text in its first row, and raw text below.
func table(rows [][]string) answer {
	cells := make([][]answer, len(rows))
	for i, row := range rows {
		for _, text := range row {
			cell := answer{"type": "raw_text", "text": text}
			if i == 0 {
				bold := answer{"type": "text", "text": text, "style": answer{"bold": true}}
				cell = answer{"type": "rich_text", "elements": []answer{{"type": "rich_text_section", "elements": []answer{bold}}}}
			}
			cells[i] = append(cells[i], cell)
		}
	}
	return answer{"type": "table", "rows": cells}
}

// share keeps a file, and returns it as an event shows it: by id alone if its sender is of another organisation.
func (s *Server) share(f *sim.File, sender string) []file {
	if f == nil {
		return nil
	}
	var team string
	s.Update(func() { team = s.accounts[sender].Team })
	id := s.keep(f)
	if team != "" && team != Team {
		return []file{{ID: id, Access: "check_file_info"}}
	}
	return []file{s.describe(id, f)}
}

func (s *Server) describe(id string, f *sim.File) file {
	return file{ID: id, Name: f.Name, MIME: f.MIME, Size: len(f.Data), URL: s.url + "/files/" + id}
}

func (s *Server) fileInfo(form url.Values) (answer, error) {
	var f *sim.File
	if s.Update(func() { f = s.files[form.Get("file")] }); f == nil {
		return nil, refusal("file_not_found")
	}
	return answer{"file": s.describe(form.Get("file"), f)}, nil
}
