package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"gateway/test/sim/sshdtest"
	"gateway/test/sim/telegramsim"
)

// servers times `uname -s` on many servers with warm connections, from the message to the folded answer,
// beside the usual tools, as far as they are installed. All the servers are one sshd on loopback addresses.
func (b *bench) servers() {
	n, rounds := 50*b.scale, max(min(b.turns, 30)/b.scale, 3)
	sshd := must(sshdtest.New(sshdtest.Options{Addresses: n}))
	b.atEnd(sshd.Close)

	s := b.gateway(telegramsim.New(), open)
	key := must(s.site.Command(b.ctx, "servers", "key").Output())
	check(sshd.InstallNode(sshdtest.Node{Binary: b.binary, PublicKey: strings.TrimSpace(string(key))}))
	var users []string // each round has a newcomer, who meets no rate limit
	for i := range rounds + 3 {
		users = append(users, s.chat.User(i+1))
	}
	var config strings.Builder
	fmt.Fprintf(&config, "permissions: {allow: [uname -s]}\nx-users: &users [%s]\nservers:\n", strings.Join(users, ", "))
	for i, login := range sshd.Logins() {
		fmt.Fprintf(&config, "  web-%d: {ssh: %q, host_key: %q, tags: [web], users: *users}\n", i+1, login, sshd.HostKey())
	}
	s.configure(open, config.String())
	s.start()
	idle := ownMemory(s.pid())

	run := func(int) time.Duration {
		time.Sleep(80 * time.Millisecond)
		return s.ask("/run --on web uname -s", fmt.Sprintf("and %d more: exit code 0", n-10))
	}
	report(fmt.Sprintf("%d servers", n), "median", "p95")
	report("gateway, with no connection yet", run(0))
	repeat(2, run)
	t := repeat(rounds, run)
	report("gateway", t.median(), t.percentile(95))
	report("GET /api/servers", timed(func() { s.get("/api/servers") }))
	report("the daemon's own memory: before, connected", idle, ownMemory(s.pid()))
	s.stop() // the check starts nodes of its own, and one machine runs them all
	report("gateway servers check", s.cli("servers", "check"))
	b.usualTools(sshd, rounds)
}

func (b *bench) usualTools(sshd *sshdtest.Server, rounds int) {
	dir := must(os.MkdirTemp("", "ssh"))
	b.atEnd(func() { check(os.RemoveAll(dir)) })
	check(sshd.Authorize(must(sshdtest.NewKey(filepath.Join(dir, "id")))))
	_, port, _ := strings.Cut(sshd.Address(), ":")
	var hosts []string
	for _, login := range sshd.Logins() {
		hosts = append(hosts, strings.TrimSuffix(strings.TrimPrefix(login, sshd.User()+"@"), ":"+port))
	}
	for name, text := range map[string]string{
		"hosts": strings.Join(hosts, "\n") + "\n", "known_hosts": "bench " + sshd.HostKey() + "\n",
		"config": fmt.Sprintf("User %s\nPort %s\nIdentityFile id\nIdentityAgent none\nHostKeyAlias bench\nUserKnownHostsFile known_hosts\n"+
			"BatchMode yes\nControlMaster auto\nControlPersist 60\nControlPath %s/%%h\n", sshd.User(), port, dir),
	} {
		check(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	for _, tool := range [][2]string{
		{"ssh", "xargs -P 50 -I HOST ssh -n -F config HOST uname -s <hosts"},
		{"parallel-ssh", "parallel-ssh -i -p 50 -h hosts -x '-F config' uname -s"},
		{"clush", "clush -f 50 -o '-F config' --hostfile hosts uname -s"},
		{"ansible", "ansible all -i hosts -f 50 --ssh-common-args '-F config' -m raw -a 'uname -s'"},
	} {
		if _, err := exec.LookPath(tool[0]); err != nil {
			continue
		}
		t := repeat(rounds+1, func(int) time.Duration {
			time.Sleep(80 * time.Millisecond)
			// Into a file: the connections that stay open would hold a pipe.
			cmd, began := exec.CommandContext(b.ctx, "sh", "-c", tool[1]+" >out 2>&1"), time.Now()
			cmd.Dir, cmd.Env = dir, append(os.Environ(), "HOME="+dir, "ANSIBLE_SSH_ARGS=-C")
			err := cmd.Run()
			took := time.Since(began)
			if out := string(must(os.ReadFile(filepath.Join(dir, "out")))); err != nil || strings.Count(out, "Linux") != len(hosts) {
				panic(fmt.Sprintf("%s: %v\n%.2000s", tool[1], err, out))
			}
			return took
		})[1:] // the first round connects
		report(tool[0]+", with ControlMaster", t.median(), t.percentile(95))
	}
}
