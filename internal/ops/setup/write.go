package setup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"gateway/config"
	"gateway/config/secret"
	"gateway/internal/ops/lint"
	"gateway/internal/tools"
)

// harmless are rules for programs that no argument can make write, run another or show a file.
const harmless = `[uptime, "df *", "free *", "uname *", whoami, hostname, nproc]`

// write saves all the files or none, and only a config that the daemon will take.
func (w *wizard) write(ctx context.Context) error {
	env, example := w.place.beside(config.EnvFileName), w.place.beside(".gateway/tools/example.py")
	err := w.place.create(env, w.envFile(), true)
	if err == nil {
		err = w.place.create(w.place.config, w.configFile(), false)
	}
	withExample := !exists(example) && !exists(w.place.beside(".praisonai/tools/example.py")) // ours would replace it
	if err == nil && withExample {
		err = w.place.create(example, tools.Example, false)
	}
	if err == nil {
		_, _, findings := lint.Load(ctx, config.Options{File: w.place.config, Platforms: w.Platforms.Config()})
		err = findings.Err()
	}
	if err != nil {
		return errors.Join(fmt.Errorf("nothing was written: %w", err), w.place.undo())
	}

	w.say("\nWrote %s\n      %s (the secrets; keep it out of version control)", w.place.config, env)
	if withExample {
		w.say("      %s", example)
	}
	return nil
}

func (w *wizard) envFile() string {
	text := "# Secrets for the config beside this file. Keep its mode at 0600.\n"
	add := func(name string, value secret.Value) {
		if !value.Empty() {
			text += name + "=" + value.Reveal() + "\n"
		}
	}
	for _, k := range w.platform.Needs() {
		add(k.Variable, w.conn.Own[k.Name])
	}
	add(w.model.Provider.KeyVariable(), w.model.APIKey)
	return text
}

// configFile ends inside the channel, so that pairing has only a line to add.
func (w *wizard) configFile() string {
	var b strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&b, format+"\n", args...) }
	line("# A saved change takes effect at once; `gateway lint` checks it first.")
	line("# ${NAME} is a line of %s beside this file, or a variable.\n", config.EnvFileName)
	if w.place.service != nil {
		line("gateway:\n  state_dir: %s", config.ServiceStateDir)
		line("  workspace: %s # where commands start, and all that they may write\n", config.ServiceWorkspace)
	}

	line("agents:\n  assistant:\n    model: %s", scalar(w.Model))
	if w.BaseURL != "" {
		line("    base_url: %s", scalar(w.BaseURL))
	}
	if !w.model.APIKey.Empty() {
		line("    api_key: ${%s}", w.model.Provider.KeyVariable())
	}
	line("    instructions: You help look after this server. Be brief, and say what you ran.")
	line("    tools: [edit_file, write_file] # besides the shell; see `gateway tools list --channel %s`\n", w.platform.Name)

	line("permissions:\n  allow: %s # these only report, and run unasked\n", harmless)

	line("sandbox:\n  hosts: [] # reached unasked, such as github.com; a command that wants another host asks")
	if w.LookOnly {
		line("  read: [%s] # also for look-only calls", logFolder)
	}
	line("")

	line("channels:\n  %s:", w.platform.Name)
	for _, k := range w.platform.Needs() {
		line("    %s: ${%s}", k.Name, k.Variable)
	}
	if w.conn.APIURL != "" {
		line("    api_url: %s", scalar(w.conn.APIURL))
	}
	line("    allow_shell: true # commands are confined to the workspace")
	line("    auto_approve_shell: false # the owner approves the rest")
	line("    auto_approve_readonly: %t # true: calls that cannot write or use the network run unasked", w.LookOnly)
	line("    allowed_users: [] # the ids of others who may ask")
	if w.Owner != "" {
		b.WriteString(ownerLine(w.Owner))
	}
	return b.String()
}

func ownerLine(id string) string { return "    owner_user_id: " + scalar(id) + "\n" }

func (w *wizard) saveOwner(id string) error {
	f, err := os.OpenFile(w.place.config, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteString(ownerLine(id))
	return errors.Join(err, f.Close())
}

// scalar quotes text for YAML, whose double quotes take all of Go's escapes.
func scalar(text string) string { return strconv.Quote(strings.ReplaceAll(text, "${", "$${")) }
