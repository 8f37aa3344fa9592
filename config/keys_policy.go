package config

var permissionsBlock = block{
	name: "permissions",
	keys: []key{
		{name: "deny", kind: kindRule, list: true, filled: true, adds: true, doc: "Commands that are refused."},
		{name: "ask", kind: kindRule, list: true, filled: true, adds: true, doc: "Commands that need a person, even under auto-approval."},
		{name: "allow", kind: kindRule, list: true, trusted: true, doc: "Commands that run unasked."},
		{name: "default", kind: kindEnum, values: []string{"ask", "deny"}, def: "ask", doc: "For a command that nothing else settles."},
	},
}

var sandboxBlock = block{
	name: "sandbox",
	keys: []key{
		{name: "write", kind: kindPath, list: true, doc: "Writable, besides the workspace."},
		{name: "read", kind: kindPath, list: true, doc: "Readable, though hidden by default."},
		{name: "hide", kind: kindPath, list: true, filled: true, adds: true, doc: "Not readable. A channel or a higher layer adds to it."},
		{name: "sockets", kind: kindPath, list: true, doc: "Unix sockets that may be reached."},
		{name: "hosts", kind: kindWord, list: true, doc: "Reachable under an environment's `network: allowlist`."},
		{name: "env", kind: kindWord, list: true, doc: "Names of the daemon's variables to pass on."},
		{name: "network", kind: kindBool, def: "true", doc: "Whether commands may use the network."},
		{name: "escalate", kind: kindBool, def: "true", doc: "Whether a call may ask to run unconfined."},
		{name: "guard_attributes", kind: kindBool, def: "true", doc: "With `false`, commands can change the modes and times of all that the daemon's user owns. For hosts where the guard cannot run."},
	},
}

var commandBlock = block{
	name:  "commands.NAME",
	whole: true,
	keys: []key{
		{name: "run", kind: kindScript, required: true, doc: "The script; arguments arrive as `\"$@\"`."},
		{name: "description", kind: kindWord, doc: "Shown in `/help` and to the model."},
		{name: "cwd", kind: kindPath, doc: "Default: where other commands start."},
		{name: "timeout", kind: kindDuration, min: 1, doc: "Default: the channel's `shell_timeout`."},
		{name: "users", kind: kindWord, list: true, doc: "Who may run it. Default: everyone admitted."},
		{name: "ask", kind: kindBool, def: "true", doc: "Whether it needs approval."},
		{name: "unconfined", kind: kindBool, def: "false", doc: "Runs it outside the sandbox."},
		{name: "detach", kind: kindBool, def: "false", doc: "Lets what it starts outlive it."},
	},
	hints: []hint{{"command", "run"}, {"script", "run"}, {"dir", "cwd"}},
}

var backends = []string{"local", "docker", "e2b", "modal", "daytona", "flyio"}

var environmentBlock = block{
	name: "environment",
	keys: []key{
		{name: "backend", kind: kindEnum, values: backends, doc: "Default: `docker` when an image is named, else `local`."},
		{name: "image", kind: kindWord, filled: true, doc: "The container image."},
		{name: "packages", kind: kindBlock, of: &packagesBlock, doc: "Installed first."},
		{name: "setup", kind: kindScript, list: true, doc: "Scripts that run once, after the packages; a single value is one script."},
		{name: "env", kind: kindTexts, doc: "Variables for every command."},
		{name: "working_dir", kind: kindWord, filled: true, doc: "Where commands start, inside the environment."},
		{name: "mount_paths", kind: kindWord, list: true, filled: true, trusted: true, doc: "Host folders to show inside, as `SOURCE`, `SOURCE:TARGET` or `SOURCE:TARGET:ro`."},
		{name: "resources", kind: kindBlock, of: &resourcesBlock, doc: "Limits."},
		{name: "network", kind: kindEnum, values: []string{"off", "allowlist", "full"}, doc: "`allowlist` reaches only `sandbox.hosts`."},
	},
}

var packagesBlock = block{
	name: "environment.packages",
	keys: []key{
		{name: "pip", kind: kindText, list: true, doc: "Python packages."},
		{name: "apt", kind: kindWord, list: true, doc: "Debian packages."},
	},
}

var resourcesBlock = block{
	name: "environment.resources",
	keys: []key{
		{name: "cpu", kind: kindFloat, max: 1024, doc: "Cores; may be a fraction."},
		{name: "memory_mb", kind: kindInt, min: 1, max: 1 << 24, doc: "Memory in MiB."},
		{name: "gpu", kind: kindWord, doc: "The GPU, as the back end names it."},
	},
}
