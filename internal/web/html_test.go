package web

import (
	"bytes"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"

	"gateway/approval"
	"gateway/channels/console"
	"gateway/config"
	"gateway/internal/ops/lint"
	"gateway/internal/store"
)

// everyPage returns each page with text wherever it shows some from outside.
func everyPage(text string) []view {
	pending := approval.Request{
		ID: text, State: approval.Pending, Why: text, Grantable: true, Approvals: []approval.Person{{Via: approval.ViaChat, ID: text, Name: text}},
		Source: approval.Source{Channel: text, Chat: text, ChatName: text, From: approval.Person{ID: text, Name: text}},
		Action: approval.Action{Script: text}, Target: approval.Target{Dir: text, Confinement: text},
	}
	finished, denied, card := pending, pending, approval.Card(&pending)
	finished.State, finished.Result = approval.Finished, &approval.Result{Ending: text, Output: text}
	denied.State, denied.Reason = approval.Denied, text
	op, task := theOperator(operatorLogin), finished
	task.Source.Question, task.Task = text, &approval.Task{Until: time.Now(), Ran: []string{text}, Count: 1}
	pending.Quorum = 2
	detail, _ := json.Marshal(map[string]string{"command": text, "requester": text, "question_sha256": text, "-" + text: text})
	query := url.Values{"q": {text}, "since": {text}}
	channel := ChannelStatus{Summary: lint.Summary{Name: text, Admitted: []string{text}, Approvers: text}, LinkState: LinkState{State: text, Bot: text, LastError: text}}
	return []view{
		loginView(text, text),
		problemView(&Error{Message: text}),
		approvalsView(op, requestLists{tasks: []approval.Request{task}, pending: []approval.Request{pending}, settled: []approval.Request{finished, denied}, older: text}),
		requestView(op, &finished, true),
		confirmLoginView(approval.Person{ID: text, Name: text}, text, text),
		chatView(chatPage{older: 1, shell: true, messages: []chatMessage{
			{Entry: console.Entry{Typed: text}}, {Entry: console.Entry{File: text}}, {Entry: console.Entry{Card: &card}},
			{Entry: console.Entry{Card: &card}, request: &pending}, {work: []approval.Request{denied}},
		}}),
		channelsView(Status{Config: text, Problems: []string{text}, Reload: &Reload{Error: text}, Channels: []ChannelStatus{channel}}),
		auditView(auditPage{query: query, older: query, whole: true, rows: []store.AuditRow{
			{{Kind: text, Channel: text, Actor: text, Request: text, Hash: text, Detail: detail, Question: text}},
		}}),
		grantsView([]approval.Grant{{ID: text, Channel: text, Agent: text, User: text, UserName: text, Command: text, Dir: text, Hosts: []string{text}}}),
		schedulesView([]shownSchedule{{Schedule: config.Schedule{Name: text, Cron: text, Channel: text, Chat: text, Prompt: text}}}, true),
	}
}

// skeleton is a page's elements, the names of their attributes, and the shapes of its addresses.
func skeleton(t *testing.T, v view) (parts []string) {
	var page bytes.Buffer
	if err := layout(frame{view: v, caller: theOperator(operatorLogin), whole: true}).Render(&page); err != nil {
		t.Fatal(err)
	}
	root, err := html.Parse(&page)
	if err != nil {
		t.Fatal(err)
	}
	for node := range root.Descendants() {
		if node.Type != html.TextNode {
			parts = append(parts, node.Data)
		}
		for _, a := range node.Attr {
			parts = append(parts, a.Key)
			if a.Key == "href" || a.Key == "action" || a.Key == "src" {
				parts = append(parts, strings.Join(strings.FieldsFunc(a.Val, func(r rune) bool { return !strings.ContainsRune(`:/\?&#`, r) }), ""))
			}
		}
	}
	return parts
}

func FuzzTextNeverChangesTheShapeOfAPage(f *testing.F) {
	for _, text := range []string{`"><script>x</script>`, `' onfocus='x`, "</title></textarea><!--", "//example.com/?a&b#c", "javascript:x", "\x00\xff\\"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		plain := everyPage("x")
		for i, page := range everyPage(text + "x") {
			if got, want := skeleton(t, page), skeleton(t, plain[i]); !slices.Equal(got, want) {
				t.Errorf("the page %s became\n%q, want\n%q", page.name, got, want)
			}
		}
	})
}
