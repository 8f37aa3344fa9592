package egress

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestClassify(t *testing.T) {
	for class, addresses := range map[Class]string{
		Public:   "192.0.2.1 8.8.8.8 172.32.0.1 2001:db8::1 ::ffff:192.0.2.1 64:ff9b::192.0.2.1",
		Loopback: "127.0.0.1 127.9.9.9 ::1 ::ffff:127.0.0.1 0.0.0.0 :: ::ffff:0.0.0.0",
		Private: "10.0.0.1 172.16.0.1 192.168.1.1 100.64.0.1 169.254.1.1 0.1.2.3 224.0.0.1 255.255.255.255 240.0.0.1 198.18.0.1 " +
			"fd00::1 fe80::1%eth0 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 64:ff9b::127.0.0.1 " +
			"64:ff9b:1::192.0.2.1 2002:c000:201::1 2002:7f00:1::1 2001::1",
		Metadata: "169.254.169.254 169.254.170.2 100.100.100.200 168.63.129.16 fd00:ec2::254 fe80::a9fe:a9fe%eth0 " +
			"::ffff:169.254.169.254 ::169.254.169.254 64:ff9b::169.254.169.254 64:ff9b:1::169.254.169.254 2002:a9fe:a9fe::1",
	} {
		for address := range strings.FieldsSeq(addresses) {
			if got := Classify(netip.MustParseAddr(address)); got != class {
				t.Errorf("%s is %s, want %s", address, got, class)
			}
		}
	}
}

func TestParseRule(t *testing.T) {
	for entry, want := range map[string]string{
		"Example.COM.": "example.com", "*.example.org:443": "*.example.org:443", "public:443": "public:443",
		"10.0.0.7/24": "10.0.0.0/24", "10.0.0.0/24:22": "10.0.0.0/24:22", "[fd00::/8]:22": "[fd00::/8]:22",
		"::1": "::1", "[::1]": "::1", "[::ffff:10.0.0.1]:80": "10.0.0.1:80", "::ffff:10.0.0.0/120": "10.0.0.0/24",

		"": "", "*": "", "a..b": "", "a.*.b": "", "a:0": "", "a:65536": "", "a:": "", "https://a": "", "a b": "",
		"127.1": "", "2130706433": "", "0x7f000001": "", "010.0.0.1": "", "\u212aey.example": "", strings.Repeat("a.", 200) + "a": "",
	} {
		r, ok := ParseRule(entry)
		if ok != (want != "") || ok && r.Entry() != want {
			t.Errorf("%q gave %q, %t; want %q", entry, r.Entry(), ok, want)
		}
	}
}

func FuzzARuleSurvivesBeingWritten(f *testing.F) {
	for _, seed := range []string{"*.Example.org:22", "[fd00::/8]:22", "10.0.0.1/32", "fe80::1%eth0", "curl https://a.example/ git@b:c"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if r, ok := ParseRule(text); ok {
			if again, _ := ParseRule(r.Entry()); again != r {
				t.Errorf("%q is %+v, and its entry is %+v", text, r, again)
			}
		}
		for _, host := range InURLs(text) {
			if d, ok := ParseDestination(host); !ok || d.Port == 0 {
				t.Errorf("%q gave the host %q", text, host)
			}
		}
	})
}

func rules(entries string) []Rule { return ParseRules(strings.Fields(entries)) }

func TestDecide(t *testing.T) {
	const metadata = "169.254.169.254"
	listed := Policy{Mode: ModeAsk, Listed: rules("git.example.com db.internal:5432 *.example.org 10.0.0.0/24 169.254.0.0/16 localhost:9090")}
	approved := Policy{Mode: ModeAsk, Approved: rules("a.example:443 10.0.0.5:22 localhost:80 " + metadata)}
	public, open := Policy{Mode: ModeAsk, Public: true}, Policy{Mode: ModeOpen}
	for _, tt := range []struct {
		policy     Policy
		name, addr string
		port       uint16
		want       Outcome
	}{
		{Policy{}, "a.example", "", 443, Refuse},
		{Policy{Mode: ModeOff, Listed: listed.Listed, Public: true}, "git.example.com", "", 443, Refuse},
		{listed, "GIT.example.com.", "", 22, Allow},
		{listed, "git.example.com", "192.168.0.1", 22, Allow},
		{listed, "git.example.com", "127.0.0.1", 22, Allow},
		{listed, "git.example.com", metadata, 80, Refuse},
		{listed, "www.git.example.com", "", 22, Ask},
		{listed, "db.internal", "", 5433, Ask},
		{listed, "a.b.example.org", "", 443, Allow},
		{listed, "a.example.org", "192.0.2.1", 443, Allow},
		{listed, "a.example.org", "10.0.1.1", 443, Ask},
		{listed, "a.example.org", "10.0.0.1", 443, Allow},
		{listed, "example.org", "", 443, Ask},
		{listed, "badexample.org", "", 443, Ask},
		{listed, "x y.example.org", "", 443, Refuse},
		{listed, "*.example.org", "", 443, Refuse},
		{listed, "", "::ffff:10.0.0.9", 1, Allow},
		{listed, "", "64:ff9b::10.0.0.9", 1, Ask},
		{listed, "", "192.0.2.1", 443, Ask},
		{listed, "", metadata, 80, Refuse},
		{listed, "metadata.google.internal", "", 80, Refuse},
		{listed, "", "::1", 9090, Allow},
		{listed, "", "127.0.0.1", 9091, Ask},
		{listed, "", "", 80, Refuse},
		{approved, "a.example", "192.0.2.1", 443, Allow},
		{approved, "a.example", "192.0.2.1", 80, Ask},
		{approved, "a.example", "127.0.0.1", 443, Ask},
		{approved, "", "10.0.0.5", 22, Allow},
		{approved, "", "127.0.0.1", 80, Allow},
		{approved, "", metadata, 80, Refuse},
		{public, "any.example", "", 443, Allow},
		{public, "", "2001:db8::1", 443, Allow},
		{public, "any.example", "fd00::1", 443, Ask},
		{Policy{Mode: ModeAsk, Listed: rules("public:443")}, "", "192.0.2.1", 443, Allow},
		{Policy{Mode: ModeAsk, Listed: rules("public:443")}, "", "192.0.2.1", 80, Ask},
		{Policy{Mode: ModeAsk, Listed: rules("public")}, "public", "10.0.0.1", 80, Ask},
		{open, "", "10.0.0.1", 80, Allow},
		{open, "a.example", "::ffff:" + metadata, 80, Refuse},
		{Policy{Mode: ModeOpen, Listed: rules(metadata + ":80")}, "", metadata, 80, Allow},
		{Policy{Mode: ModeAsk, Listed: rules(metadata + ":80")}, "", metadata, 81, Refuse},
	} {
		addr, _ := netip.ParseAddr(tt.addr)
		if got := tt.policy.Decide(Destination{tt.name, addr, tt.port}); got.Outcome != tt.want || got.Why == "" {
			t.Errorf("%q at %s port %d under %+v: got %+v, want %s", tt.name, tt.addr, tt.port, tt.policy, got, tt.want)
		}
	}
}

func TestAPolicySurvivesJSON(t *testing.T) {
	sent := Policy{Mode: ModeAsk, Listed: rules("*.a.example:1 fd00::/8 public"), Approved: rules("10.0.0.1:22"), Public: true}
	data, err := json.Marshal(sent)
	var got Policy
	if err := errors.Join(err, json.Unmarshal(data, &got)); err != nil || !reflect.DeepEqual(got, sent) {
		t.Errorf("got %+v (%v) from %s", got, err, data)
	}
}

func TestAdmit(t *testing.T) {
	for _, tt := range []struct {
		name, listed, to, resolves string
		yeses                      int // how many questions are approved
		want                       string
	}{
		{"listed", "a.example", "a.example:443", "10.0.0.1", 0, "lookup [10.0.0.1]"},
		{"denied before any look-up", "", "a.example:443", "192.0.2.1", 0, "ask refused"},
		{"approved", "", "a.example:443", "192.0.2.1", 1, "ask lookup [192.0.2.1]"},
		{"approved, then private", "", "a.example:443", "10.0.0.1", 1, "ask lookup ask-private refused"},
		{"approved twice", "", "a.example:443", "10.0.0.1", 2, "ask lookup ask-private [10.0.0.1]"},
		{"mixed", "*.example", "a.example:443", "10.0.0.1 ::ffff:192.0.2.1 169.254.169.254", 9, "lookup [192.0.2.1]"},
		{"metadata behind a name", "a.example", "a.example:80", "169.254.169.254", 9, "lookup refused"},
		{"metadata beside private", "public", "a.example:80", "169.254.169.254 10.0.0.1", 9, "lookup ask-private [10.0.0.1]"},
		{"metadata", "", "169.254.169.254:80", "", 9, "refused"},
		{"an address", "", "10.0.0.1:80", "", 1, "ask-private [10.0.0.1]"},
		{"localhost", "", "localhost:80", "127.0.0.1", 1, "ask-private lookup [127.0.0.1]"},
		{"no address", "a.example", "a.example:80", "", 9, "lookup refused"},
	} {
		var events []string
		lookup := func(context.Context, string) (addrs []netip.Addr, _ error) {
			events = append(events, "lookup")
			for address := range strings.FieldsSeq(tt.resolves) {
				addrs = append(addrs, netip.MustParseAddr(address))
			}
			return addrs, nil
		}
		ask := func(_ context.Context, q Question) bool {
			if q.String() != tt.to {
				t.Errorf("%s: asked about %s", tt.name, q)
			}
			events = append(events, map[bool]string{false: "ask", true: "ask-private"}[q.Private])
			tt.yeses--
			return tt.yeses >= 0
		}
		d, _ := ParseDestination(tt.to)
		addrs, err := Policy{Mode: ModeAsk, Listed: rules(tt.listed)}.Admit(t.Context(), d, lookup, ask)
		end := fmt.Sprint(addrs)
		if errors.Is(err, ErrRefused) && addrs == nil {
			end = "refused"
		}
		if got := strings.Join(append(events, end), " "); got != tt.want {
			t.Errorf("%s: got %q, want %q", tt.name, got, tt.want)
		}
	}
}

// Whatever is approved or spanned, and whoever says yes, only that very address in the config leads to metadata.
func TestNothingElseLeadsToMetadata(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	wide := rules("public *.example a.example 0.0.0.0/0 ::/0 169.254.0.0/16 localhost")
	some := func(from []Rule) []Rule {
		return slices.DeleteFunc(slices.Clone(from), func(Rule) bool { return random.IntN(2) == 0 })
	}
	for range 2000 {
		addr := ranges().metadata[random.IntN(len(ranges().metadata))]
		if prefix := []string{"", "::ffff:", "64:ff9b::"}[random.IntN(3)]; addr.Is4() {
			addr = netip.MustParseAddr(prefix + addr.String())
		}
		p := Policy{
			Mode: []Mode{ModeAsk, ModeOpen}[random.IntN(2)], Public: random.IntN(2) == 0,
			Listed: some(wide), Approved: append(some(wide), rules(addr.String())...),
		}
		d := []Destination{{Name: "a.example", Port: 80}, {Addr: addr, Port: 80}}[random.IntN(2)]
		lookup := func(context.Context, string) ([]netip.Addr, error) { return []netip.Addr{addr}, nil }
		if got, err := p.Admit(t.Context(), d, lookup, func(context.Context, Question) bool { return true }); err == nil {
			t.Fatalf("%+v admitted %v", p, got)
		}
	}
}

func TestInURLs(t *testing.T) {
	for text, want := range map[string]string{
		"curl -s https://Example.com/a?b=http://c.example:81 http://example.com": "example.com:443 c.example:81 example.com:80",
		`pip install 'git+https://u:p@a.example'; psql "postgres://db/x"`:        "a.example:443 db:5432",
		"git clone git@a.example:b/c && git clone ssh://git@b.example:2222/c":    "a.example:22 b.example:2222",
		"curl http://[::1]:8080/ https://a.example/1 https://a.example/2|cat":    "[::1]:8080 a.example:443",
		"curl https://good.example@bad.example/":                                 "bad.example:443",

		"curl https://$HOST/ https://a.$X/ https://a${X}.b/ http://a:$PORT/ s3://bucket/key file:///etc http://127.1/": "",
	} {
		if got := strings.Join(InURLs(text), " "); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestATallyStaysSmall(t *testing.T) {
	var tally Tally
	for i := range 10_000 {
		tally.Reach("a.example:443")
		tally.Refuse(fmt.Sprintf("h%d.example:443", i))
	}
	if reached, refused := tally.Lists(); len(reached) != 1 || len(refused) != MaxTallied || refused[0] != "h0.example:443" {
		t.Errorf("got %q and %q", reached, refused)
	}
}
