// Package manual_test checks that the configs in the README and docs/ pass `gateway lint`, and that links resolve.
package manual_test

import (
	"bytes"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"gateway/channels/all"
	"gateway/config"
	"gateway/internal/ops/lint"
)

const root = "../.."

// page is what the tests need of one Markdown file.
type page struct {
	anchors, links []string
	blocks         []yamlBlock
}

type yamlBlock struct {
	line int
	text string
}

var notInAnchors = regexp.MustCompile(`[^\pL\pN_ -]`)

// anchor names a heading as GitHub does, which numbers the repeats of a name.
func anchor(heading string, taken []string) string {
	base := strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	name := base
	for n := 1; slices.Contains(taken, name); n++ {
		name = fmt.Sprint(base, "-", n)
	}
	return name
}

func parse(source []byte) (p page) {
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch n := node.(type) {
		case *ast.Heading:
			p.anchors = append(p.anchors, anchor(string(n.Lines().Value(source)), p.anchors))
		case *ast.Link:
			p.links = append(p.links, string(n.Destination))
		case *ast.Image:
			p.links = append(p.links, string(n.Destination))
		case *ast.FencedCodeBlock:
			if string(n.Language(source)) == "yaml" {
				line := 1 + bytes.Count(source[:n.Info.Segment.Start], []byte("\n"))
				p.blocks = append(p.blocks, yamlBlock{line, string(n.Lines().Value(source))})
			}
		}
		return ast.WalkContinue, nil
	})
	return p
}

// readManual returns each page by its path from the root.
func readManual(t *testing.T) map[string]page {
	t.Helper()
	docs, err := filepath.Glob(root + "/docs/*.md")
	must(t, err)
	pages := map[string]page{}
	for _, path := range append(docs, root+"/README.md", root+"/CHANGELOG.md") {
		source, err := os.ReadFile(path)
		must(t, err)
		pages[strings.TrimPrefix(path, root+"/")] = parse(source)
	}
	return pages
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestLinksResolveAndTheReadmeListsEveryPage(t *testing.T) {
	pages := readManual(t)
	for name, p := range pages {
		if name != "README.md" && !slices.Contains(pages["README.md"].links, name) {
			t.Errorf("README.md does not link to %s", name)
		}
		for _, link := range p.links {
			to, err := url.Parse(link)
			must(t, err)
			if to.IsAbs() {
				continue
			}
			target := name
			if to.Path != "" {
				target = filepath.Join(filepath.Dir(name), to.Path)
			}
			if _, err := os.Stat(filepath.Join(root, target)); err != nil {
				t.Errorf("%s links to %s, which is missing", name, link)
			} else if to.Fragment != "" && !slices.Contains(pages[target].anchors, to.Fragment) {
				t.Errorf("%s links to %s, but %s has no such heading", name, link, target)
			}
		}
	}
}

// A YAML block is a config unless it is on the page about workflows, or its first line names another file.
func TestConfigsLintClean(t *testing.T) {
	linted := 0
	for name, p := range readManual(t) {
		for _, block := range p.blocks {
			if name == "docs/workflows.md" || strings.HasPrefix(block.text, "# alertmanager.yml\n") {
				continue
			}
			linted++
			t.Run(fmt.Sprint(name, ":", block.line), func(t *testing.T) {
				for _, f := range lintBlock(t, block.text) {
					if !strings.Contains(f.String(), "this host cannot confine") {
						t.Error(f)
					}
				}
			})
		}
	}
	if linted == 0 {
		t.Error("found no YAML block")
	}
}

func lintBlock(t *testing.T, block string) (findings config.Findings) {
	t.Helper()
	file := install(t, block)
	if strings.HasPrefix(block, "# "+config.NodeFile+"\n") {
		_, findings = config.LoadNode(file)
	} else {
		_, _, findings = lint.Load(t.Context(), config.Options{File: file, Platforms: all.Platforms.Config()})
	}
	return findings
}

// firstBot lies below each block, since most are meant to be added to a config that has a bot.
const firstBot = `
channels:
  slack:
    token: xoxb-of-the-manual-1
    app_token: xapp-of-the-manual-1
    owner_user_id: U012345
    approval_channel: C012345
    approval_users: [U012345]
    allow_shell: true
    auto_approve_shell: false
`

var reference = regexp.MustCompile(`\$\{(\w+)\}`)

// install saves a block in a new home, sets the variables that it needs, and returns the config's path.
func install(t *testing.T, block string) string {
	t.Helper()
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		t.Setenv(name, "") // so that it is put back afterwards
		must(t, os.Unsetenv(name))
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	for _, match := range reference.FindAllStringSubmatch(block, -1) {
		t.Setenv(match[1], "k3y-of-the-manual-77")
	}
	t.Setenv("GATEWAY_DATABASE_URL", "postgres://gateway@db.example.com/gateway")
	t.Setenv("GATEWAY_ALLOW_LOCAL_TOOLS", "true")

	managed := t.TempDir()
	must(t, os.WriteFile(filepath.Join(managed, "bot.yaml"), []byte(firstBot), 0o600))
	t.Setenv("GATEWAY_MANAGED_CONFIG_DIR", managed)

	dir := filepath.Join(home, "bot")
	must(t, os.MkdirAll(filepath.Join(dir, ".gateway"), 0o700))
	if strings.HasPrefix(block, "# .gateway/environment.yaml\n") {
		must(t, os.WriteFile(filepath.Join(dir, ".gateway/environment.yaml"), []byte(block), 0o600))
		block = "channels: {console: {allow_shell: true, auto_approve_shell: false}}"
	}
	path := filepath.Join(dir, "gateway.yaml")
	must(t, os.WriteFile(path, []byte(block), 0o600))
	return path
}
