package pii

import (
	"encoding/json"
	"flag"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

var redacted = map[string]string{
	"My api_key=sk-XYZ — what is 2+2?":           "My api_key=[REDACTED] — what is 2+2?",
	"password: hunter2":                          "password: [REDACTED]",
	"export DB_PASSWORD='two words' && run":      "export DB_PASSWORD='[REDACTED]' && run",
	"password=a&b;c,d next":                      "password=[REDACTED] next",
	`{"accessToken": "a\"b", "n": 1}`:            `{"accessToken": "[REDACTED]", "n": 1}`,
	`"{\"secret\":\"abc\"}"`:                     `"{\"secret\":\"[REDACTED]\"}"`,
	`curl -H "Authorization: Bearer abc.def" -v`: `curl -H "Authorization: Bearer [REDACTED]" -v`,
	"API key: abc\r\nnext":                       "API key: [REDACTED]\r\nnext",
	"token := \"never closed\nnext":              "token := \"[REDACTED]\nnext",
	"use sk-proj-ABCDEF_123456.":                 "use [REDACTED].",
	"SSN 123-45-6789.":                           "SSN [REDACTED-SSN].",
	"4111111111111111":                           "[REDACTED-CC]",
	"4111 1111 1111 1111 123 12/29":              "[REDACTED-CC] 123 12/29",
	"2027 5555-5555-5555-4444":                   "2027 [REDACTED-CC]",
	"amex 3782 822463 10005, 30569309025904":     "amex [REDACTED-CC], [REDACTED-CC]",
	"<Ada.L+x@mail.example.co.uk>.":              "<[REDACTED-EMAIL]>.",
	"write to a@example.com.":                    "write to [REDACTED-EMAIL].",
	"123-45-6789@example.com":                    "[REDACTED-SSN][REDACTED-EMAIL]",
}

func TestSecretsAndIdentifiersAreReplaced(t *testing.T) {
	for text, want := range redacted {
		if got := Redact(text); got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}

func TestLookalikesSurvive(t *testing.T) {
	for _, text := range []string{
		"", "4111111111111112", "0.4111111111111111", "a4111111111111111", "4111111111111111f",
		"1700000000000004", "1700000000.000100", "20270102100553", "411111111111111118", // times and a snowflake
		"550e8400-e29b-41d4-a716-446655440000", "2027-01-02 10:05:53", "555-123-4567", "1-123-45-6789", "123-45-67890",
		"max_tokens=100", "if token == other", "token::Kind", "Password:\nnext", `password=""`, "PWD=/srv", "key: value",
		"disk-usage-report-weekly", "sk-learn", "left-pad@1.3.0", "root@db1", "@ada", "git@example.com:a/b.git", "getty@tty1.service",
	} {
		if got := Redact(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestJSONStaysJSON(t *testing.T) {
	for document, want := range map[string]string{
		`{"command": "login password=\"a b\"\nls"}`:      `{"command": "login password=\"[REDACTED]\"\nls"}`,
		`{"token" : 12, "card":4111111111111111,"n":1}`:  `{"token" : "[REDACTED]", "card":"[REDACTED-CC]","n":1}`,
		`["token", "kept", {"to":"a\u0040example.com"}]`: `["token", "kept", {"to":"[REDACTED-EMAIL]"}]`,
		`{"secret":{"name":"db"},"token":null}`:          `{"secret":{"name":"db"},"token":null}`,
		`{"password": "cut of`:                           `{"password": "[REDACTED]`,
	} {
		if got := RedactJSON(document); got != want {
			t.Errorf("%s gave %s, want %s", document, got, want)
		}
	}
}

func TestWhatIsPlantedInAnyTextIsRemoved(t *testing.T) {
	planted := []string{"4242 4242 4242 4242", "378282246310005", "078-05-1120", "ada@example.org", "sk-abcdefghijklmnop", "token=hunter2"}
	rapid.Check(t, func(t *rapid.T) {
		item := rapid.SampledFrom(planted).Draw(t, "item")
		text := rapid.String().Draw(t, "before") + "\n" + item + "\n" + rapid.String().Draw(t, "after")
		document, _ := json.Marshal(map[string]string{"text": text})
		var got map[string]string
		err := json.Unmarshal([]byte(RedactJSON(string(document))), &got)
		if want := Redact(text); err != nil || strings.Contains(want, item) || got["text"] != want {
			t.Fatalf("as text %q, as JSON %q: %v", want, got, err)
		}
	})
}

func FuzzRedact(f *testing.F) {
	for text := range redacted {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got := Redact(text); got != text && !strings.Contains(got, "[REDACTED") {
			t.Errorf("%q changed to %q, with no mark", text, got)
		}
		if got := RedactJSON(text); json.Valid([]byte(text)) && !json.Valid([]byte(got)) {
			t.Errorf("%s became %s", text, got)
		}
	})
}

func BenchmarkRedact(b *testing.B) {
	for name, unit := range map[string]string{
		"prose":   "The disk on the second host is nearly full, so ada@example.com rotated the logs. ",
		"log":     "2027-01-02T10:05:53Z level=info id=1700000000123456 from=10.0.0.1:443 token=abc\n",
		"groups":  "4111 ",
		"ats":     "a.b@",
		"colons":  "key :",
		"hyphens": "sk-a ",
	} {
		text := strings.Repeat(unit, 1<<20/len(unit))
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				Redact(text)
			}
		})
	}
}
