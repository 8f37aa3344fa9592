package memo

import (
	"strconv"
	"testing"
	"time"
)

func TestOldNewsNeitherReplacesNewNorPassesForFresh(t *testing.T) {
	var c Cache[string]
	now := time.Now()
	c.Put("user", "removed", now.Add(-time.Minute))
	c.Put("user", "admin", now.Add(-2*time.Minute))
	if got, _ := c.Get("user", time.Hour); got != "removed" {
		t.Errorf("got %q", got)
	}
	if got, ok := c.Get("user", time.Second); ok {
		t.Errorf("got %q", got)
	}
}

func TestSizeIsBounded(t *testing.T) {
	var c Cache[int]
	for i := range 2 * capacity {
		c.Put(strconv.Itoa(i), i, time.Now())
	}
	if len(c.entries) != capacity {
		t.Errorf("%d entries", len(c.entries))
	}
}
