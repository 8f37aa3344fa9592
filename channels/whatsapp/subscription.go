package whatsapp

import (
	"context"
	"net/url"
	"slices"

	"gateway/channels"
)

// checkSubscription finds an app that is not subscribed to the number's business account. Meta then verifies the
// webhook and delivers its test messages, and never a real one.
func (a *Adapter) checkSubscription(ctx context.Context) channels.Check {
	const name = "subscription"
	account, app, err := a.owners(ctx)
	var list struct{ Data []subscribedApp }
	if err == nil {
		err = a.get(ctx, url.PathEscape(account)+"/subscribed_apps", &list)
	}
	switch {
	case err != nil:
		return channels.Check{Name: name, Detail: "not checked, which takes the permission whatsapp_business_management: " + err.Error()}
	case slices.ContainsFunc(list.Data, func(s subscribedApp) bool { return s.App.ID == app }):
		return channels.Check{Name: name, Detail: "the app is subscribed; it must also be in Live mode, which is not tested"}
	}
	return channels.Check{
		Name:    name,
		Problem: "the app is not subscribed to the business account, so no message reaches the webhook",
		Remedy:  `run curl -X POST -H "Authorization: Bearer $WHATSAPP_ACCESS_TOKEN" ` + a.api + url.PathEscape(account) + "/subscribed_apps",
	}
}

type subscribedApp struct {
	App struct{ ID string } `json:"whatsapp_business_api_data"`
}

// owners returns the ids of the number's business account and of the token's app.
func (a *Adapter) owners(ctx context.Context) (account, app string, err error) {
	var number struct {
		Health struct {
			Entities []struct {
				Type string `json:"entity_type"`
				ID   string
			}
		} `json:"health_status"`
	}
	err = a.get(ctx, a.number+"?fields=health_status", &number)
	for _, entity := range number.Health.Entities {
		switch entity.Type {
		case "WABA":
			account = entity.ID
		case "APP":
			app = entity.ID
		}
	}
	return account, app, err
}
