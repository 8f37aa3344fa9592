package execute

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gateway/approval"
	"gateway/channels"
	"gateway/config"
	"gateway/internal/agent"
	"gateway/internal/store"
	"gateway/shell"
	"gateway/shell/egress"
)

// network is a fixture whose commands can be held, with an owner who answers each host card as it is raised.
type network struct {
	*fixture
	answer func(*approval.Request) channels.Choice // "" leaves the card pending

	mu    sync.Mutex
	cards []approval.Request
}

func newNetwork(t *testing.T, top, channel string) *network {
	n := &network{fixture: newFixture(t), answer: always(channels.Approve)}
	n.load(top, channel)
	return n
}

func always(choice channels.Choice) func(*approval.Request) channels.Choice {
	return func(*approval.Request) channels.Choice { return choice }
}

func (n *network) load(top, channel string) {
	n.fixture.load("sandbox: {network: ask, hosts: [listed.example]}\n"+top, channel)
	n.Current.Newest().Machine.AsksForHosts = func(ch *config.Channel) bool { return ch.Sandbox.Network == config.NetworkAsk }
}

func (n *network) prompt(ctx context.Context, id string) {
	r, err := n.store.Read(ctx).Request(id)
	n.mu.Lock()
	n.cards = append(n.cards, r)
	n.mu.Unlock()
	if choice := n.answer(&r); err == nil && choice != "" {
		g := n.Current.Newest()
		policy, by, _ := g.Identify(ctx, g.Channel("chat"), approval.Person{Via: approval.ViaChat, ID: owner, Chat: owner, Direct: true})
		_, err = n.Broker.Decide(ctx, id, policy, approval.Decision{Choice: choice, By: by})
	}
	if err != nil {
		n.t.Error(err)
	}
}

// connects runs c, which asks each question, and checks the answers and how many cards they took.
func (n *network) connects(c *call, want string, cards int, questions ...egress.Question) Result {
	n.t.Helper()
	var got []bool
	n.cards, c.Prompt = nil, n.prompt
	n.running = func(c shell.Command) error {
		for _, q := range questions {
			got = append(got, c.Network.Ask(n.t.Context(), q))
		}
		return nil
	}
	result := c.runs()
	if fmt.Sprint(got) != want || len(n.cards) != cards {
		n.t.Errorf("got %v with %d cards, want %s with %d", got, len(n.cards), want, cards)
	}
	return result
}

// next returns another command of c's turn.
func (n *network) next(c *call, script string) *call {
	next := n.command(c.Source.From.ID, script)
	next.Turn, next.Index = c.Turn, c.Index+1
	return next
}

func (n *network) audit(kind string) (details []string) {
	entries, err := n.store.Read(n.t.Context()).AuditList(store.AuditFilter{Kind: kind}, 100)
	must(n.t, err)
	for _, e := range entries {
		details = append(details, string(e.Detail))
	}
	return details
}

func has(t *testing.T, text any, fragments ...string) {
	t.Helper()
	for _, fragment := range fragments {
		if !strings.Contains(fmt.Sprint(text), fragment) {
			t.Errorf("%v\nlacks %q", text, fragment)
		}
	}
}

var (
	site        = egress.Question{Host: "a.example", Port: 443}
	sitePrivate = egress.Question{Host: "a.example", Port: 443, Private: true}
	siteSSH     = egress.Question{Host: "a.example", Port: 22}
)

func TestAnApprovedHostLastsForItsTurn(t *testing.T) {
	n := newNetwork(t, "", "")
	first := n.command(owner, "./fetch")
	n.connects(first, "[true true]", 1, site, site)
	has(t, approval.Card(&n.cards[0]), "Let this command connect?", "./fetch", `sandbox: {hosts: ["a.example:443"]}`)
	if r, err := n.store.Read(t.Context()).Request(n.cards[0].ID); err != nil || r.State != approval.Finished {
		t.Errorf("the host's request is %s (%v), so it would never be pruned", r.State, err)
	}

	second := n.next(first, "./again")
	n.connects(second, "[true]", 0, site)
	n.connects(n.next(second, "./more"), "[true true]", 2, siteSSH, sitePrivate)
	has(t, approval.Card(&n.cards[1]), "PRIVATE")
	n.connects(n.command(owner, "./fetch"), "[true]", 1, site)
}

func TestADeniedHostIsNamedAndNotAskedAboutAgain(t *testing.T) {
	n := newNetwork(t, "", "")
	n.answer = always(channels.Deny)
	first := n.command(owner, "./fetch")
	has(t, n.connects(first, "[false false]", 1, site, site).Footer, "Not allowed to connect to a.example:443: denied by 1.")
	has(t, n.audit("finished"), `"refused":["a.example:443"]`)
	n.connects(n.next(first, "./again"), "[false]", 0, site)
}

func TestAnHourCoversTheRequestersOtherTurns(t *testing.T) {
	n := newNetwork(t, "", "")
	n.answer = always(channels.ApproveHour)
	n.connects(n.command(mate, "./fetch").approved(), "[true]", 1, site)
	n.answer = always(channels.Deny)
	n.connects(n.command(mate, "./other").approved(), "[true false false]", 2, site, siteSSH, sitePrivate)
	n.connects(n.command(owner, "./fetch"), "[false]", 1, site)

	grants, err := n.store.Read(t.Context()).Grants("", "", time.Now())
	must(t, err)
	n.command(mate, grants[0].Command).waits() // it is no grant of a command
	must(t, n.store.Write(t.Context(), func(tx *store.Tx) error { _, err := tx.RemoveGrant(grants[0].ID, "", ""); return err }))
	n.connects(n.command(mate, "./fetch").approved(), "[false]", 1, site)
}

func TestACommandsCardApprovesTheHostsThatItShows(t *testing.T) {
	n := newNetwork(t, "permissions: {allow: [./later]}", "")
	n.answer = always(channels.Deny)
	c := n.call(mate, "chat", agent.ExecuteCommand, agent.CommandArguments{
		Command: "curl https://a.example/ https://listed.example/ http://10.0.0.5/ http://169.254.169.254/", Hosts: []string{"B.example"},
	}).approved()
	has(t, approval.Card(c.stored()).Fields, "{Hosts b.example, a.example:443, 10.0.0.5:80 (private)}")
	n.connects(c, "[]", 0)
	has(t, n.ran[0].Network.Hosts, "[b.example a.example:443 10.0.0.5:80]")
	n.connects(n.next(c, "./later"), "[true true true false]", 1,
		site, egress.Question{Host: "b.example", Port: 1}, egress.Question{Host: "10.0.0.5", Port: 80, Private: true}, sitePrivate)
}

func TestACallWithNoCardApprovesNoHost(t *testing.T) {
	n := newNetwork(t, "", "")
	n.answer = always(channels.Deny)
	c := n.call(owner, "chat", agent.ExecuteCommand, agent.CommandArguments{Command: "curl https://a.example/", Hosts: []string{"a.example"}})
	n.connects(c, "[false]", 1, site)
	if got := n.ran[0].Network; len(got.Hosts)+len(got.Listed) > 0 || got.Public {
		t.Errorf("it was given %+v", got)
	}
}

func TestAGrantOfACommandKeepsItsHostsToItself(t *testing.T) {
	n := newNetwork(t, "", "")
	n.answer = always(channels.Deny)
	const script = "curl https://a.example/"
	must(t, n.command(mate, script).waits().decide(channels.ApproveHour))
	n.connects(n.command(mate, script), "[true]", 0, site)
	n.connects(n.command(mate, "./other").approved(), "[false]", 1, site)
}

func TestOnlyHostsThatFitOnTheCardAreApproved(t *testing.T) {
	n := newNetwork(t, "", "")
	script := "curl"
	for i := range 30 {
		script += fmt.Sprintf(" https://host-%d.example/", i)
	}
	r := n.command(mate, script).waits().stored()
	if len(r.Target.Hosts) == 0 || len(r.Target.Hosts) == 30 {
		t.Errorf("the card approves %d hosts", len(r.Target.Hosts))
	}
	has(t, approval.Card(r).Fields, r.Target.Hosts...)
}

func TestTheHostsArgumentTakesSingleHosts(t *testing.T) {
	n := newNetwork(t, "", "")
	for _, entry := range []string{"public", "*.example", "10.0.0.0/8", "https://a.example", ""} {
		n.call(mate, "chat", agent.ExecuteCommand, agent.CommandArguments{Command: "ls", Hosts: []string{entry}}).refused("is not one host", "")
	}
}

func TestWhatTheOperatorWroteReachesPublicAddresses(t *testing.T) {
	const commands = "commands: {deploy: {run: ./deploy, hosts: [%s]}}"
	n := newNetwork(t, fmt.Sprintf(commands, "db.internal"), "")
	c := n.call(mate, "chat", "deploy", struct{}{}).approved()
	has(t, approval.Card(c.stored()).Fields, "any public address, db.internal")
	c.runs()
	scheduled := n.command(owner, "./nightly")
	scheduled.Written = true
	scheduled.runs()
	if named := n.ran[0].Network; !named.Public || !slices.Equal(named.Listed, []string{"db.internal"}) || !n.ran[1].Network.Public {
		t.Errorf("they were given %+v and %+v", named, n.ran[1].Network)
	}

	c = n.call(mate, "chat", "deploy", struct{}{}).approved()
	n.load(fmt.Sprintf(commands, "10.0.0.0/8"), "")
	c.refused("/deploy has been changed", approval.Cancelled)
}

func TestTenThousandHostsRaiseAHandfulOfCards(t *testing.T) {
	n := newNetwork(t, "", "")
	n.answer = always(channels.Deny)
	c := n.command(owner, "./scan")
	c.Prompt = n.prompt
	n.running = func(c shell.Command) error {
		var clients sync.WaitGroup
		for client := range 20 {
			clients.Go(func() {
				for i := range 500 {
					if c.Network.Ask(t.Context(), egress.Question{Host: fmt.Sprintf("h%d-%d.example", client, i), Port: 443}) {
						t.Error("a host was allowed")
					}
				}
			})
		}
		clients.Wait()
		return nil
	}
	if c.runs(); len(n.cards) != maxHostCards {
		t.Errorf("%d cards", len(n.cards))
	}
}

// givesUp runs c, whose client stops waiting once its card is up, and returns that card's id.
func (n *network) givesUp(c *call, q egress.Question) (Result, string) {
	n.t.Helper()
	client, giveUp := context.WithCancel(n.t.Context())
	n.cards, n.answer = nil, func(*approval.Request) channels.Choice { giveUp(); return "" }
	c.Prompt = func(_ context.Context, id string) { n.prompt(n.t.Context(), id) }
	n.running = func(c shell.Command) error {
		if c.Network.Ask(client, q) {
			n.t.Error("it was allowed")
		}
		return nil
	}
	return c.runs(), n.cards[0].ID
}

func TestACardEndsWithItsTurn(t *testing.T) {
	n := newNetwork(t, "", "")
	c := n.command(owner, "./fetch")
	result, id := n.givesUp(c, site)
	has(t, result.Footer, "a.example:443: the command ended before anyone had answered; the card stays open",
		`sandbox: {hosts: ["a.example:443"]}`)
	if n.ran[0].Network.Ask(t.Context(), siteSSH) || len(n.cards) != 1 {
		t.Error("a command that has ended could still ask")
	}
	must(t, n.store.Write(t.Context(), func(tx *store.Tx) error { return n.Broker.EndConnections(tx, c.Turn) }))
	r, err := n.store.Read(t.Context()).Request(id)
	must(t, err)
	has(t, approval.Status(&r), "Cancelled — not connected")
}

func TestAClientThatGaveUpCanTryAgain(t *testing.T) {
	for choice, want := range map[channels.Choice]string{channels.Approve: "[true]", channels.Deny: "[false]"} {
		n := newNetwork(t, "", "")
		first := n.command(owner, "./fetch")
		_, id := n.givesUp(first, site)
		second := n.next(first, "./fetch")
		n.running = func(c shell.Command) error {
			impatient, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
			defer cancel()
			if c.Network.Ask(impatient, site) {
				t.Error("it was allowed before anyone had answered")
			}
			return nil
		}
		second.runs()
		if pending, err := n.store.Read(t.Context()).PendingRequests(); err != nil || len(pending) != 1 {
			t.Errorf("%d cards wait (%v), want the first alone", len(pending), err)
		}
		n.answer = always(choice)
		n.prompt(t.Context(), id)
		n.connects(n.next(second, "./fetch"), want, 0, site)
	}
}

func TestCardsThatStillWaitCountAgainstTheNextCommand(t *testing.T) {
	n := newNetwork(t, "", "")
	c := n.command(owner, "./scan")
	for port := range uint16(maxHostCards) {
		n.givesUp(c, egress.Question{Host: "a.example", Port: port + 1})
		c = n.next(c, "./scan")
	}
	n.connects(c, "[false]", 0, site)
}

func TestAnEarlierApprovalHoldsOnlyWhileTheConfigStandsBehindIt(t *testing.T) {
	n := newNetwork(t, "", "")
	first := n.command(owner, "./fetch")
	n.connects(first, "[true]", 1, site)
	n.load("", "sandbox: {read: [/srv]}")
	n.answer = always(channels.Deny)
	n.connects(n.next(first, "./again"), "[false]", 1, site)
}

func TestASecretInAHostNameReachesNoCard(t *testing.T) {
	n := newNetwork(t, "", "")
	n.write("gateway.env", "API_TOKEN=s3cr3t-t0k3n\n")
	n.load("", "sandbox: {env: [API_TOKEN]}")
	n.connects(n.command(owner, "./fetch"), "[false]", 0, egress.Question{Host: "s3cr3t-t0k3n.a.example", Port: 443})
}

func TestAnApprovalHoldsUnderANarrowerNetworkOnly(t *testing.T) {
	n := newNetwork(t, "", "sandbox: {network: true}")
	underOpen := n.command(mate, "ls").approved()
	n.load("", "")
	underOpen.runs()
	underAsk := n.command(mate, "ls").approved()
	n.load("", "sandbox: {network: yes}")
	underAsk.refused("confinement has changed", approval.Cancelled)
}

func TestAWebToolsFetchesAreAudited(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			http.Redirect(w, r, "/moved", http.StatusFound)
		}
	}))
	defer server.Close()
	n := newNetwork(t, "", "")
	for _, allowed := range []string{"false", "true"} {
		t.Setenv("ALLOW_LOCAL_CRAWL", allowed)
		n.load("agents: {default: {tools: [web_crawl]}}", "")
		_, err := n.call(mate, "chat", "web_crawl", json.RawMessage(`{"urls":"`+server.URL+`/"}`)).do()
		must(t, err)
	}
	has(t, n.audit("fetched"), `"refused":["`+server.URL+`/"]`, `"reached":["`+server.URL+`/","`+server.URL+`/moved"]`)
}

func TestATaskApprovesNoHostThatItsCardDidNotShow(t *testing.T) {
	n := newNetwork(t, "", "")
	n.answer = always(channels.Deny)
	k := n.newTask()
	first := k.command("curl https://a.example/")
	must(t, first.waits().decide(channels.ApproveTask))
	n.connects(first, "[]", 0)

	second := k.command("curl https://a.example/ https://b.example/")
	n.connects(second, "[true false]", 1, site, egress.Question{Host: "b.example", Port: 443})
	if buttons := approval.Card(&n.cards[0]).Buttons; slices.Contains(buttons, channels.ApproveTask) || len(n.ran[1].Network.Hosts) > 0 {
		t.Errorf("the host's card has %v, and the command was given %q", buttons, n.ran[1].Network.Hosts)
	}
}
