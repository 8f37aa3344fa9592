package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"gateway/config"
	"gateway/internal/tools/fetch"
	"gateway/internal/tools/files"
)

// BuiltinSource is the Source of the tools that are part of the binary.
const BuiltinSource = "built-in"

// ReasonProperty is the argument, in a schema, by which a model speaks to a call's approver.
const ReasonProperty = `"reason":{"type":"string","description":"Why, in one short sentence, for the person who approves it."}`

// Builtin reports whether name is one of this package's built-in tools.
func Builtin(name string) bool {
	return slices.ContainsFunc(builtins(&config.Config{}), func(t Tool) bool { return t.Answers(name) })
}

func builtins(cfg *config.Config) []Tool {
	workspace := Workspace(cfg)
	internet := fetch.New(fetch.Options{AllowLocal: cfg.Switches.AllowLocalCrawl, SearXNGHosts: cfg.Switches.SearXNGAllowlist, MaxResult: maxResult})
	const (
		path     = `"filepath":{"type":"string","minLength":1,"description":"Path in the workspace."}`
		transfer = `"src":{"type":"string","minLength":1},"dst":{"type":"string","minLength":1},
			"overwrite":{"type":"boolean","description":"Replace dst if it exists."},` + ReasonProperty
	)
	all := []Tool{{
		Name: "read_file", Risk: Safe, ReadOnly: true, ShowsFile: true, Run: decoded(workspace.Read),
		Description: "Read a text file in the workspace. A long file comes in parts.",
		Schema: object(path+`,"offset":{"type":"integer","minimum":0,"description":"First line to read, from 1."},
			"limit":{"type":"integer","minimum":0,"description":"How many lines to read."}`, "filepath"),
	}, {
		Name: "write_file", Risk: High, Run: decoded(workspace.Write), Preview: previewed(workspace.PreviewWrite),
		Description: "Create or replace a file in the workspace, making folders as needed.",
		Schema:      object(path+`,"content":{"type":"string"},`+ReasonProperty, "filepath", "content"),
	}, {
		Name: "edit_file", Risk: High, Run: decoded(workspace.Edit), Preview: previewed(workspace.PreviewEdit),
		Description: "Replace exact text in a workspace file. It must occur once, unless replace_all is set.",
		Schema: object(path+`,"old_string":{"type":"string","minLength":1},"new_string":{"type":"string"},
			"replace_all":{"type":"boolean"},`+ReasonProperty, "filepath", "old_string", "new_string"),
	}, {
		Name: "list_files", Risk: Safe, ReadOnly: true, Run: decoded(workspace.List),
		Description: "List one folder of the workspace.",
		Schema: object(`"directory":{"type":"string","description":"The workspace itself by default."},
			"pattern":{"type":"string","description":"Only names that match, such as *.log."}`),
	}, {
		Name: "copy_file", Risk: High, Run: decoded(workspace.Copy), Preview: previewed(workspace.PreviewCopy),
		Description: "Copy a file within the workspace.",
		Schema:      object(transfer, "src", "dst"),
	}, {
		Name: "move_file", Risk: High, Run: decoded(workspace.Move), Preview: previewed(workspace.PreviewMove),
		Description: "Move or rename a file or folder within the workspace.",
		Schema:      object(transfer, "src", "dst"),
	}, {
		Name: "delete_file", Risk: High, Run: decoded(workspace.Delete), Preview: previewed(workspace.PreviewDelete),
		Description: "Delete a file, or an empty folder, in the workspace.",
		Schema:      object(path+","+ReasonProperty, "filepath"),
	}, {
		Name: "web_crawl", Risk: Safe, ReadOnly: true, ReadsWeb: true, Run: decoded(internet.Crawl),
		Description: "Fetch web pages and return their readable text.",
		Schema: object(`"urls":{"description":"One http or https URL, or a list of up to 5.",
			"anyOf":[{"type":"string"},{"type":"array","items":{"type":"string"},"minItems":1,"maxItems":5}]}`, "urls"),
	}, {
		Name: "searxng_search", Aliases: []string{"searxng"}, Risk: Safe, ReadOnly: true, ReadsWeb: true, Run: decoded(internet.Search),
		Description: "Search the web through SearXNG.",
		Schema: object(`"query":{"type":"string","minLength":1},"max_results":{"type":"integer","minimum":1,"maximum":50},
			"searxng_url":{"type":"string","description":"Leave out, unless you were told where SearXNG is."}`, "query"),
	}}
	for i := range all {
		all[i].Source = BuiltinSource
	}
	return all
}

func userHome(cfg *config.Config) string {
	if len(cfg.Homes) == 0 {
		return ""
	}
	return filepath.Dir(cfg.Homes[0])
}

// hidden lists what file tools refuse. They serve every channel alike, so what
// one channel hides is hidden from all. They run in this process, whose
// variables /proc would show to a workspace at the root.
func hidden(cfg *config.Config) []string {
	paths := append(slices.Clone(cfg.Private), "/proc")
	for _, channel := range append([]*config.Channel{cfg.Terminal}, cfg.Channels...) {
		if channel != nil {
			paths = append(paths, channel.Sandbox.Hide...)
		}
	}
	return paths
}

// object returns the schema of an object with these properties and no others.
func object(properties string, required ...string) json.RawMessage {
	schema := `{"type":"object","additionalProperties":false,"properties":{` + properties + `}`
	if len(required) > 0 {
		schema += `,"required":["` + strings.Join(required, `","`) + `"]`
	}
	return json.RawMessage(schema + "}")
}

func decoded[A any](run func(context.Context, A) (string, error)) runFunc {
	return func(ctx context.Context, raw json.RawMessage) (string, error) {
		var arguments A
		// To a schema 2.0 is an integer, but not to encoding/json until it has written it anew.
		var loose any
		if json.Unmarshal(raw, &loose) == nil {
			raw, _ = json.Marshal(loose)
		}
		if err := json.Unmarshal(raw, &arguments); err != nil {
			return "", fmt.Errorf("cannot read the arguments: %w", err)
		}
		return run(ctx, arguments)
	}
}

func previewed[A any](preview func(A) (files.Change, error)) func(json.RawMessage) (files.Change, error) {
	return func(raw json.RawMessage) (files.Change, error) {
		var arguments A
		if err := json.Unmarshal(raw, &arguments); err != nil {
			return files.Change{}, err
		}
		return preview(arguments)
	}
}

// Workspace returns the workspace as the file tools see it.
func Workspace(cfg *config.Config) *files.Workspace {
	return &files.Workspace{Dir: cfg.Gateway.Workspace, Private: hidden(cfg), Home: userHome(cfg), MaxResult: maxResult}
}
