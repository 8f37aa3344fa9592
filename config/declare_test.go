package config

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"
)

func TestEveryKeyHasADocAndADefaultThatFits(t *testing.T) {
	l := newLoader(Options{})
	for blocks := []*block{rootWith(Platforms)}; len(blocks) > 0; blocks = blocks[1:] {
		b := blocks[0]
		for i, k := range b.keys {
			if k.doc == "" || b.find(k.name) != &b.keys[i] || k.def != "" && (k.list || k.kind >= kindBlock) {
				t.Errorf("%s in %s needs a doc and a name of its own, and only a single value has a default", k.name, b.name)
			}
			if k.def != "" {
				l.outside(b, k.name, k.def, layerDefault, b.name)
			}
			if k.of != nil {
				blocks = append(blocks, k.of)
			}
		}
	}
	equal(t, report(*l.findings), "")
}

func TestTagsAreAllThatANewKeyNeeds(t *testing.T) {
	type budget struct {
		Daily int `key:"daily_tokens" range:"1 1000" default:"10"`
	}
	type hook struct {
		Path string        `key:"path url" is:"required"`
		Wait time.Duration `key:"wait" is:"positive" default:"2h"`
	}
	type settings struct {
		Budget budget  `key:"budget"`
		Spare  *budget `key:"spare"`
		Hooks  []hook  `key:"hooks"`
		Mode   string  `key:"mode" values:"fast slow" default:"slow"`
	}
	read := func(text string) (s settings, findings string) {
		l, b := newLoader(Options{}), &block{}
		b.declare(reflect.TypeFor[settings](), nil)
		v := ParseYAML("f", []byte(text), l.findings)
		l.checkBlock(v, b)
		l.decode(v, &s, Platform{})
		return s, report(l.findings.Sorted())
	}
	got, findings := read("hooks: [{url: a}, {path: b, wait: 5m}]")
	equal(t, findings, "")
	equal(t, got, settings{Budget: budget{10}, Hooks: []hook{{"a", 2 * time.Hour}, {"b", 5 * time.Minute}}, Mode: "slow"})

	_, findings = read("spare: {daily_tokens: 0}\nhooks: [{wait: 1}]")
	equal(t, findings, `f:1:23: daily_tokens must be a whole number from 1 to 1000, not "0"`+"\nf:2:9: hooks needs the key path")
}

// A change here would void every approval that is pending during an upgrade.
func TestTheJSONThatApprovalsDigestStaysTheSame(t *testing.T) {
	isolate(t)
	ch := loadText(t, "sandbox: {read: [/srv], write: [], env: A, network: true}\n"+
		"environment: {image: i, packages: {apt: git}, env: {}, mount_paths: '/a:/b:ro', resources: {cpu: 0.5}}").Terminal
	data, err := json.Marshal([]any{ch.Sandbox, ch.Environment})
	must(t, err)
	equal(t, string(data), `[{"Off":false,"Write":null,"Read":["/srv"],"Hide":null,"Sockets":null,"Hosts":null,"Env":["A"],`+
		`"Network":true,"Escalate":true,"LooseAttributes":false},{"Backend":"docker","Image":"i","Pip":null,"Apt":["git"],`+
		`"Setup":null,"Env":null,"WorkingDir":"","Mounts":[{"Source":"/a","Target":"/b","ReadOnly":true}],"CPU":0.5,`+
		`"MemoryMB":0,"GPU":"","Network":""}]`)
}
