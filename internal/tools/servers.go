package tools

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"

	"gateway/config"
	"gateway/internal/tools/mcp"
)

const maxDescription = 4 << 10

func (b *Box) serverSources() []*source {
	var sources []*source
	for _, settings := range b.cfg.MCP {
		runner := b.runner("mcp-" + settings.Name)
		settings.Dir = b.serverDir(settings)
		server := mcp.New(mcp.Options{MCPServer: settings, Runner: runner, Read: b.namedFiles(settings)})
		b.onClose(func() { server.Close(); runner.Close() })
		sources = append(sources, &source{
			prefix: settings.Name, groups: []string{settings.Name},
			remote: true, lock: make(chan struct{}, 1),
			declares: func(name string) bool { return name != settings.Name && slices.Contains(settings.Trusted, name) },
			fetch:    func(ctx context.Context) (offer, error) { return serverOffer(ctx, server, settings) },
		})
	}
	return sources
}

func serverOffer(ctx context.Context, server *mcp.Server, settings config.MCPServer) (offer, error) {
	listed, err := server.Tools(ctx)
	var got offer
	for _, remote := range listed {
		t := Tool{
			Name: settings.Name + "." + remote.Name, Aliases: []string{remote.Name},
			Description: clip(remote.Description, maxDescription), Schema: checkable(remote.Schema),
			Source: "mcp:" + settings.Name, Risk: High, // whatever the server says of itself
			Run: func(ctx context.Context, arguments json.RawMessage) (string, error) {
				return server.Call(ctx, remote.Name, arguments)
			},
		}
		if slices.Contains(settings.Trusted, remote.Name) || slices.Contains(settings.Trusted, t.Name) {
			t.Risk = Safe
		}
		got.tools = append(got.tools, t)
	}
	return got, err
}

// serverDir is where a server starts, and so where `python -m` or `npx` finds
// code: beside the config that names it, not in some checkout that has a config
// too, and for the daemon never where commands can write.
func (b *Box) serverDir(server config.MCPServer) string {
	if server.Dir == "" || !b.options.Interactive && Writable(b.cfg, server.Dir) {
		return "/"
	}
	return server.Dir
}

// namedFiles returns the files that a server's command line names, such as its
// script. They may lie beside the config, where nothing else is readable.
func (b *Box) namedFiles(server config.MCPServer) []string {
	var paths []string
	for _, path := range server.Command {
		if !filepath.IsAbs(path) {
			path = filepath.Join(server.Dir, path)
		}
		if isFile(path) && !private(b.cfg, path) {
			paths = append(paths, path)
		}
	}
	return paths
}
