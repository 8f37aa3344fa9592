package web

import (
	"cmp"
	"fmt"
	"strings"

	. "maragu.dev/gomponents"
	. "maragu.dev/gomponents/html"
)

func channelsView(s Status) view {
	var notices Group
	for i, problem := range s.Problems {
		notices = append(notices, P(Class("notice bad"), ID(fmt.Sprint("problem-", i)), Text("Not ready: "+problem)))
	}
	lastReload := Text("none since the start")
	if r := s.Reload; r != nil {
		lastReload = Group{Text("applied, "), moment(r.At)}
		if r.Error != "" {
			lastReload = Group{Text("failed, "), moment(r.At)}
		} else if len(r.NeedsRestart) > 0 {
			notices = append(notices, P(Class("notice warn"), ID("reload"), visible("These changes need a restart: "+strings.Join(r.NeedsRestart, ", "))))
		}
	}
	return view{"channels", "Channels", Group{
		H1(Text("Channels")),
		Section(ID("channels"), Class("stack"), live(),
			notices,
			Map(s.Channels, channelCard),
			Article(Class("card"), ID("daemon"),
				Header(H2(Text("This gateway "), Span(Class("hint"), Text(s.Version)))),
				Dl(Class("facts"),
					fact("Config", Text(cmp.Or(s.Config, "no file"))),
					fact("Last reload", lastReload),
					fact("Started", moment(s.Started)),
					fact("Work", Textf("%d running, %d queued, %d to send", s.Backlog.Running, s.Backlog.Queued, s.Backlog.Outgoing)),
				),
			),
		),
	}}
}

func channelCard(ch ChannelStatus) Node {
	tone, notice, shell := "busy", "notice bad", "off"
	switch {
	case ch.Connected():
		tone, notice = "good", "notice"
	case ch.State == "down", ch.State == "failed", ch.State == "disabled":
		tone = "bad"
	}
	if ch.Shell {
		shell = "on; " + ch.Confinement
	}
	steer := func(action string, button ...Node) Node {
		return jsonForm(address("/api/channels/%s/%s", ch.Name, action), Button(button...))
	}
	buttons := Group{steer("reconnect", Text("Reconnect")), steer("pause", Text("Pause"))}
	if ch.State == "paused" {
		buttons = Group{steer("resume", Class("primary"), Text("Resume"))}
	}
	return Article(Class("card"), ID("channel-"+ch.Name),
		Header(
			H2(Text(ch.Name+" "), Span(Class("hint"), If(ch.Name != ch.Platform, Textf("%s ", ch.Platform)), visible(ch.Bot))),
			pill(tone, ch.State),
		),
		If(ch.LastError != "", P(Class(notice), visible("Last error: "+ch.LastError))),
		Dl(Class("facts"),
			fact("Admitted", visible(cmp.Or(strings.Join(ch.Admitted, ", "), "nobody"))),
			fact("Anyone else", Text(string(ch.Strangers))),
			fact("Exposure", Text(ch.Exposure)),
			fact("Back end", Textf("%s; asks %s", ch.Backend, ch.Asks)),
			fact("Approvers", Text(ch.Approvers)),
			fact("Auto-approved", Text(ch.Unasked)),
			fact("Shell", Text(shell)),
			fact("Since", moment(ch.Since)),
		),
		Footer(buttons),
	)
}
