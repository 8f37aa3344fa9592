package email

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/emersion/go-imap/v2"
	"go.uber.org/zap"

	"gateway/channels"
)

// position is a mail's place in the inbox. UIDs mean nothing once validity changes.
type position struct {
	validity uint32
	uid      imap.UID
}

func (p position) String() string { return fmt.Sprintf("%d/%d", p.validity, p.uid) }

// cursor says how far the inbox has been dealt with.
type cursor struct {
	position
	// through is the same as a time of arrival, in Unix seconds, which outlasts a renumbering.
	through int64
}

func (a *Adapter) cursorKey() string {
	return strings.ToLower("cursor " + a.conn.Text("imap_server") + " " + a.conn.Text("email_address"))
}

func (a *Adapter) save(ctx context.Context, r channels.Receiver, c cursor) error {
	return r.Remember(ctx, a.cursorKey(), fmt.Sprintf("%s/%d", c.position, c.through))
}

// resume returns the cursor to carry on from. With none saved it is at the newest mail,
// so that the old mail in a mailbox is never answered.
func (a *Adapter) resume(ctx context.Context, in *inbox, r channels.Receiver) (c cursor, err error) {
	saved, err := r.Recall(ctx, a.cursorKey())
	if err != nil {
		return c, err
	}
	c.through = time.Now().Unix()
	fields, _ := fmt.Sscanf(saved, "%d/%d/%d", &c.validity, &c.uid, &c.through) // 0.1.0 saved no time
	if fields < 2 || c.validity != in.validity {
		if c.uid, err = in.newest(); err != nil {
			return c, err
		}
		if c.validity = in.validity; fields == 3 {
			if err := a.takeMissed(ctx, in, r, &c); err != nil {
				return c, err
			}
		}
	} else if fields == 3 {
		return c, nil
	}
	return c, a.save(ctx, r, c)
}

// takeMissed takes the mail that a renumbering has put behind the cursor: what is unread, and no older than the
// last that was dealt with. Nothing is saved meanwhile, since a mail that was taken is marked as read.
func (a *Adapter) takeMissed(ctx context.Context, in *inbox, r channels.Receiver, c *cursor) error {
	missed, err := in.unreadSince(time.Unix(c.through, 0), c.uid)
	if err != nil {
		return err
	}
	a.log.Info("the server has renumbered the inbox; reading the mail that came meanwhile", zap.Int("mails", len(missed)))
	for _, uid := range missed {
		done := func(arrived time.Time) error { c.pass(arrived); return nil }
		if err := a.take(ctx, in, r, position{in.validity, uid}, done); err != nil {
			return err
		}
	}
	return nil
}

// pass moves the cursor's time on. A mail that was copied in can have any date, so never back, nor into the future.
func (c *cursor) pass(arrived time.Time) {
	c.through = max(c.through, min(arrived.Unix(), time.Now().Unix()))
}
