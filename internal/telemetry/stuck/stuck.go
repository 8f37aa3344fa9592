// Package stuck lists what cannot go on until something changes.
//
// Start at [List.Report]. Call it at each failure, and [List.Clear] at each success. The log gets one line when a
// thing sticks and one when it moves again; in between, `gateway status` and the metric gateway_stuck show it.
package stuck

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"gateway/config/secret"
)

// Kind is a part of the gateway that can be stuck, and the metric's label.
type Kind string

// The kinds.
const (
	Store   Kind = "store"
	Channel Kind = "channel"
	Outbox  Kind = "outbox"
)

// Kinds lists them all, so that each has its metric before anything sticks.
var Kinds = []Kind{Store, Channel, Outbox}

// Item is one thing that is stuck.
type Item struct {
	Kind   Kind      `json:"kind"`
	Name   string    `json:"name"` // which one of its kind
	Cause  string    `json:"cause"`
	Remedy string    `json:"remedy"`
	Since  time.Time `json:"since"`
}

type key struct {
	kind Kind
	name string
}

// List is safe for concurrent use.
type List struct {
	mask *secret.Masker
	log  *zap.Logger

	mu    sync.Mutex
	items map[key]Item
}

// New returns an empty List.
func New(mask *secret.Masker, log *zap.Logger) *List {
	return &List{mask: mask, log: log, items: map[key]Item{}}
}

// Report notes that something is stuck. A repeat is logged only if its remedy differs.
func (l *List) Report(kind Kind, name string, cause error, remedy string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	item, known := l.items[key{kind, name}]
	if !known {
		item = Item{Kind: kind, Name: name, Since: time.Now()}
	}
	if !known || item.Remedy != remedy {
		l.log.Error(string(kind)+" is stuck", zap.String("name", name), zap.Error(cause), zap.String("remedy", remedy))
	}
	item.Cause, item.Remedy = l.mask.Mask(cause.Error()), remedy
	l.items[key{kind, name}] = item
}

// Clear notes that something is not stuck, whether or not it was.
func (l *List) Clear(kind Kind, name string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if item, known := l.items[key{kind, name}]; known {
		delete(l.items, key{kind, name})
		l.log.Info(string(kind)+" is no longer stuck", zap.String("name", name), zap.Duration("after", time.Since(item.Since)))
	}
}

// Items returns what is stuck, oldest first.
func (l *List) Items() []Item {
	l.mu.Lock()
	defer l.mu.Unlock()
	items := slices.AppendSeq([]Item{}, maps.Values(l.items))
	slices.SortFunc(items, func(a, b Item) int { return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Name, b.Name)) })
	return items
}
