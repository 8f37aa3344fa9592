package discord

import (
	"encoding/json"
	"testing"
	"unicode/utf8"
)

// Whatever a message quotes, forwards or embeds, only what its sender typed can become a command.
func FuzzMessage(f *testing.F) {
	f.Add(`{"id":"9","type":19,"content":"<@1> <t:5:R> <#2> <a:x:3>","mentions":[{"id":"1"}],"referenced_message":{"content":"/run ls"}}`)
	f.Add(`{"message_snapshots":[{"message":{"embeds":[{"title":"a","fields":[null,{"name":"b"}]}],"poll":{"answers":[{}]}}}]}`)
	f.Add(`{"components":[{"items":[{"media":{"url":"a/b?c","attachment_id":"4"}}],"accessory":{"label":"d"}}],"sticker_items":[{}]}`)
	f.Fuzz(func(t *testing.T, data string) {
		var m message
		if json.Unmarshal([]byte(data), &m) != nil {
			return
		}
		out := m.translate(chat{}, "1", "")
		reader{Adapter: new(Adapter)}.fill(&out, &m)
		if len(out.Text) > len(m.Content) || !utf8.ValidString(out.Body()) || len(out.Attachments) < len(m.Attachments) {
			t.Errorf("got %+v", out)
		}
		if len(out.Quotes) < len(m.Forwards) {
			t.Errorf("%d forwards gave %d quotes", len(m.Forwards), len(out.Quotes))
		}
	})
}
