package inbox

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"gateway/channels"
	"gateway/config"
	"gateway/internal/agent"
	"gateway/internal/agent/llm"
	"gateway/shell"
)

// chatCommand is a message that starts with / or !.
type chatCommand struct {
	name   string
	text   string // what follows the name
	known  bool
	queues bool // /run and named commands take their turn like a message
}

func (c chatCommand) decides() bool { return c.name == "approve" || c.name == "deny" }

// typedID reads the id of a request or a grant, which a phone may have capitalised or a chat shown as code.
func typedID(text string) string { return strings.ToLower(unfence(text)) }

// parseCommand returns the zero value for ordinary text, such as a path or "!important".
func parseCommand(text string, ch *config.Channel) chatCommand {
	text = strings.TrimSpace(text)
	if !strings.HasPrefix(text, "/") && !strings.HasPrefix(text, "!") {
		return chatCommand{}
	}
	name, rest := firstWord(text[1:])
	c := chatCommand{name: strings.ToLower(name), text: rest}
	// Telegram's menu has no dashes.
	named := func(n config.Command) bool { return n.Name == c.name || strings.ReplaceAll(n.Name, "-", "_") == c.name }
	if i := slices.IndexFunc(ch.Commands, named); i >= 0 {
		c.name, c.known, c.queues = ch.Commands[i].Name, true, true
		return c
	}
	c.known = Builtin(c.name)
	c.queues = c.name == "run"
	// Only a lone "/word" is taken for a mistyped command.
	isWord := name != "" && !strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) })
	if !c.known && (text[0] == '!' || !isWord || rest != "") {
		return chatCommand{}
	}
	return c
}

// NamedCommand returns the named command that text, such as "/deploy v2", calls on a channel, or nil.
func NamedCommand(text string, ch *config.Channel) *config.Command {
	return ch.Command(parseCommand(text, ch).name)
}

func firstWord(text string) (word, rest string) {
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		return text[:i], strings.TrimSpace(text[i:])
	}
	return text, ""
}

// unwrapped returns what follows a command's name, with /run's flags and code fence taken off its Command.
func (c chatCommand) unwrapped() (args agent.CommandArguments) {
	if args.Command = c.text; c.name != "run" {
		return args
	}
	for {
		args.Command = unfence(args.Command)
		switch flag, rest := firstWord(args.Command); flag {
		case "--unconfined":
			args.Unconfined, args.Command = true, rest
		case "--background":
			args.Background, args.Command = true, rest
		case "--rolling":
			args.Rolling, args.Command = true, rest
		default:
			names, given := strings.CutPrefix(flag, "--on=")
			if flag == "--on" {
				names, rest = firstWord(rest)
			} else if !given {
				return args
			}
			for more := ""; strings.HasSuffix(names, ",") && rest != ""; names += more { // as in `--on web, db`
				more, rest = firstWord(rest)
			}
			args.On, args.Command = append(args.On, strings.Split(names, ",")...), rest
		}
	}
}

// call turns /run or a named command into the tool call that a model would have made.
func (c chatCommand) call(ch *config.Channel, id string) (llm.Call, error) {
	run := c.unwrapped()
	tool, text, arguments := agent.ExecuteCommand, run.Command, any(run)
	var err error
	if named := ch.Command(c.name); named != nil {
		tool = named.Name
		arguments, err = typedArguments(named, ch.Platform.Prefix, text)
	} else {
		err = checkRun(run, ch)
	}
	if err != nil {
		return llm.Call{}, err
	}
	encoded, err := json.Marshal(arguments)
	return llm.Call{ID: id, Name: tool, Arguments: string(encoded)}, err
}

// checkRun refuses a /run that may not be what its sender meant.
func checkRun(run agent.CommandArguments, ch *config.Channel) error {
	prefix := ch.Platform.Prefix
	switch first, _ := firstWord(run.Command); {
	case strings.HasPrefix(first, "-"): // the shell would go on with the rest of the line, and on this host
		return Mistyped("Not run: I do not know " + channels.Span(channels.Cut(first, 40)) +
			". The flags are `--on`, `--rolling`, `--background` and `--unconfined`.")
	case len(run.On) > 0 && len(ch.Servers) == 0:
		return Mistyped(noServers)
	case len(run.On) == 0 && run.Rolling, len(run.On) > 0 && first == "":
		return Mistyped(fmt.Sprintf("Name the servers and then the command, as in `%[1]srun --on web uptime`. `%[1]sservers` lists them.", prefix))
	case first == "":
		return Mistyped("Give a command to run, such as " + channels.Span(prefix+"run uname -a") + ".")
	}
	return nil
}

func typedArguments(named *config.Command, prefix, text string) (any, error) {
	args, err := shell.Split(text)
	if err != nil {
		return nil, Mistyped("I cannot read those arguments: " + channels.Escape(err.Error()))
	}
	if len(named.Params) == 0 {
		return agent.CommandArguments{Args: args}, nil
	}
	values, err := named.NameArgs(args)
	if err != nil {
		return nil, Mistyped("Not run: " + channels.Escape(err.Error()) + ".\nUsage: " + channels.Span(prefix+named.Usage()))
	}
	return values, nil
}

// unfence takes a command out of a code block or a code span.
func unfence(text string) string {
	if inner, ok := cutAround(text, "```"); ok {
		language, body, _ := strings.Cut(inner, "\n")
		if slices.Contains([]string{"sh", "bash", "shell", "zsh", "console"}, strings.TrimSpace(language)) && strings.TrimSpace(body) != "" {
			inner = body
		}
		return strings.TrimSpace(inner)
	}
	if inner, ok := cutAround(text, "`"); ok && !strings.Contains(inner, "`") {
		return strings.TrimSpace(inner)
	}
	return text
}

func cutAround(text, mark string) (string, bool) {
	inner, before := strings.CutPrefix(text, mark)
	inner, after := strings.CutSuffix(inner, mark)
	return inner, before && after
}
