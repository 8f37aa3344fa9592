package email

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"

	"gateway/channels"
)

const (
	// idleFor is well under the 29 minutes that IMAP allows, so that a dead connection is noticed.
	idleFor = 4 * time.Minute
	// pollEvery is for a server without IDLE.
	pollEvery = 30 * time.Second
)

// inbox is a session with INBOX selected.
type inbox struct {
	client   *imapclient.Client
	validity uint32
	changed  chan struct{}
	watchdog *time.Timer // ends the session; each step sets it anew
}

// withInbox logs in, calls use, and closes the connection.
func (a *Adapter) withInbox(ctx context.Context, use func(*inbox) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	in := &inbox{changed: make(chan struct{}, 1), watchdog: time.AfterFunc(channels.CallTimeout, func() { cancel(errSilent) })}
	defer in.watchdog.Stop()

	s := server{"imap", a.conn.Text("imap_server"), a.conn.Port("imap_port")}
	conn, err := a.connect(ctx, s)
	if err != nil {
		return a.loginFailure(ctx, s, err)
	}
	options := &imapclient.Options{
		TLSConfig:             a.tlsFor(s),
		UnilateralDataHandler: &imapclient.UnilateralDataHandler{Mailbox: in.noteChange},
	}
	if s.security() != startTLS {
		in.client = imapclient.New(conn, options)
	} else if in.client, err = imapclient.NewStartTLS(conn, options); err != nil {
		return a.loginFailure(ctx, s, fmt.Errorf("STARTTLS: %w", err))
	}
	defer in.client.Close()
	if err := in.client.Login(a.conn.Text("email_address"), a.conn.Token.Reveal()).Wait(); err != nil {
		return a.loginFailure(ctx, s, err)
	}
	selected, err := in.client.Select("INBOX", nil).Wait()
	if err == nil {
		in.validity = selected.UIDValidity
		err = use(in)
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		return fmt.Errorf("reading the inbox: %w", err)
	}
	return nil
}

func (in *inbox) noteChange(*imapclient.UnilateralDataMailbox) {
	select {
	case in.changed <- struct{}{}:
	default:
	}
}

// newest returns the highest UID, or zero for an empty inbox.
func (in *inbox) newest() (imap.UID, error) {
	uids, err := in.search(imap.SearchCriteria{UID: []imap.UIDSet{imap.UIDSetNum(0)}}) // zero is *
	return slices.Max(append(uids, 0)), err
}

// after returns the UIDs above last, in order.
func (in *inbox) after(last imap.UID) ([]imap.UID, error) {
	uids, err := in.search(imap.SearchCriteria{UID: []imap.UIDSet{{{Start: last + 1}}}})
	slices.Sort(uids)
	// n:* always holds the newest mail, even if that is below n.
	return slices.DeleteFunc(uids, func(uid imap.UID) bool { return uid <= last }), err
}

// unreadSince returns the UIDs, up to last and in order, of the unread mail that arrived at since or later.
func (in *inbox) unreadSince(since time.Time, last imap.UID) (uids []imap.UID, err error) {
	// A search goes by whole days, in the server's time zone.
	near, err := in.search(imap.SearchCriteria{Since: since.AddDate(0, 0, -2), NotFlag: []imap.Flag{imap.FlagSeen}})
	if err != nil {
		return nil, err
	}
	for _, uid := range slices.Sorted(slices.Values(near)) {
		arrived, err := in.fetch(uid, imap.PartSpecifierHeader, 1, func(io.Reader) {})
		if err != nil {
			return nil, err
		}
		if uid <= last && !arrived.Before(since) {
			uids = append(uids, uid)
		}
	}
	return uids, nil
}

func (in *inbox) search(criteria imap.SearchCriteria) ([]imap.UID, error) {
	in.watchdog.Reset(channels.CallTimeout)
	found, err := in.client.UIDSearch(&criteria, nil).Wait()
	if err != nil {
		return nil, err
	}
	return found.AllUIDs(), nil
}

// fetch streams the start of a mail, or of its header, to read, which is not
// called if the mail is gone. It returns when the server took the mail in.
func (in *inbox) fetch(uid imap.UID, part imap.PartSpecifier, limit int64, read func(io.Reader)) (arrived time.Time, err error) {
	in.watchdog.Reset(channels.TransferTimeout)
	section := &imap.FetchItemBodySection{Specifier: part, Peek: true, Partial: &imap.SectionPartial{Size: limit}}
	command := in.client.Fetch(imap.UIDSetNum(uid), &imap.FetchOptions{InternalDate: true, BodySection: []*imap.FetchItemBodySection{section}})
	for mail := command.Next(); mail != nil; mail = command.Next() {
		for item := mail.Next(); item != nil; item = mail.Next() {
			switch item := item.(type) {
			case imapclient.FetchItemDataInternalDate:
				arrived = item.Time
			case imapclient.FetchItemDataBodySection:
				if item.Literal != nil {
					read(io.LimitReader(item.Literal, limit))
				}
			}
		}
	}
	return arrived, command.Close()
}

func (in *inbox) markSeen(uid imap.UID) error {
	in.watchdog.Reset(channels.CallTimeout)
	return in.client.Store(imap.UIDSetNum(uid), &imap.StoreFlags{Op: imap.StoreFlagsAdd, Silent: true, Flags: []imap.Flag{imap.FlagSeen}}, nil).Close()
}

// wait returns when there may be new mail.
func (in *inbox) wait() error {
	in.watchdog.Reset(idleFor + channels.CallTimeout)
	if !in.client.Caps().Has(imap.CapIdle) {
		in.pause(pollEvery)
		return in.client.Noop().Wait()
	}
	idle, err := in.client.Idle()
	if err != nil {
		return err
	}
	in.pause(idleFor)
	in.watchdog.Reset(channels.CallTimeout)
	if err := idle.Close(); err != nil {
		return err
	}
	return idle.Wait()
}

func (in *inbox) pause(longest time.Duration) {
	select {
	case <-in.changed:
	case <-in.client.Closed():
	case <-time.After(longest):
	}
}
