package execute

import (
	"gateway/channels"
	"gateway/internal/broker"
	"gateway/internal/store"
	"gateway/internal/tools/fetch"
)

// maxURL is how much of a URL the audit log keeps.
const maxURL = 2000

// auditFetches records what a web tool has requested. A URL can carry data out, though the call changes nothing.
func (a *attempt) auditFetches(trail *fetch.Trail) {
	fetched, refused := trail.URLs()
	if len(fetched)+len(refused) == 0 {
		return
	}
	shown := func(urls []string) []string {
		for i, url := range urls {
			urls[i] = channels.Cut(a.Mask.Mask(url), maxURL)
		}
		return urls
	}
	from := a.Source.From
	detail := broker.Fetches{
		Requester: from.String(), Where: a.Source.Where(), Agent: a.Source.Agent, Tool: a.Tool.ModelName,
		Reached: shown(fetched), Refused: shown(refused),
	}
	a.caller.Later(func(tx *store.Tx) error {
		return tx.Audit(store.AuditEntry{Kind: "fetched", Channel: a.Source.Channel, Actor: from.Actor()}, detail)
	})
}
