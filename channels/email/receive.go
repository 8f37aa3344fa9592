package email

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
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

// Run implements [channels.Adapter].
func (a *Adapter) Run(ctx context.Context, r channels.Receiver) error {
	return a.withInbox(ctx, func(in *inbox) error {
		c, err := a.resume(ctx, in, r)
		if err != nil {
			return err
		}
		r.Connected(a.conn.Text("email_address"))
		done := func(arrived time.Time) error {
			c.pass(arrived)
			return a.save(ctx, r, c)
		}
		for {
			uids, err := in.after(c.uid)
			if err != nil {
				return err
			}
			for _, c.uid = range uids {
				if err := a.take(ctx, in, r, c.position, done); err != nil {
					return err
				}
			}
			if err := in.wait(); err != nil {
				return err
			}
		}
	})
}

// take hands a mail over or refuses it, then calls done. A refused mail stays unread.
func (a *Adapter) take(ctx context.Context, in *inbox, r channels.Receiver, at position, done func(arrived time.Time) error) error {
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
		return done(arrived)
	}

	m := e.message(c, at)
	if m.Sent = arrived; c.unread != nil && c.plain+c.html == "" {
		m.Text = "" // the subject alone is not the question
	}
	if err := r.Receive(ctx, m); err != nil {
		return err
	}
	a.arrivals.Put(e.sender.ID, append(recent[max(0, len(recent)+1-mailsPerHour):], arrived), time.Now())
	if err := done(arrived); err != nil {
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
