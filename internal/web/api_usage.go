package web

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"gateway/internal/store"
)

// UsageDays is how many days are listed unless the caller says.
const UsageDays = 30

const maxUsageDays = 3660

type usageList struct {
	Usage []store.Usage `json:"usage"`
}

func (a api) usage(r *http.Request) (any, error) {
	list, err := a.readUsage(r)
	return usageList{list}, err
}

func (s *Server) readUsage(r *http.Request) ([]store.Usage, error) {
	days, err := strconv.Atoi(cmp.Or(r.URL.Query().Get("days"), strconv.Itoa(UsageDays)))
	if err != nil || days < 1 || days > maxUsageDays {
		return nil, failure(http.StatusBadRequest, "days must be a whole number from 1 to %d", maxUsageDays)
	}
	return s.Store.Read(r.Context()).UsageSince(store.Day(time.Now().UTC().AddDate(0, 0, 1-days)))
}
