package inbox

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"gateway/approval"
	"gateway/config"
	"gateway/internal/agent"
)

var withCommand = &config.Channel{Commands: []config.Command{{Name: "roll-back"}}, Servers: []*config.Server{{Name: "db"}}}

func TestWhatCountsAsAChatCommand(t *testing.T) {
	for text, want := range map[string]chatCommand{
		"/stop":                  {name: "stop", known: true},
		"  !Deny apr-1  too big": {name: "deny", text: "apr-1  too big", known: true},
		"/run\nls":               {name: "run", text: "ls", known: true, queues: true},
		"/roll_back v1":          {name: "roll-back", text: "v1", known: true, queues: true},
		"/helq":                  {name: "helq"},
		"/etc/hosts":             {},
		"/tmp is full":           {},
		"!important":             {},
		"/":                      {},
		"please /stop":           {},
	} {
		if got := parseCommand(text, withCommand); got != want {
			t.Errorf("%q: got %+v, want %+v", text, got, want)
		}
	}
}

func TestRunTakesTheCommandOutOfItsFence(t *testing.T) {
	for text, want := range map[string]agent.CommandArguments{
		"ls -l":                            {Command: "ls -l"},
		"`ls -l`":                          {Command: "ls -l"},
		"```ls -l```":                      {Command: "ls -l"},
		"```bash\nls\npwd\n```":            {Command: "ls\npwd"},
		"```ls\npwd```":                    {Command: "ls\npwd"},
		"`which ls` `pwd`":                 {Command: "`which ls` `pwd`"},
		"--unconfined ```\ngit up```":      {Command: "git up", Unconfined: true},
		"--background --unconfined `make`": {Command: "make", Unconfined: true, Background: true},
		"ls --unconfined":                  {Command: "ls --unconfined"},
		"--on web,db `uptime`":             {Command: "uptime", On: []string{"web", "db"}},
		"--on web, db --rolling id":        {Command: "id", On: []string{"web", "db"}, Rolling: true},
		"--on=web --on db id":              {Command: "id", On: []string{"web", "db"}},
		"--on= id":                         {Command: "id", On: []string{""}}, // no server's name, so it does not run here instead
	} {
		call, err := parseCommand("/run "+text, withCommand).call(withCommand, "id")
		if arguments, _ := json.Marshal(want); err != nil || call.Arguments != string(arguments) {
			t.Errorf("%q: got %s (%v), want %s", text, call.Arguments, err, arguments)
		}
	}
}

func TestRunWithServersLeftOutIsNotRunHere(t *testing.T) {
	for _, text := range []string{"--on", "--on uptime", "--on web,", "--rolling uptime", "--roling --on web cd app; ls", "-on web ls"} {
		if call, err := parseCommand("/run "+text, withCommand).call(withCommand, "id"); err == nil {
			t.Errorf("%q gives %s", text, call.Arguments)
		}
	}
}

func FuzzChatCommand(f *testing.F) {
	for _, seed := range []string{"/run ```sh\nls```", "!roll-back 'a b' \"c", "/run “x”", "/", "/run `", "/run --unconfined", "/run --on a, b id"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		command := parseCommand(text, withCommand)
		if !command.queues {
			return
		}
		call, err := command.call(withCommand, "id")
		var args agent.CommandArguments
		if err == nil && (json.Unmarshal([]byte(call.Arguments), &args) != nil || args.Unconfined && !strings.Contains(text, "--unconfined")) {
			t.Errorf("%q gives %s", text, call.Arguments)
		}
	})
}

func FuzzSafeName(f *testing.F) {
	for _, seed := range []string{"../x", `..\..\x`, "-rf", ".bashrc", "", "/", "..", "$(x) y.txt", strings.Repeat("語", 300)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if got := SafeName(name); !filepath.IsLocal(got) || strings.ContainsAny(got, "/\\$ \x00") || got[0] == '.' || got[0] == '-' || len(got) > 250 {
			t.Errorf("%q becomes %q", name, got)
		}
	})
}

func TestOnlyChatIsSearchedForLookalikes(t *testing.T) {
	ch := &config.Channel{Shell: config.Shell{Allow: true}}
	for via, runs := range map[approval.Via]bool{approval.ViaChat: false, approval.ViaSchedule: true} {
		q := Question{Source: approval.Source{From: approval.Person{Via: via}}, command: parseCommand("/run echo a » log", ch)}
		if _, err := q.Call(ch, 1); (err == nil) != runs {
			t.Errorf("via %s: got %v", via, err)
		}
	}
}
