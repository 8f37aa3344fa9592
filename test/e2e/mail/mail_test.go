// Package mail_test drives the built binary by email, through a real IMAP server.
package mail_test

import (
	"strings"
	"testing"

	"gateway/test/rig"
	"gateway/test/sim/mailsim"
)

func TestMailIsAnsweredCommandsWaitAndMachinesAreIgnored(t *testing.T) {
	provider := mailsim.New(t)
	r := rig.New(t, provider)
	r.Configure(rig.Config{Channel: "owner_user_id: $U0\nallow_shell: true"})
	r.Start()
	fromOwner := mailsim.Verified(provider.User(0))

	provider.Deliver(fromOwner + "Auto-Submitted: auto-replied\nSubject: Automatic reply: Disk\n\nI am away until Monday.\n")
	provider.Deliver("Return-Path: <>\n" + mailsim.Verified("mailer-daemon@example.com") + "Subject: Undeliverable\n\nNo such user.\n")
	provider.Deliver(fromOwner + "Message-ID: <1@example.com>\nSubject: Disk\n\nHow full is it?\n")
	answer := r.Await(0, "echo:", "How full is it?")
	if answer.ReplyTo != "<1@example.com>" || !strings.Contains(answer.Raw, "Auto-Submitted: auto-replied") {
		t.Errorf("the answer is\n%s", answer.Raw)
	}
	r.AwaitLog("a mail is refused", provider.User(0), "Auto-Submitted")
	r.AwaitLog("a mail is refused", "mailer-daemon@example.com")
	if asked, sent := r.Model.Count(), len(provider.Attempts()); asked != 1 || sent != 1 {
		t.Errorf("%d model requests and %d mails, want one of each", asked, sent)
	}

	provider.Deliver(fromOwner + "Message-ID: <2@example.com>\nIn-Reply-To: " + answer.ID + "\nSubject: Re: Disk\n\n" +
		"/run echo ran >> log; echo finished-$((6*7))\n\nRegards,\nAda\n\n> How full is it?\n")
	id := rig.RequestID(r.Await(answer.Seq, "apr-").Text)
	if got := r.File("log"); got != "" {
		t.Fatalf("the command ran unasked, and wrote %q", got)
	}

	r.Daemon.Kill()
	r.Start()
	if out, code := r.CLI("approvals", "approve", id); code != 0 {
		t.Fatal(out)
	}
	result := r.Await(answer.Seq, "finished-42")
	if result.ReplyTo != "<2@example.com>" || strings.Contains(result.Text, "Regards") || r.File("log") != "ran\n" {
		t.Errorf("the log holds %q, and the result is\n%s", r.File("log"), result.Raw)
	}

	provider.Deliver(fromOwner + "Message-ID: <3@example.com>\nSubject: Login\n\n/console\n")
	if refusal := r.Await(result.Seq, "cannot log you in"); strings.Contains(refusal.Raw, "/login") {
		t.Errorf("a link was mailed:\n%s", refusal.Raw)
	}
}
