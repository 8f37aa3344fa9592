package config

import (
	"slices"
	"strings"
)

func (l *loader) mcpServers(named *Value) []MCPServer {
	var servers []MCPServer
	for _, v := range named.Entries() {
		if !onlyOf(v.Key, lower+upper+digits+"_-.") {
			l.findings.Errorf(v.keyPos, "an MCP server's name is letters, digits, dots, dashes and underscores")
		}
		if !v.Get("enabled").Bool() {
			continue
		}
		s := MCPServer{Name: v.Key, Command: l.mcpCommand(v.Get("command"), v.Get("args"))}
		l.decode(v, &s, Platform{})
		for _, entry := range v.Get("env").Entries() {
			checkVariableName(entry)
		}
		for _, entry := range v.Get("headers").Entries() {
			if !onlyOf(entry.Key, lower+upper+digits+"_-") || strings.ContainsAny(entry.text, "\r\n") {
				entry.Errorf("a header is a plain name with a value on one line")
			}
		}
		switch started, called := v.Get("command").Present(), v.Get("url").Present(); {
		case started == called:
			l.findings.Errorf(v.keyPos, "MCP server %s needs exactly one of command and url", v.name())
		case started && v.Get("headers").Present():
			v.Get("headers").Errorf("headers go with url; a command takes env")
		case called && (v.Get("env").Present() || v.Get("args").Present()):
			v.Get("url").Errorf("env and args go with command; a url takes headers")
		case s.URL == "" && len(s.Command) == 0:
			l.findings.Warnf(v.keyPos, "MCP server %s is left out, since its command or url is empty", v.name())
		default:
			if command := v.Get("command"); started && (command.src.path != "" || command.src.layer != layerManaged) {
				s.Dir = command.src.dir
			}
			servers = append(servers, s)
		}
	}
	return servers
}

// mcpCommand splits a command that is one value, and not a list, unless it has args.
func (l *loader) mcpCommand(command, args *Value) []string {
	words := command.Strings()
	if len(words) == 1 && command.single && !args.Present() {
		var err error
		if words, err = splitWords(words[0]); err != nil {
			command.Errorf("the command %v; no shell runs it, so give a program and its args", err)
		}
	}
	if len(words) == 0 || words[0] == "" {
		return nil
	}
	if strings.Contains(words[0], "/") {
		words[0] = l.absolute(command.src.dir, words[0])
	}
	return slices.Concat(words, args.Strings())
}
