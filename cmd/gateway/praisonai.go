package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"gateway/shell"
)

// fromPraisonAI takes the arguments of a PraisonAI command line. It returns ours where they
// mean the same, and otherwise an error that says what to type. Our own pass through unchanged.
func fromPraisonAI(args []string) ([]string, error) {
	if len(args) > 1 && args[0] == "gateway" { // praisonai gateway start
		args = args[1:]
	}
	if len(args) == 0 {
		return args, nil
	}
	first, rest := args[0], args[1:]
	if flag, _, _ := strings.Cut(first, "="); flag == "--agent-file" || flag == "--workflow" {
		return slices.Concat([]string{"run"}, args), nil
	}
	switch {
	case isCommand(first), strings.HasPrefix(first, "-"):
		return args, nil
	case first == "code" && !slices.ContainsFunc(rest, func(arg string) bool { return !strings.HasPrefix(arg, "-") }):
		return nil, instead("there is no `code` command; an agent with a shell in this folder is", "chat", rest)
	case first == "code":
		return nil, instead("there is no `code` command; an agent with a shell in this folder is", "run", rest)
	case first == "research":
		return nil, instead("there is no `research` command; an agent that searches and reads the web is", "run --tools searxng_search,web_crawl", rest)
	case first == "browser":
		return nil, instead("there is no `browser` command, and no agent drives a browser; the web console, which has a chat, is served by", "start", rest)
	case first == "onboard", first == "setup":
		return nil, instead("a first config is written by", "init", nil)
	case first == "bot":
		return nil, instead("every bot of the config, or of bot.yaml, is run by", "start", nil)
	case first == "pairing":
		return nil, instead("people are paired with `gateway pair approve CODE`; to see the codes", "pair list", nil)
	case filepath.Ext(first) == ".yaml", filepath.Ext(first) == ".yml":
		return nil, instead("to run a file of agents", "run --agent-file", args)
	}
	hint := "see `gateway --help`."
	if near := root.SuggestionsFor(first); len(near) > 0 {
		hint = "did you mean " + strings.Join(near, " or ") + "?"
	}
	return nil, instead(fmt.Sprintf("unknown command %.60q; %s To send it to an agent as a prompt", first, hint), "run", args)
}

func isCommand(name string) bool {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	found, _, err := root.Find([]string{name})
	return err == nil && found != root || strings.HasPrefix(name, "__complete")
}

func instead(why, command string, args []string) error {
	return fmt.Errorf("%s:\n  %s", why, inert(strings.TrimSpace("gateway "+command+" "+shell.Quote(args...))))
}
