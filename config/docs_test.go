package config

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
)

var update = flag.Bool("update", false, "rewrite the tables of docs/configuration.md")

func quoteAll(words []string) string { return "`" + strings.Join(words, "`, `") + "`" }

func typeName(k key) string {
	name := map[kind]string{
		kindText: "text", kindWord: "text", kindScript: "script", kindSecret: "secret", kindPath: "path", kindRule: "rule", kindHost: "host",
		kindURL: "URL", kindHTTPS: "HTTPS URL", kindBool: "boolean", kindInt: "integer", kindFloat: "number", kindDuration: "duration", kindEnum: quoteAll(k.values),
	}[k.kind]
	if name == "" {
		name = "mapping"
	}
	if k.list {
		name += " list"
	}
	return name
}

// referenceTables returns the Markdown table of each block, and of the switches.
func referenceTables() map[string]string {
	tables := map[string]string{"switches": "| Variable | Values | Effect |\n|---|---|---|\n"}
	for _, t := range toggles() {
		tables["switches"] += fmt.Sprintf("| `%s` | %s | %s |\n", t.name, strings.TrimSuffix(quoteAll(t.values), "``"), t.doc)
	}
	for blocks := []*block{rootWith(Platforms)}; len(blocks) > 0; blocks = blocks[1:] {
		b := blocks[0]
		if tables[b.name] != "" {
			continue
		}
		for _, k := range b.keys {
			name := strings.TrimSpace(b.name + " " + k.platform)
			if tables[name] == "" {
				tables[name] = "| Key | Type | Default | Meaning |\n|---|---|---|---|\n"
			}
			def := strings.TrimSuffix("`"+k.def+"`", "``")
			if k.required {
				def = "required"
			}
			tables[name] += fmt.Sprintf("| %s | %s | %s | %s |\n", quoteAll(slices.Concat([]string{k.name}, k.aliases)), typeName(k), def, k.meaning())
			if k.of != nil {
				blocks = append(blocks, k.of)
			}
		}
	}
	return tables
}

func TestDocsListEveryKeyAndSwitch(t *testing.T) {
	const path = "../docs/configuration.md"
	data, err := os.ReadFile(path)
	must(t, err)
	page := string(data)
	for name, table := range referenceTables() {
		marker := "<!-- table: " + name + " -->\n"
		before, rest, ok := strings.Cut(page, marker)
		written, after, _ := strings.Cut(rest, "\n\n")
		switch {
		case !ok:
			t.Errorf("the page lacks %s", marker)
		case *update:
			page = before + marker + table + "\n" + after
		case written+"\n" != table:
			t.Errorf("the table of %s is out of date; run: go generate ./config", name)
		}
	}
	if *update {
		write(t, path, page)
	}
	for _, p := range Platforms {
		for _, n := range p.Needs() {
			if !strings.Contains(page, "`"+n.Variable+"`") {
				t.Errorf("the page lacks %s", n.Variable)
			}
		}
	}
}

func TestExampleLoadsCleanly(t *testing.T) {
	example, err := filepath.Abs("../gateway.example.yaml")
	must(t, err)
	isolate(t)
	setenv(t, "SLACK_BOT_TOKEN=a SLACK_APP_TOKEN=b TELEGRAM_BOT_TOKEN=c DISCORD_BOT_TOKEN=d")
	_, findings := load(Options{File: example})
	equal(t, report(findings), "")
}

func TestSchemaAgreesWithTheLoader(t *testing.T) {
	var schema jsonschema.Schema
	must(t, json.Unmarshal(Schema(Platforms), &schema))
	resolved, err := schema.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	must(t, err)
	example, err := os.ReadFile("../gateway.example.yaml")
	must(t, err)
	for text, valid := range map[string]bool{
		string(example): true, everything: true, "x-a: 1\nagent: {memory: true}": true,
		"gateway: {prot: 1}": false, "gateway: {port: 70000}": false, bot + "approval_mode: chanel}}": false,
		bot + "allow_shell: maybe}}": false, "commands: {a: {ask: no}}": false,
	} {
		var instance any
		must(t, json.Unmarshal(ParseYAML("", []byte(text), &Findings{}).JSON(), &instance))
		if err := resolved.Validate(instance); (err == nil) != valid {
			t.Errorf("%s: %v", text, err)
		}
	}
}
