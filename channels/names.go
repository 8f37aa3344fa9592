package channels

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"
)

// A name is never worth holding up a message for long.
const (
	namesWithin = time.Second
	maxNames    = 20
)

// Names asks an adapter, all at once, what people call the first 20 of ids. The
// function that it returns gives a name on one line, or the id if none is known.
func Names(ctx context.Context, adapter Adapter, ids ...string) func(id string) string {
	var asked []string
	namer, ok := adapter.(Namer)
	for _, id := range ids {
		if ok && id != "" && len(asked) < maxNames && !slices.Contains(asked, id) {
			asked = append(asked, id)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, namesWithin)
	defer cancel()
	names := make([]string, len(asked))
	var wg sync.WaitGroup
	for i, id := range asked {
		wg.Go(func() { names[i] = OneLine(namer.NameOf(ctx, id), 60) })
	}
	wg.Wait()
	return func(id string) string {
		if i := slices.Index(asked, id); i >= 0 {
			return cmp.Or(names[i], id)
		}
		return id
	}
}
