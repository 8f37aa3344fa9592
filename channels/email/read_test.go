package email

import (
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"go.uber.org/zap"

	"gateway/channels"
	"gateway/config"
	"gateway/test/channeltest"
	"gateway/test/sim"
	"gateway/test/sim/mailsim"
)

// read takes a mail the way that Run does, without a server.
func read(raw string) (channels.Message, error) {
	raw = strings.ReplaceAll(raw, "\n", "\r\n")
	header, _, _ := strings.Cut(raw, "\r\n\r\n")
	a := New(config.Connection{Own: sim.Own("email_address", mailsim.Bot, "authserv_id", mailsim.Authserv)}, zap.NewNop())
	e, err := a.vet(strings.NewReader(header + "\r\n\r\n"))
	if err != nil {
		return channels.Message{}, err
	}
	c, err := readContent(strings.NewReader(raw), position{1, 1})
	return e.message(c, position{1, 1}), err
}

func alternative(plain, html string) string {
	return "Content-Type: multipart/alternative; boundary=\"000b\"\n\n--000b\nContent-Type: text/plain; charset=\"UTF-8\"\n\n" + plain +
		"\n--000b\nContent-Type: text/html; charset=\"UTF-8\"\n\n" + html + "\n--000b--\n"
}

const gmailQuote = `<br><div class="gmail_quote"><div dir="ltr" class="gmail_attr">On Sat, Jan 2, 2027 at 9:00` + "\u202f" +
	`AM Bob &lt;<a href="mailto:bob@example.org">bob@example.org</a>&gt; wrote:<br></div><blockquote class="gmail_quote">Disk is full<br></blockquote></div>`

// The samples imitate each mail program; none was captured from one.
var samples = map[string]struct{ mail, text, quote string }{
	"Gmail reply": {
		alternative("Which disk?\n\nOn Sat, Jan 2, 2027 at 9:00\u202fAM Bob of the night shift <\nbob@example.org> wrote:\n\n> Disk is full\n>\n", "<div>Which disk?</div>"+gmailQuote),
		"Which disk?", "Disk is full",
	},
	"Gmail reply in German": {
		"\nWelche?\n\nAm Sa., 2. Jan. 2027 um 09:00 Uhr schrieb Bob <bob@example.org>:\n\n> Voll\n", "Welche?", "Voll",
	},
	"Gmail reply in HTML alone": {"Content-Type: text/html\n\n<div>Which</div><div>disk?</div>" + gmailQuote, "Which\ndisk?", "Disk is full"},
	"Gmail breaks a long command": {
		alternative("/run curl -o /srv/a\nexample.com > log\n\nThanks,\nAda",
			`<div dir="ltr">/run curl -o /srv/a <a href="http://example.com">example.com</a>&nbsp;&gt; log<div><br></div><div>Thanks,</div><div>Ada</div></div>`),
		"/run curl -o /srv/a example.com > log", "",
	},
	"Gmail forward": {
		"Subject: Fwd: Alert\n\n---------- Forwarded message ---------\nFrom: Bob <bob@example.org>\n\n/run reboot\n", "Fwd: Alert", "/run reboot",
	},
	"Outlook reply": {
		"Content-Type: text/plain; charset=\"Windows-1252\"\nContent-Transfer-Encoding: quoted-printable\n\nIt=92s the caf=E9 ser=\nver.\n\n" +
			"Get Outlook for iOS<https://example.com>\n________________________________\nFrom: Bob <bob@example.org>\nSent: Saturday, January 2, 2027 9:00 AM\nTo: Ada\n\nWhich?\n",
		"It’s the café server.", "Which?",
	},
	"Outlook reply in HTML alone": {
		"Content-Type: text/html\n\n<html><head><style><!-- p.MsoNormal {margin:0} --></style></head><body><p class=MsoNormal>See\n<a href=\"https://example.com/1\">this</a><o:p></o:p></p>" +
			"<p class=MsoNormal><o:p>&nbsp;</o:p></p><div><p><b>From:</b> Bob<br><b>Sent:</b> Saturday<br><b>To:</b> Ada</p></div><p>Which?</p></body></html>",
		"See this (https://example.com/1)", "Which?",
	},
	"Apple Mail reply": {
		"Content-Type: text/plain; charset=us-ascii\n\nYes please\n\nSent from my iPhone\n\n> On 2 Jan 2027, at 09:00, Bob <bob@example.org> wrote:\n> \n> Restart it?\n",
		"Yes please", "Restart it?",
	},
	"Apple Mail forward": {"\nTrue?\n\n> Begin forwarded message:\n> \n> From: Bob\n> \n> All down\n", "True?", "All down"},
	"flowed text": {
		"Content-Type: text/plain; format=flowed; delsp=yes\n\n/run ls  \n/srv\n-- \nAda\n", "/run ls /srv", "",
	},
	"answers between quotes": {"\n> Which host?\ndb1\n\n> When?\nNow\n", "db1\nNow", "Which host?\nWhen?"},
	"a fenced script":        {"\n/run ```\necho a\n\n> b\n--\n```\n\nRegards", "/run ```\necho a\n\n> b\n--\n```", ""},
	"a redirection":          {"Subject: x\n\n/run echo a \\\n> b\n", "/run echo a \\\n> b", ""},
	"a path is no command":   {"\n/srv/a is full.\n\nWhy?", "/srv/a is full.\n\nWhy?", ""},
	"a subject in Japanese": {
		"Subject: =?ISO-2022-JP?B?GyRCRnxLXBsoQg==?=\nContent-Type: text/plain; charset=Shift_JIS\nContent-Transfer-Encoding: base64\n\nk/qWew0KPw==\n", "日本\n?", "",
	},
	"an unknown charset": {"Subject: Disk\nContent-Type: text/plain; charset=x-none\n\nfull \xff", "Subject: Disk\n\nfull \uFFFD", ""},
}

func TestTextIsToldFromQuotesAndSignatures(t *testing.T) {
	for name, s := range samples {
		m, err := read(mailsim.Verified(ada) + s.mail)
		if err != nil || m.Text != s.text || !strings.HasSuffix(channeltest.Quoted(m), s.quote) || s.quote == "" && channeltest.Quoted(m) != "" {
			t.Errorf("%s: text %q, quote %q: %v", name, m.Text, channeltest.Quoted(m), err)
		}
	}
}

func TestAnInlineImageIsAnAttachmentAndTheTextGoesOn(t *testing.T) {
	raw := mailsim.Verified(ada) + "Content-Type: multipart/mixed; boundary=Apple-Mail\n\n--Apple-Mail\n\nBefore\n--Apple-Mail\n" +
		"Content-Type: image/png\nContent-Disposition: inline; filename*=utf-8''caf%C3%A9.png\nContent-Transfer-Encoding: base64\n\nUE5H\n--Apple-Mail\n\nAfter\n--Apple-Mail--\n"
	m, err := read(raw)
	want := channels.Attachment{Name: "café.png", MIME: "image/png", Size: 3, Ref: "1/1/3"}
	if err != nil || m.Text != "Before\nAfter" || len(m.Attachments) != 1 || m.Attachments[0] != want {
		t.Fatalf("got %+v: %v", m, err)
	}
	if data, err := readPart(strings.NewReader(raw), 3); string(data) != "PNG" {
		t.Errorf("got %q: %v", data, err)
	}
}

func TestOnlyOurServersVerdictOnTheSendersDomainIsBelieved(t *testing.T) {
	const ours, pass, from = "Authentication-Results: mx.example.net; ", "dmarc=pass header.from=example.com\n", "From: " + ada
	for header, reason := range map[string]string{
		ours + pass + "From: \"L, Ada\" <ADA@example.com>":                                                         "",
		"Authentication-Results: MX.example.net 1 (a (b));\n\tDMARC=Pass(p=none)header.from=example.com;\n" + from: "",
		from:                        "no Authentication-Results",
		"ARC-" + ours + pass + from: "no Authentication-Results",
		"Authentication-Results: mx.example.net.example.org; " + pass + ours + pass + from:      "authserv_id is",
		ours + "spf=pass\n" + ours + pass + from:                                                "no DMARC verdict",
		ours + "spf=pass (x; dmarc=pass header.from=example.com )\n" + from:                     "no DMARC verdict",
		ours + `spf=pass smtp.mailfrom="; dmarc=pass header.from=example.com "` + "\n" + from:   "no DMARC verdict",
		ours + `spf=pass (of "a); dmarc=pass header.from=example.com (b")` + "\n" + from:        "malformed",
		ours + "dmarc=fail; " + pass + from:                                                     "more than one",
		ours + "dmarc=bestguesspass header.from=example.com\n" + from:                           "verdict is",
		ours + "dmarc=pass header.from=example.org; dkim=pass header.from=example.com\n" + from: "not for example.com",
		ours + pass + "From: ada@mail.example.com":                                              "not for mail.example.com",
		ours + pass + from + ", bob@example.com":                                                "one plain address",
		ours + pass + from + "\nFrom: bob@example.com":                                          "one plain address",
		ours + pass + "From: \u212aim@example.com":                                              "one plain address",
		ours + pass + `From: "ada@example.com"@example.com`:                                     "one plain address",
	} {
		m, err := read(header + "\n\nhello")
		if reason == "" && (err != nil || m.Sender.ID != ada) || reason != "" && (err == nil || !strings.Contains(err.Error(), reason)) {
			t.Errorf("%q gave %+v and %v, want %q", header, m.Sender, err, reason)
		}
	}
}

func TestASignedMailToSomeoneElseCannotBeReplayed(t *testing.T) {
	const toEve, copied = "To: eve@example.org\n", "Cc: bot@example.net\n"
	for header, taken := range map[string]bool{
		"To: Bob <bob@example.org>,\n =?UTF-8?Q?B=C3=B6t?= <Bot+ops@Example.net>\n": true,
		toEve + copied + "DKIM-Signature: v=1; bh=x; h=To:\n\tCc:From\n":            true,
		toEve + copied:                   true, // unsigned, so it has come from the sender's own server
		toEve:                            false,
		"To: undisclosed-recipients:;\n": false,
		"To: \"bot@example.net\" <eve@example.org>\n":                                false,
		"To: bot@example.net\n" + toEve:                                              false,
		toEve + copied + "DKIM-Signature: h=to:cc:from\nDKIM-Signature: h=to:from\n": false,
		toEve + copied + "Cc: bob@example.org\nDKIM-Signature: h=to:cc:from\n":       false,
	} {
		_, err := read(mailsim.Verified(ada) + header + "\nhello")
		if taken != (err == nil) || err != nil && !strings.Contains(err.Error(), "written to someone else") {
			t.Errorf("%q gave %v", header, err)
		}
	}
}

func TestAnUnsignedToCountsOnlyInMailThatCameStraight(t *testing.T) {
	const toBot, signed, unsigned = "To: bot@example.net\n", "DKIM-Signature: h=from:to\n", "DKIM-Signature: h=from:subject\n"
	for _, tt := range []struct {
		spf, header string
		taken       bool
	}{
		{"pass smtp.mailfrom=ada@example.com", toBot + unsigned, true},
		{"pass smtp.mailfrom=example.com", toBot + unsigned, true},
		{"pass smtp.mailfrom=eve@example.org", toBot + signed, true},
		{"pass smtp.mailfrom=eve@example.org", toBot + unsigned, false},
		{"pass smtp.mailfrom=eve@example.org", toBot + signed + unsigned, false},
		{"pass smtp.mailfrom=eve@example.org", signed, false}, // Eve had it by Bcc
		{"fail smtp.mailfrom=ada@example.com", toBot + unsigned, false},
	} {
		_, err := read("Authentication-Results: mx.example.net; spf=" + tt.spf + "; dmarc=pass header.from=example.com\nFrom: " + ada + "\n" + tt.header + "\nhello")
		if tt.taken != (err == nil) || err != nil && !strings.Contains(err.Error(), "not signed") {
			t.Errorf("%+v gave %v", tt, err)
		}
	}
}

func TestMailFromProgramsIsRefused(t *testing.T) {
	headers := []string{mailsim.Verified("MAILER-DAEMON@example.com"), mailsim.Verified("Bot@example.net")}
	for _, mark := range []string{
		"Auto-Submitted: auto-replied (vacation)", "Return-Path: <>", "List-Id: <ops.example.com>", "Precedence: Bulk", "X-Autoreply: yes",
		"X-Auto-Response-Suppress: All", "Content-Type: multipart/report; report-type=delivery-status; boundary=b",
	} {
		headers = append(headers, mailsim.Verified(ada)+mark+"\n")
	}
	for _, header := range headers {
		if _, err := read(header + "\nhello"); err == nil || !strings.Contains(err.Error(), "automatic") && !strings.Contains(err.Error(), "own address") {
			t.Errorf("%q gave %v", header, err)
		}
	}
	if _, err := read(mailsim.Verified(ada) + "Auto-Submitted: No\n\nhello"); err != nil {
		t.Error(err)
	}
}

func FuzzHeader(f *testing.F) {
	f.Add(mailsim.Verified(ada) + "Subject: =?utf-8?q?a=0Ab?=\nMessage-ID: <a@b>\nReferences: <c@d> <gateway-ab-cd@e>\n")
	f.Fuzz(func(t *testing.T, header string) {
		m, err := read(header + "\n\nhello")
		if err != nil {
			return
		}
		if !isPlainAddress(m.Chat) || !strings.Contains(strings.ToLower(header), "dmarc") {
			t.Fatalf("%q is believed", m.Chat)
		}
		reply, err := New(config.Connection{Own: sim.Own("email_address", mailsim.Bot)}, zap.NewNop()).compose(channels.Outgoing{To: m.Address, ReplyTo: m.ID, Text: &channels.Part{Markup: "x"}})
		if err == nil {
			_, err = reply.WriteTo(io.Discard)
		}
		if err != nil || strings.Count(m.ID, "\n") != 1 || strings.Contains(m.ID, "\r") {
			t.Errorf("%q cannot be answered: %v", m.ID, err)
		}
	})
}

func FuzzBody(f *testing.F) {
	for _, s := range samples {
		f.Add(s.mail)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if m, _ := read(mailsim.Verified(ada) + text); !utf8.ValidString(m.Text + channeltest.Quoted(m)) {
			t.Errorf("got %q and %q", m.Text, channeltest.Quoted(m))
		}
		for line := range strings.SplitSeq(splitQuote(text).text, "\n") {
			if !strings.Contains(strings.ReplaceAll(text, "\u00a0", " "), line) {
				t.Errorf("the sender never wrote %q", line)
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	for name, text := range map[string]string{
		"reply":      samples["Gmail reply"].mail,
		"quotes":     "\n" + strings.Repeat("a 1:2:\n\n> b\n", 50_000),
		"blockquote": "Content-Type: text/html\n\n" + strings.Repeat("<blockquote>a", 50_000),
	} {
		raw := mailsim.Verified(ada) + text
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(raw)))
			for b.Loop() {
				_, _ = read(raw)
			}
		})
	}
}
