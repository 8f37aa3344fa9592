package slack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gateway/channels"
	"gateway/channels/internal/fault"
)

// Check implements [channels.Checker]. It opens no socket, so it takes no
// events from a daemon that is running.
func (a *Adapter) Check(ctx context.Context, chats []string) []channels.Check {
	_, _, err := a.api.StartSocketModeContext(ctx)
	appToken := fault.Check("app token", "Socket Mode is available", classify(openSocket, err))
	self, err := a.identify(ctx)
	if err != nil {
		return []channels.Check{fault.Check("bot token", "", err), appToken}
	}
	checks := []channels.Check{
		{Name: "bot token", Detail: fmt.Sprintf("@%s in %s", self.User, self.Team)},
		appToken,
		checkScopes(self.Header.Get("X-OAuth-Scopes")),
	}
	for _, chat := range chats {
		detail, err := a.reach(ctx, chat)
		checks = append(checks, fault.Check("chat "+chat, detail, err))
	}
	return checks
}

func checkScopes(header string) channels.Check {
	if header == "" {
		return channels.Check{Name: "scopes", Detail: "not reported, so not checked"}
	}
	granted := strings.Split(strings.ReplaceAll(header, " ", ""), ",")
	missing := slices.DeleteFunc(scopes(), func(scope string) bool { return slices.Contains(granted, scope) })
	if len(missing) == 0 {
		return channels.Check{Name: "scopes", Detail: "all granted"}
	}
	return channels.Check{
		Name:    "scopes",
		Problem: "the bot token lacks " + strings.Join(missing, ", "),
		Remedy:  "add them under Bot Token Scopes on the app's OAuth & Permissions page, then reinstall the app",
	}
}

func (a *Adapter) reach(ctx context.Context, chat string) (string, error) {
	if isUser(chat) {
		_, err := a.resolve(ctx, chat)
		return "direct messages", err
	}
	info, err := a.conversation(ctx, chat)
	switch {
	case err != nil:
		return "", err
	case info.IsIM:
		return "direct messages", nil
	case info.IsArchived:
		return "", fault.WithRemedy(errors.New("#"+info.Name+" is archived"), archivedRemedy)
	case !info.IsMember && !info.IsMpIM:
		return "", fault.WithRemedy(errors.New("the bot is not in #"+info.Name), "type /invite and the bot's name in that channel")
	}
	return "#" + info.Name, nil
}
