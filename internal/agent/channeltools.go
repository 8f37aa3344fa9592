package agent

import (
	"cmp"
	"encoding/json"
	"slices"

	"gateway/config"
	"gateway/internal/tools"
)

// The tools that a channel gives, and that package execute carries out.
const (
	ExecuteCommand = "execute_command"
	ExecuteCode    = "execute_code"
	SendFile       = "send_file"
	JobOutput      = "job_output"
	StopJob        = "stop_job"
)

// NamedSource is the [tools.Tool.Source] of a named command.
const NamedSource = "commands"

// ShellAliases are the other names of [ExecuteCommand].
var ShellAliases = []string{"shell", "shell_command", "acp_execute_command"}

// ChannelTool reports whether name is a tool that a channel gives, not a [tools.Box].
func ChannelTool(name string) bool {
	return name == ExecuteCommand || name == ExecuteCode || name == SendFile || slices.Contains(ShellAliases, name)
}

// CommandArguments holds the arguments of any tool that runs a command.
type CommandArguments struct {
	Command    string   `json:"command,omitempty"`
	Code       string   `json:"code,omitempty"`
	Args       []string `json:"args,omitempty"`
	Cwd        string   `json:"cwd,omitempty"`
	Timeout    float64  `json:"timeout,omitempty"` // seconds
	Unconfined bool     `json:"unconfined,omitempty"`
	ReadOnly   bool     `json:"read_only,omitempty"`
	Background bool     `json:"background,omitempty"`
	Hosts      []string `json:"hosts,omitempty"`
	On         []string `json:"on,omitempty"`
	Rolling    bool     `json:"rolling,omitempty"`
}

// JobArguments holds the arguments of [JobOutput] and [StopJob].
type JobArguments struct {
	ID string `json:"id"`
}

// FileArguments holds the arguments of [SendFile].
type FileArguments struct {
	Path string `json:"filepath"`
}

func channelTool(name, description, schema string, risk tools.Risk) tools.Tool {
	return tools.Tool{
		Name: name, ModelName: name, Description: description, Source: tools.BuiltinSource, Risk: risk,
		Schema: json.RawMessage(`{"type":"object","additionalProperties":false,` + schema + `}`),
	}
}

// ShellTool returns [ExecuteCommand] as a channel offers it.
func ShellTool(ch *config.Channel) tools.Tool {
	tool := channelTool(ExecuteCommand, "Run a command line in bash, with no input and no terminal. It returns the exit code and the output. "+
		"A person may have to approve it first; you need not ask.", commandSchema(ch), tools.Critical)
	tool.Aliases = ShellAliases
	return tool
}

// ChannelTools returns the tools that a channel gives to an agent that lists the given ones.
func ChannelTools(ch *config.Channel, listed []string, uploads bool) []tools.Tool {
	var list []tools.Tool
	add := func(name, description, schema string, risk tools.Risk) *tools.Tool {
		list = append(list, channelTool(name, description, schema, risk))
		return &list[len(list)-1]
	}
	if ch.Shell.Allow {
		list = append(list, ShellTool(ch))
	}
	if ch.Shell.Allow && slices.Contains(listed, ExecuteCode) {
		add(ExecuteCode, "Run Python code, and return what it prints.",
			`"required":["code"],"properties":{"code":{"type":"string","minLength":1},`+tools.ReasonProperty+`}`, tools.Critical)
	}
	if chosen := slices.Contains(listed, SendFile); uploads && (chosen || ch.Shell.Allow) {
		risk := tools.Medium // it reads the workspace, which otherwise takes a command
		if chosen {
			risk = tools.Safe
		}
		add(SendFile, "Upload a file from the workspace to this chat.",
			`"required":["filepath"],"properties":{"filepath":{"type":"string","minLength":1},`+tools.ReasonProperty+`}`, risk).ShowsFile = true
	}
	for _, c := range ch.Commands {
		add(c.Name, cmp.Or(c.Description, "Run the operator's command "+c.Name+"."),
			namedSchema(&c), tools.Critical).Source = NamedSource
	}
	return list
}

// JobTools returns the tools for a conversation's jobs, on a channel that can have any.
// They go after all others, so that a configured tool keeps its name.
func JobTools(ch *config.Channel) []tools.Tool {
	inBackground := func(c config.Command) bool { return c.Background }
	if ch.Platform.Name == config.Terminal || !ch.Shell.Allow && !slices.ContainsFunc(ch.Commands, inBackground) {
		return nil
	}
	const schema = `"required":["id"],"properties":{"id":{"type":"string"}}`
	list := []tools.Tool{
		channelTool(JobOutput, "Show the state and the newest output of a job of this conversation.", schema, tools.Safe),
		channelTool(StopJob, "Stop a job of this conversation.", schema, tools.Safe),
	}
	list[0].ReadOnly, list[1].ReadOnly = true, true // both are safe to repeat, and a stop has its own audit entry
	return list
}

func commandSchema(ch *config.Channel) string {
	properties := `"command":{"type":"string","minLength":1},` + tools.ReasonProperty + "," +
		`"cwd":{"type":"string","description":"The folder to start in. The default is the workspace."},` +
		`"timeout":{"type":"number","exclusiveMinimum":0,"description":"Seconds, to lower the time limit."},` +
		`"unconfined":{"type":"boolean","description":"Leave the sandbox, for a step that it rules out. A person must always approve this."},`
	properties += `"hosts":{"type":"array","maxItems":16,"items":{"type":"string"},"description":` +
		`"Hosts that it will connect to besides those in its URLs, as name or name:port, so that one approval covers them."},`
	if ch.Platform.Name != config.Terminal {
		properties += `"background":{"type":"boolean","description":"Run it as a job: the call returns at once, and you get the result when it ends."},`
	}
	if len(ch.Servers) > 0 {
		properties += `"on":{"type":"array","items":{"type":"string"},"description":"Servers' names or tags, to run it on each of them and not here."},` +
			`"rolling":{"type":"boolean","description":"With on: one server at a time, stopping at the first failure."},`
	}
	switch {
	case (!ch.OnHost() || ch.Sandbox.Off) && len(ch.Servers) > 0:
		properties += `"read_only":{"type":"boolean","description":"Only with on: run unable to write anything or use the network."}`
	case !ch.OnHost() || ch.Sandbox.Off:
		properties += `"read_only":{"type":"boolean","description":"Not available here; leave it out."}`
	case ch.Shell.AutoApproveReadOnly && ch.Environment == nil:
		properties += `"read_only":{"type":"boolean","description":"Run at once with no approval, unable to write anything or use the network. Prefer it for looking."}`
	default:
		properties += `"read_only":{"type":"boolean","description":"Run unable to write anything or use the network."}`
	}
	return `"required":["command"],"properties":{` + properties + `}`
}
