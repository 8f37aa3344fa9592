package telegramsim

import (
	"gateway/channels"
	"gateway/test/sim"
)

type object = map[string]any

// compose gives out all that m shows beside its text.
func (s *Server) compose(out *message, m sim.Message) {
	styled := func(text string, e entity) {
		e.Offset, e.Length = channels.Units(out.Text)+1, channels.Units(text)
		out.Text, out.Entities = out.Text+" "+text, append(out.Entities, e)
	}
	if m.Link != nil {
		styled(m.Link.Label, entity{Type: "text_link", URL: m.Link.URL})
	}
	if m.Names != "" {
		styled("Name of "+m.Names, entity{Type: "text_mention", User: person(m.Names)})
	}
	if m.Table != nil { // the whole message is then a rich one, with no text
		cells := make([][]object, len(m.Table))
		for i, row := range m.Table {
			for _, text := range row {
				cells[i] = append(cells[i], object{"text": text, "align": "left", "valign": "top"})
			}
		}
		out.Rich = object{"blocks": []object{{"type": "paragraph", "text": out.Text}, {"type": "table", "cells": cells}}}
		out.Text, out.Entities = "", nil
	}
	if at := m.Place; at != nil {
		out.Location = object{"latitude": at.Latitude, "longitude": at.Longitude}
	}
	if m.Unreadable {
		out.Story = object{"chat": out.Chat, "id": 1}
	}
	if m.Forward {
		out.Text, out.Origin = m.Quote, object{"type": "hidden_user", "date": out.Date - 3600, "sender_user_name": sim.Author}
		s.attach(out, m.QuoteFile)
	}
	out.Album = m.Album
	s.attach(out, m.File)
}

func (s *Server) attach(out *message, f *sim.File) {
	if f != nil {
		out.Document = &document{ID: "file" + decimal(out.ID), Name: f.Name, MIME: f.MIME, Size: len(f.Data)}
		out.Caption, out.CaptionEntities, out.Text, out.Entities = out.Text, out.Entities, "", nil
		s.Update(func() { s.files[out.Document.ID] = f.Data })
	}
}
