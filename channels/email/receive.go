package email

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/emersion/go-imap/v2"
	"go.uber.org/zap"

	"gateway/channels"
)

const (
	maxHeader = 256 << 10
	maxMail   = 64 << 20
	// mailsPerHour is how many of one sender's mails are answered. It ends a
	// loop with a program that does not mark its mail as automatic.
	mailsPerHour = 30
)

// position is a mail's place in the inbox. UIDs mean nothing once validity changes.
type position struct {
	validity uint32
	uid      imap.UID
}

func (p position) String() string { return fmt.Sprintf("%d/%d", p.validity, p.uid) }

// Run implements [channels.Adapter].
func (a *Adapter) Run(ctx context.Context, r channels.Receiver) error {
	return a.withInbox(ctx, func(in *inbox) error {
		last, err := a.resume(ctx, in, r)
		if err != nil {
			return err
		}
		r.Connected(a.conn.Text("email_address"))
		for {
			uids, err := in.after(last)
			if err != nil {
				return err
			}
			for _, last = range uids {
				if err := a.take(ctx, in, r, position{in.validity, last}); err != nil {
					return err
				}
			}
			if err := in.wait(); err != nil {
				return err
			}
		}
	})
}

func (a *Adapter) cursorKey() string {
	return strings.ToLower("cursor " + a.conn.Text("imap_server") + " " + a.conn.Text("email_address"))
}

// resume returns the last UID that has been dealt with. Without a cursor that
// is the newest, so that the old mail in a mailbox is never answered.
func (a *Adapter) resume(ctx context.Context, in *inbox, r channels.Receiver) (imap.UID, error) {
	saved, err := r.Recall(ctx, a.cursorKey())
	if err != nil {
		return 0, err
	}
	var cursor position
	if _, err := fmt.Sscanf(saved, "%d/%d", &cursor.validity, &cursor.uid); err == nil && cursor.validity == in.validity {
		return cursor.uid, nil
	}
	if saved != "" {
		a.log.Warn("the server has renumbered the inbox; mail that is in it and still unread will not be answered")
	}
	newest, err := in.newest()
	if err != nil {
		return 0, err
	}
	return newest, r.Remember(ctx, a.cursorKey(), position{in.validity, newest}.String())
}

// take hands a mail over or refuses it, then moves the cursor. A refused mail stays unread.
func (a *Adapter) take(ctx context.Context, in *inbox, r channels.Receiver, at position) error {
	var e envelope
	refusal := errGone
	arrived, err := in.fetch(at.uid, imap.PartSpecifierHeader, maxHeader, func(header io.Reader) { e, refusal = a.vet(header) })
	if err != nil {
		return err
	}
	recent, _ := a.arrivals.Get(e.sender.ID, time.Hour)
	if refusal == nil && len(recent) == mailsPerHour && arrived.Sub(recent[0]) < time.Hour {
		refusal = fmt.Errorf("the sender has had %d mails answered within an hour", mailsPerHour)
		if err := a.tellOfCap(ctx, r, e, at); err != nil {
			return err
		}
	}
	var c content
	if refusal == nil {
		refusal = errGone
		read := func(mail io.Reader) {
			var damage error
			if c, damage = readContent(mail, at); damage != nil {
				c = content{unread: []string{"that mail, as " + channels.Cut(damage.Error(), 300)}}
			}
			refusal = nil
		}
		if _, err := in.fetch(at.uid, imap.PartSpecifierNone, maxMail, read); err != nil {
			return err
		}
	}
	if refusal != nil {
		a.log.Info("a mail is refused", zap.String("sender", e.sender.ID), zap.String("reason", channels.Cut(refusal.Error(), 300)))
		return r.Remember(ctx, a.cursorKey(), at.String())
	}

	m := e.message(c, at)
	if m.Sent = arrived; c.unread != nil && c.plain+c.html == "" {
		m.Text = "" // the subject alone is not the question
	}
	if err := r.Receive(ctx, m); err != nil {
		return err
	}
	a.arrivals.Put(e.sender.ID, append(recent[max(0, len(recent)+1-mailsPerHour):], arrived), time.Now())
	if err := r.Remember(ctx, a.cursorKey(), at.String()); err != nil {
		return err
	}
	return in.markSeen(at.uid)
}

// tellOfCap has a sender told that their mail is dropped. It does so once an hour, so that it cannot keep a loop going.
func (a *Adapter) tellOfCap(ctx context.Context, r channels.Receiver, e envelope, at position) error {
	if told, _ := a.told.Get(e.sender.ID, time.Hour); told {
		return nil
	}
	m := e.message(content{}, at)
	m.Text = "" // it holds the subject
	m.Dropped = fmt.Sprintf("I take %d mails an hour from one sender, so I have dropped this one. "+
		"Send it again in an hour. Until then I may drop your next ones too, with no further notice.", mailsPerHour)
	if err := r.Receive(ctx, m); err != nil {
		return err
	}
	a.told.Put(e.sender.ID, true, time.Now())
	return nil
}

var errGone = errors.New("it is no longer in the inbox")

// Download implements [channels.Downloader].
func (a *Adapter) Download(ctx context.Context, file channels.Attachment) (io.ReadCloser, error) {
	var at position
	var index int
	if _, err := fmt.Sscanf(file.Ref, "%d/%d/%d", &at.validity, &at.uid, &index); err != nil {
		return nil, fmt.Errorf("%q names no attachment", file.Ref)
	}
	var data []byte
	failure := errGone
	err := a.withInbox(ctx, func(in *inbox) (err error) {
		if in.validity == at.validity {
			_, err = in.fetch(at.uid, imap.PartSpecifierNone, maxMail, func(mail io.Reader) { data, failure = readPart(mail, index) })
		}
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case failure != nil:
		return nil, &channels.Error{Err: failure, Final: true}
	}
	return io.NopCloser(bytes.NewReader(data)), nil
}
