package telegramsim

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestJSONCallsMeetTelegramsLimits(t *testing.T) {
	s := New()
	defer s.Close()
	for _, tt := range []struct{ method, body, want string }{
		{"sendMessage", `{"chat_id":5,"text":"<b>a</b> &lt;","parse_mode":"HTML"}`, `"text":"a \u003c"`},
		{"sendMessage", `{"chat_id":5,"text":"<b>a","parse_mode":"HTML"}`, "can't parse entities"},
		{"sendMessage", `{"chat_id":5,"text":"a < b","parse_mode":"HTML"}`, "can't parse entities"},
		{"sendMessage", `{"chat_id":5,"text":"` + strings.Repeat("🙂", 2049) + `"}`, "message is too long"},
		{"sendMessage", `{"chat_id":5,"text":" \n"}`, "message text is empty"},
		{"sendMessage", `{"chat_id":"@name","text":"a"}`, "chat not found"},
		{"sendMessage", `{"chat_id":5,"text":"a","reply_markup":{"inline_keyboard":[[{"text":"b","callback_data":"` +
			strings.Repeat("x", 65) + `"}]]}}`, "BUTTON_DATA_INVALID"},
		{"setMyCommands", `{"commands":[{"command":"a-b","description":"c"}]}`, "BOT_COMMAND_INVALID"},
		{"getMyCommands", `{}`, `"result":[]`},
		{"deleteWebhook", ``, `"result":true`},
	} {
		resp, err := http.Post(s.URL()+"/bot"+Token+"/"+tt.method, "application/json", strings.NewReader(tt.body))
		if err != nil {
			t.Fatal(err)
		}
		answer, err := io.ReadAll(resp.Body)
		resp.Body.Close()
		if err != nil || !strings.Contains(string(answer), tt.want) {
			t.Errorf("%s %.80s: got %s, %v", tt.method, tt.body, answer, err)
		}
	}
}
