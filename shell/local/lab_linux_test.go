package local

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"gateway/config"
	"gateway/shell"
	"gateway/shell/egress"
	"gateway/test/sim/dockertest"
)

// A lab is a network namespace with no way out. The test binary runs again inside it, and is every server there.
const (
	publicAddr  = "203.0.113.10"
	otherAddr   = "203.0.113.11"
	publicAddr6 = "2001:db8::10"
	privateAddr = "10.9.0.10"
	silentAddr  = "10.8.0.1" // drops every packet

	labResolver = "nameserver 127.0.0.53\nsearch corp.test\n"
	labHosts    = "127.0.0.1 localhost\n" + privateAddr + " filed.test filed\n" + otherAddr + " noted.test\n"
	// The public addresses are local routes. On an interface they would be this machine's own, and so private.
	labNetwork = `ip link set lo up
		ip addr add ` + privateAddr + `/32 dev lo
		ip addr add fd00::10/128 dev lo nodad
		for a in ` + publicAddr + " " + otherAddr + " " + publicAddr6 + `; do ip route add local $a dev lo; done
		ip route add ` + silentAddr + `/32 dev lo
		`
	asNobody = "setpriv --reuid=65534 --regid=65534 --clear-groups "

	// greeting is what every server says, in its own protocol.
	greeting = "greetings-from-the-lab"
)

func inLab() bool { return os.Getenv("LAB") != "" }

// labFiles returns a folder with what a lab needs, which any user can read.
func labFiles(t testing.TB) string {
	t.Helper()
	need(t, Unsupported())
	for program := range strings.FieldsSeq("ip setpriv curl git python3 node java javac psql ssh busybox") {
		_, err := exec.LookPath(program)
		need(t, err)
	}
	h := &host{TB: t, root: t.TempDir()}
	h.must(os.Chmod(filepath.Dir(h.root), 0o755))
	h.write("resolv.conf", labResolver)
	h.write("hosts", labHosts)
	self, err := os.Executable()
	h.must(err)
	build := `cp "$2" "$1/test"; javac -J-XX:TieredStopAtLevel=1 -d "$1" testdata/Fetch.java &
		CGO_ENABLED=0 go build -o "$1/fetch" ./testdata/fetch; wait $!; chmod -R a+rX "$1"`
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", build, "sh", h.root, self)
	cmd.Env = startingEnv // with the real home, where Go keeps its cache
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return h.root
}

var startingEnv = os.Environ()

// newNamespace returns the command that runs the test binary in a new lab, after prefix.
func newNamespace(t testing.TB, files, prefix string, abi int, flags ...string) *exec.Cmd {
	t.Helper()
	script := labNetwork + `echo 0 >/proc/sys/net/ipv4/ip_unprivileged_port_start
		mount --bind $LAB/resolv.conf /etc/resolv.conf; mount --bind $LAB/hosts /etc/hosts
		exec ` + prefix + `$LAB/test "$@"`
	unshare := []string{"--net", "--mount"}
	if os.Geteuid() != 0 {
		unshare = append(unshare, "--map-root-user")
	}
	need(t, exec.CommandContext(t.Context(), "unshare", append(unshare, "true")...).Run())
	cmd := exec.CommandContext(t.Context(), "unshare", slices.Concat(unshare, []string{"sh", "-ec", script, "sh"}, flags)...)
	cmd.Dir, cmd.Env = "/", []string{"PATH=" + defaultPath, "CI=true", "LAB=" + files, fmt.Sprint("LAB_ABI=", abi)}
	return cmd
}

// newContainer is [newNamespace] under Docker's default profile, with this host's programs and as an ordinary user.
func newContainer(t testing.TB, files string, flags ...string) *exec.Cmd {
	t.Helper()
	args := []string{
		"run", "--rm", "--init", "--network=none", "--cap-add=NET_ADMIN", "--sysctl=net.ipv6.conf.all.disable_ipv6=0",
		"--sysctl=net.ipv4.ip_unprivileged_port_start=0", "-e", "PATH=" + defaultPath, "-e", "CI=true", "-e", "LAB=" + files,
		"-v", files + "/resolv.conf:/etc/resolv.conf:ro", "-v", files + "/hosts:/etc/hosts:ro",
	}
	settings, _ := filepath.Glob("/etc/java*")
	for _, path := range append(settings, files, "/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/passwd") {
		if _, err := os.Stat(path); err == nil {
			args = append(args, "-v", path+":"+path+":ro")
		}
	}
	script := labNetwork + "exec " + asNobody + `$LAB/test "$@"`
	args = append(args, dockertest.Busybox(t, nil), "sh", "-ec", script, "sh")
	return exec.CommandContext(t.Context(), "docker", append(args, flags...)...)
}

// world is the lab's resolver and servers.
type world struct {
	mu      sync.Mutex
	records map[string][]string // other names lead to publicAddr
	queries map[string]int
	visits  map[string]int // connections to port 7001, by the address dialled
}

func startWorld(t testing.TB) *world {
	t.Helper()
	w := &world{records: map[string][]string{}, queries: map[string]int{}, visits: map[string]int{}}
	h := &host{TB: t}
	dns, err := net.ListenPacket("udp", "127.0.0.53:53")
	h.must(err)
	t.Cleanup(func() { dns.Close() })
	go w.resolve(dns)

	h.serve(":7000", func(c net.Conn) { fmt.Fprintln(c, greeting, c.LocalAddr()) })
	h.serve(":7001", func(c net.Conn) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.visits[c.LocalAddr().(*net.TCPAddr).IP.String()]++
	})
	h.serve(":7002", func(c net.Conn) { _, _ = io.CopyN(c, zeros{}, downloadSize) })
	h.serve(":22", func(c net.Conn) {
		fmt.Fprint(c, "SSH-2.0-"+greeting+"\r\n")
		_, _ = c.Read(make([]byte, 99))
	})
	h.serve(":5432", func(c net.Conn) {
		_, _ = c.Read(make([]byte, 999))
		fields := "SFATAL\x00C28000\x00M" + greeting + "\x00\x00"
		fmt.Fprintf(c, "E\x00\x00\x00%c%s", len(fields)+4, fields)
	})
	web, err := net.Listen("tcp", ":80")
	h.must(err)
	t.Cleanup(func() { web.Close() })
	go func() {
		_ = http.Serve(web, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			if name, ok := strings.CutPrefix(r.URL.Path, "/files"); ok {
				http.ServeFile(rw, r, name)
			} else if strings.HasSuffix(r.URL.Path, "/HEAD") {
				http.NotFound(rw, r)
			} else {
				fmt.Fprintf(rw, "%040d\trefs/heads/%s\n", 1, greeting) // which git takes for a list of branches
			}
		}))
	}()
	return w
}

const downloadSize = 256 << 20

type zeros struct{}

func (zeros) Read(p []byte) (int, error) { return len(p), nil }

func (h *host) serve(address string, handle func(net.Conn)) {
	h.Helper()
	listener, err := net.Listen("tcp", address)
	h.must(err)
	h.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
}

func (w *world) resolve(conn net.PacketConn) {
	packet := make([]byte, 1500)
	for size, from, err := conn.ReadFrom(packet); err == nil; size, from, err = conn.ReadFrom(packet) {
		var m dnsmessage.Message
		if m.Unpack(packet[:size]) != nil {
			continue
		}
		q := m.Questions[0]
		m.Response, m.RecursionAvailable, m.Additionals = true, true, nil
		addrs := w.lookUp(strings.TrimSuffix(q.Name.String(), "."))
		if len(addrs) == 0 {
			m.RCode = dnsmessage.RCodeNameError
		}
		for _, text := range addrs {
			header := dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}
			if addr := netip.MustParseAddr(text); addr.Is4() && q.Type == dnsmessage.TypeA {
				m.Answers = append(m.Answers, dnsmessage.Resource{Header: header, Body: &dnsmessage.AResource{A: addr.As4()}})
			} else if addr.Is6() && q.Type == dnsmessage.TypeAAAA {
				m.Answers = append(m.Answers, dnsmessage.Resource{Header: header, Body: &dnsmessage.AAAAResource{AAAA: addr.As16()}})
			}
		}
		reply, _ := m.Pack()
		_, _ = conn.WriteTo(reply, from)
	}
}

func (w *world) lookUp(name string) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.queries[name]++
	if addrs, ok := w.records[name]; ok || strings.HasSuffix(name, ".corp.test") {
		return addrs
	}
	return []string{publicAddr}
}

func (w *world) point(name string, addrs ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.records[name] = addrs
}

// heardOf reports whether any query has held word.
func (w *world) heardOf(word string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for name := range w.queries {
		if strings.Contains(name, word) {
			return true
		}
	}
	return false
}

func (w *world) visitsTo(addr string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.visits[addr]
}

// lab is a scratch installation under `network: ask`.
type lab struct {
	*host
	*world
	network shell.Network

	asking sync.Mutex
	asked  []string
}

// newLab's approver allows the hosts whose names start with "approved".
func newLab(t testing.TB, w *world, hosts ...string) *lab {
	t.Helper()
	l := &lab{host: newHost(t), world: w}
	l.abi, _ = strconv.Atoi(os.Getenv("LAB_ABI"))
	l.options.Sandbox = config.Sandbox{Network: config.NetworkAsk, Hosts: hosts}
	l.options.Env = append(l.options.Env, "LAB="+os.Getenv("LAB"))
	l.network.Ask = func(_ context.Context, q egress.Question) bool {
		l.asking.Lock()
		defer l.asking.Unlock()
		text := q.String()
		if q.Private {
			text += "(private)"
		}
		if !slices.Contains(l.asked, text) {
			l.asked = append(l.asked, text)
		}
		return strings.HasPrefix(q.Host, "approved")
	}
	return l
}

func (l *lab) sh(script string) (shell.Exit, string) {
	l.Helper()
	exit, out := l.run(shell.Command{Script: script, Mode: shell.Confined, Network: l.network})
	return exit, strings.TrimSpace(out)
}

// prelude gives a test's Python get, which returns the address that answered or the name of the error, and attempt.
const prelude = `
import ctypes, errno, os, select, socket, struct, sys, threading, time
from socket import *
import socket
def attempt(call, *args):
    try:
        call(*args)
        return "ok"
    except OSError as e:
        return errno.errorcode.get(e.errno, repr(e))
def get(host, port=7000):
    try:
        with create_connection((host, port)) as s:
            return s.recv(99).split()[1].decode()
    except OSError as e:
        return errno.errorcode.get(e.errno, repr(e))
def stream(family=AF_INET):
    return socket.socket(family)
`

// prints wants Python to print the given words.
func (l *lab) prints(code, want string) shell.Exit {
	l.Helper()
	exit, out := l.sh("KEEPER=$PPID " + python(prelude+code))
	l.same("output", strings.Fields(out), want)
	return exit
}

func (l *lab) same(what string, got []string, want string) {
	l.Helper()
	if !slices.Equal(got, strings.Fields(want)) {
		l.Errorf("%s:\n got %s\nwant %s", what, strings.Join(got, " "), want)
	}
}

// hinted wants one hint with each of the phrases, and no other.
func (l *lab) hinted(exit shell.Exit, phrases ...string) {
	l.Helper()
	if !slices.EqualFunc(exit.Hints, phrases, strings.Contains) {
		l.Errorf("got the hints %q, want %q", exit.Hints, phrases)
	}
}

func (l *lab) wasAsked(want string) {
	l.Helper()
	l.asking.Lock()
	defer l.asking.Unlock()
	l.same("questions", l.asked, want)
	l.asked = nil
}

// keeperOf returns the keeper of the command that has written its $PPID to a file in the workspace.
func (l *lab) keeperOf(file string) int {
	l.Helper()
	text, err := os.ReadFile(l.path("work/" + file))
	l.must(err)
	return l.pids(string(text))[0]
}

func kill(pid int) error { return syscall.Kill(pid, syscall.SIGKILL) }
