package local

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"gateway/config"
	"gateway/shell"
	"gateway/shell/box"
	"gateway/shell/egress"
)

func TestNetworkFence(t *testing.T) {
	if dir := os.Getenv("WAITING_DAEMON_IN"); dir != "" {
		playWaitingDaemon(t, dir)
		return
	}
	if inLab() {
		testInLab(t)
		return
	}
	t.Parallel()
	files, flags := labFiles(t), []string{"-test.run=^TestNetworkFence$", "-test.v", "-test.timeout=5m"}
	for name, command := range map[string]func(*testing.T) *exec.Cmd{
		"root": func(t *testing.T) *exec.Cmd { return newNamespace(t, files, "", 0, flags...) },
		"a user on ABI 3": func(t *testing.T) *exec.Cmd {
			if os.Geteuid() != 0 {
				t.Skip("only root can become another user")
			}
			return newNamespace(t, files, asNobody, 3, flags...)
		},
		"a user in Docker": func(t *testing.T) *exec.Cmd { return newContainer(t, files, flags...) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			out, err := command(t).CombinedOutput()
			t.Logf("%s", out)
			if err != nil || !strings.Contains(string(out), "--- PASS: TestNetworkFence/real_clients") {
				t.Errorf("the lab's tests failed: %v", err)
			}
		})
	}
}

func testInLab(t *testing.T) {
	w := startWorld(t)
	for name, test := range map[string]func(*testing.T, *world){
		"real clients":                    testClients,
		"addresses":                       testAddresses,
		"private addresses":               testPrivateAddresses,
		"a name that changes its address": testChangingName,
		"several addresses":               testSeveralAddresses,
		"the host's names":                testHostsAndSearch,
		"look-ups":                        testLookUps,
		"a socket connected twice":        testConnectingTwice,
		"detours":                         testDetours,
		"threads that race":               testRaces,
		"a swap while held":               testSwapWhileHeld,
		"own servers":                     testOwnServers,
		"a shared port":                   testSharedPort,
		"a conversation's servers":        testConversation,
		"a held connection":               testHolding,
		"the daemon is killed":            testDaemonKilled,
		"the keeper is killed":            testKeeperKilled,
		"detached processes":              testDetached,
		"ten thousand hosts":              testManyHosts,
		"an open network":                 testOpenNetwork,
		"a program that forbids tracing":  testUntraceable,
		"a socket that lingers":           testLingering,
		"many connections at once":        testManyAtOnce,
		"tool servers":                    testPrograms,
		"environments":                    testEnvironments,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, w)
		})
	}
}

func testClients(t *testing.T, w *world) {
	each := func(client string) string { return "for h in $hosts; do " + client + "; done" }
	for name, script := range map[string]string{
		"curl":    each("curl -sS http://$h/"),
		"git":     each("git ls-remote http://$h/repo"),
		"python":  each(python("import socket, sys; print(socket.create_connection((sys.argv[1], 7000)).recv(99))") + " $h"),
		"go":      each("$LAB/fetch $h:7000"),
		"psql":    each(`psql "host=$h user=a sslmode=disable gssencmode=disable"`),
		"ssh":     each("ssh -v -F none -o BatchMode=yes $h 2>&1 | grep -E 'remote software|^ssh:'"),
		"busybox": each("busybox wget -qO- http://$h/"),
		"java":    "java -XX:TieredStopAtLevel=1 -XX:-UsePerfData -cp $LAB Fetch $hosts",
		"node": `node -e 'process.argv.slice(1).reduce((last, h) => last.then(() => new Promise(done =>
			net.connect(7000, h).on("data", d => console.log(""+d)).on("error", console.log).on("close", done))), Promise.resolve())' $hosts`,
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, w, "listed.test")
			denied := "denied-" + name + ".test"
			exit, out := l.sh("hosts='listed.test approved.test " + denied + "'; " + script)
			if strings.Count(out, greeting) != 2 || len(exit.Reached) == 0 {
				t.Fatalf("want two greetings, got %+v: %s", exit, out)
			}
			_, port, _ := net.SplitHostPort(exit.Reached[0])
			l.same("reached", exit.Reached, "listed.test:"+port+" approved.test:"+port)
			l.same("refused", exit.Refused, denied+":"+port)
			l.wasAsked("approved.test:" + port + " " + denied + ":" + port)
			if w.heardOf(denied) {
				t.Error("the resolver heard of a name that was denied")
			}
		})
	}
}

func testAddresses(t *testing.T, w *world) {
	w.point("six.test", publicAddr6)
	l := newLab(t, w, publicAddr+":7000", "six.test")
	l.prints(`
for host in "203.0.113.10 ::ffff:203.0.113.10 six.test 2001:db8::10 ::ffff:10.9.0.10 0.0.0.0 :: ::ffff:127.0.0.1".split():
    print(get(host))
print(get("203.0.113.10", 80))`,
		"203.0.113.10:7000 203.0.113.10:7000 [2001:db8::10]:7000 EACCES EACCES EACCES EACCES EACCES EACCES")
	l.wasAsked("[2001:db8::10]:7000 filed.test:7000(private) 127.0.0.1:7000(private) [::1]:7000(private) 203.0.113.10:80")
}

func testPrivateAddresses(t *testing.T, w *world) {
	for _, name := range []string{"exact.test", "in.wild.test", "carded.test", "approved-inside.test"} {
		w.point(name, privateAddr)
	}
	w.point("mixed.wild.test", privateAddr, publicAddr)
	l := newLab(t, w, "exact.test", "*.wild.test")
	l.network.Hosts = []string{"carded.test"}
	l.prints(`print(*map(get, "exact.test out.wild.test in.wild.test mixed.wild.test carded.test approved-inside.test".split()))`,
		"10.9.0.10:7000 203.0.113.10:7000 EACCES 203.0.113.10:7000 EACCES 10.9.0.10:7000")
	l.wasAsked("in.wild.test:7000(private) carded.test:7000(private) approved-inside.test:7000 approved-inside.test:7000(private)")
}

func testChangingName(t *testing.T, w *world) {
	l := newLab(t, w, "*.moving.test")
	l.network.Ask = func(context.Context, egress.Question) bool {
		w.point("a.moving.test", "127.0.0.1")
		return false
	}
	l.prints(`addr = gethostbyname("a.moving.test"); print(get(addr), get("cue.test"), get(addr), get("a.moving.test"))`,
		"203.0.113.10:7000 EACCES EACCES EACCES")
}

func testSeveralAddresses(t *testing.T, w *world) {
	w.point("refusing.test", publicAddr, otherAddr)
	w.point("silent.test", silentAddr, privateAddr)
	w.point("missing.test")
	l := newLab(t, w, "refusing.test", "silent.test", "missing.test")
	l.serve(otherAddr+":7010", func(c net.Conn) { fmt.Fprintln(c, greeting, c.LocalAddr()) })
	exit := l.prints(`
print(get("refusing.test", 7010), get("missing.test"))
addr, answered = gethostbyname("silent.test"), 0
for s in stream(), stream():  # as a client does that tries again while its first attempt hangs
    s.setblocking(False)
    answered += s.connect_ex((addr, 7000)) == 0
print(answered > 0)`, "203.0.113.11:7010 EHOSTUNREACH True")
	l.hinted(exit, "No address was found for missing.test,")
}

func testHostsAndSearch(t *testing.T, w *world) {
	w.point("db.corp.test", privateAddr)
	w.point("wiki.corp.test", privateAddr)
	l := newLab(t, w, "filed", "db", "wiki.corp.test", "localhost:7000")
	exit := l.prints(`print(*map(get, "filed.test db wiki wiki.corp.test localhost noted.test other".split()))`,
		"10.9.0.10:7000 10.9.0.10:7000 10.9.0.10:7000 10.9.0.10:7000 127.0.0.1:7000 EACCES EACCES")
	l.same("reached", exit.Reached, "filed:7000 db:7000 wiki.corp.test:7000 127.0.0.1:7000")
	l.wasAsked("noted.test:7000 other.corp.test:7000")
}

func testLookUps(t *testing.T, w *world) {
	l := newLab(t, w)
	exit := l.prints(`
def query(kind):
    return struct.pack(">6H", 1, 256, 1, 0, 0, 0) + b"\6hushed\4test\0" + struct.pack(">2H", kind, 1)
s = socket.socket(AF_INET, SOCK_DGRAM)
s.bind(("0.0.0.0", 0))
s.sendto(query(1), ("127.0.0.53", 53))
# As musl does, which wants the reply to come from the server that it asked.
reply, source, size = ctypes.create_string_buffer(512), ctypes.create_string_buffer(16), ctypes.c_int(16)
n = ctypes.CDLL(None).recvfrom(s.fileno(), reply, 512, 0, source, ctypes.byref(size))
print(inet_ntoa(reply.raw[n-4:n]), inet_ntoa(source.raw[4:8]))
s.connect(("127.0.0.53", 53))
s.send(query(16))
print(s.recv(512)[3] & 15, s.getpeername()[0], attempt(s.sendto, b"x", ("203.0.113.10", 123)))
print(getnameinfo(("203.0.113.10", 80), 0)[0], gethostbyname("app.localhost"))`,
		"198.18.0.1 127.0.0.53 4 127.0.0.53 EACCES 203.0.113.10 127.0.0.1")
	l.hinted(exit, "UDP, ping", "other kinds of record", "are stand-ins")
	if _, out := l.sh("busybox nslookup -type=a hushed.test"); !strings.Contains(out, "198.18.0.1") {
		t.Errorf("nslookup said %s", out)
	}
	l.wasAsked("")
	if w.heardOf("hushed") {
		t.Error("a query left the fence")
	}
}

func testConnectingTwice(t *testing.T, w *world) {
	l := newLab(t, w, publicAddr, silentAddr)
	l.prints(`
libc, good, bad = ctypes.CDLL(None), ("203.0.113.10", 7000), ("10.9.0.10", 7000)
s = stream()
print(attempt(s.connect, good), attempt(s.connect, bad))
libc.connect(s.fileno(), bytes(16), 16)  # AF_UNSPEC would take the connection down
print(attempt(s.connect, bad), s.getpeername()[0])
s = stream()
s.setsockopt(IPPROTO_TCP, TCP_NODELAY, 1)
print(attempt(s.connect, (good[0], 1)), attempt(s.connect, bad), attempt(s.connect, good), s.getsockopt(IPPROTO_TCP, TCP_NODELAY))
s = stream()
s.setblocking(False)
print(attempt(s.connect, ("10.8.0.1", 1)), attempt(s.connect, bad), os.get_blocking(s.fileno()))
s = stream()
s.setsockopt(SOL_SOCKET, SO_SNDTIMEO, struct.pack("ll", 0, 20000))
print(attempt(s.connect, ("10.8.0.1", 1)), os.get_blocking(s.fileno()))`,
		"ok EISCONN EISCONN 203.0.113.10 ECONNREFUSED EACCES ok 1 EINPROGRESS EALREADY False EINPROGRESS True")
}

func testDetours(t *testing.T, w *world) {
	l := newLab(t, w, publicAddr)
	l.prints(`
to = ("10.9.0.10", 7001)
print(attempt(stream().sendto, b"x", MSG_FASTOPEN, to), attempt(stream().sendmsg, [b"x"], [], MSG_FASTOPEN, to))
libc = ctypes.CDLL(None, use_errno=True)
s = stream()
print(libc.sendmmsg(s.fileno(), None, 0, MSG_FASTOPEN), attempt(s.setsockopt, IPPROTO_TCP, 30, 1))
print(attempt(s.setsockopt, IPPROTO_IP, IP_OPTIONS, b"\1\1\1\1"), attempt(stream(AF_INET6).setsockopt, IPPROTO_IPV6, IPV6_RTHDR, b""))
print(attempt(s.setsockopt, SOL_SOCKET, SO_BINDTODEVICE, b"lo"))
for kind in (SOCK_STREAM, 262), (SOCK_STREAM, IPPROTO_SCTP), (SOCK_RAW, IPPROTO_TCP), (SOCK_DGRAM, IPPROTO_ICMP):
    print(attempt(socket.socket, AF_INET, *kind))
print(attempt(socket.socket, AF_PACKET, SOCK_RAW), libc.syscall(425, 1, None), errno.errorcode[ctypes.get_errno()])  # io_uring
u = socket.socket(AF_INET, SOCK_DGRAM)
u.sendmsg([b"x"], [], 0, ("203.0.113.10", 7020))
u.connect(("203.0.113.10", 7020))
print(u.getsockname()[0], u.getsockopt(SOL_SOCKET, SO_DOMAIN) == AF_UNIX)`, `ENOTSUP ENOTSUP -1 ENOTSUP EPERM EPERM EPERM
		EPROTONOSUPPORT EPROTONOSUPPORT EACCES EACCES EACCES -1 ENOSYS 203.0.113.10 True`)
}

const spelling = `
libc = ctypes.CDLL(None)
def spell(family, host):
    return struct.pack("=H", family) + struct.pack(">H", 7001) + inet_aton(host) + bytes(8)
good, bad = spell(AF_INET, "203.0.113.10"), spell(AF_INET, "10.9.0.10")
`

// Something else changes the address all the time, while a command connects again and again.
func testRaces(t *testing.T, w *world) {
	l := newLab(t, w, publicAddr)
	l.prints(spelling+`
import mmap
page = mmap.mmap(-1, 4096)
address = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(page)))
forms = good, bad, spell(AF_UNIX, "10.9.0.10"), bad, spell(AF_NETLINK, "10.9.0.10"), bad
cpus = sorted(os.sched_getaffinity(0))
if os.fork() == 0:
    os.sched_setaffinity(0, cpus[:1])
    while not page[99]:
        for form in forms:
            page[:16] = form
    os._exit(0)
os.sched_setaffinity(0, cpus[-1:])
peers, changes, tcp = set(), 0, stream()
deadline = time.monotonic() + 3  # on one CPU, few calls overlap a change
while not peers or changes < 500 and time.monotonic() < deadline:
    before = page[:16]
    libc.connect(tcp.fileno(), address, 16)
    changes += page[:16] != before
    if attempt(tcp.getpeername) == "ok":
        peers.add(tcp.getpeername()[0])
        tcp = stream()
page[99] = 1
print(*peers)`, publicAddr)
	if n := w.visitsTo(privateAddr); n > 0 {
		t.Errorf("%d connections got past the check", n)
	}
}

// While a person decides, another thread changes both the address and what the descriptor is.
func testSwapWhileHeld(t *testing.T, w *world) {
	l := newLab(t, w)
	held, swapped := make(chan struct{}), make(chan struct{})
	l.network.Ask = func(_ context.Context, q egress.Question) bool {
		switch q.Host {
		case "held.test":
			<-held
		case "swapped.test":
			close(swapped)
		default:
			close(held)
			<-swapped
		}
		return q.Host == publicAddr
	}
	l.prints(spelling+`
address, first, second = ctypes.create_string_buffer(good), stream(), stream()
os.dup2(first.fileno(), 99)
thread = threading.Thread(target=libc.connect, args=(99, address, 16))
thread.start()
get(gethostbyname("held.test"))
address.raw = bad
os.dup2(second.fileno(), 99)
get(gethostbyname("swapped.test"))
thread.join()
print(first.getpeername()[0], attempt(second.getpeername))`, publicAddr+" ENOTCONN")
}

func testOwnServers(t *testing.T, w *world) {
	l := newLab(t, w)
	exit := l.prints(`
def serve(host, family=AF_INET, port=0, **options):
    s = create_server((host, port), family=family, **options)
    return s, s.getsockname()[1]
def dial(host, port):
    return attempt(lambda: create_connection((host, port)).close())
s, port = serve("")
print(dial("127.0.0.1", port), dial("localhost", port), dial("0.0.0.0", port), attempt(s.listen, 9))
print(s.getsockopt(SOL_SOCKET, SO_BINDTODEVICE, 16)[:2].decode())
s.close()
print(dial("127.0.0.1", port), attempt(serve, "203.0.113.10"))
s, port = serve("::", AF_INET6, dualstack_ipv6=True)
print(dial("::1", port), dial("127.0.0.1", port))
with stream() as probe:  # the usual way to find a free port
    probe.bind(("127.0.0.1", 0))
    port = probe.getsockname()[1]
with stream() as s:
    print(attempt(s.bind, ("127.0.0.1", port)))
first, port = serve("127.0.0.1", reuse_port=True)
second, _ = serve("127.0.0.1", port=port, reuse_port=True)
print(dial("127.0.0.1", port))`, "ok ok ok ok lo ECONNREFUSED EACCES ok ok ok ok")
	l.hinted(exit, "listens on loopback only")
	l.wasAsked("")
}

// A server of its own on the same port must open neither the way to another program's, nor to its clients.
func testSharedPort(t *testing.T, w *world) {
	l := newLab(t, w)
	sharing := net.ListenConfig{Control: func(_, _ string, c syscall.RawConn) error {
		return c.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_REUSEPORT, 1) })
	}}
	other, err := sharing.Listen(t.Context(), "tcp", "127.0.0.1:7030")
	l.must(err)
	defer other.Close()
	l.prints(`
own = create_server(("127.0.0.2", 7030))
print(attempt(create_connection, ("127.0.0.2", 7030)), attempt(create_connection, ("127.0.0.1", 7030)))
own.close()
for host in "127.0.0.1", "":
    print(attempt(lambda: create_server((host, 7030), reuse_port=True)))`, "ok EACCES EADDRINUSE EADDRINUSE")
	l.wasAsked("127.0.0.1:7030(private)")
}

// background runs a command until the test ends, and returns the lines that it prints.
func (l *lab) background(c shell.Command) (lines *bufio.Scanner, ended <-chan error) {
	out, in := io.Pipe()
	c.Output, c.Mode = in, shell.Confined
	runner, result, done := l.started(), make(chan error, 1), make(chan struct{})
	go func() {
		defer close(done)
		_, err := runner.Run(l.Context(), c)
		in.Close()
		result <- err
	}()
	l.Cleanup(func() { out.Close(); <-done })
	return bufio.NewScanner(out), result
}

func testConversation(t *testing.T, w *world) {
	l := newLab(t, w)
	lines, _ := l.background(shell.Command{Network: shell.Network{Conversation: "one"}, Script: python(prelude + `
tcp, unix = create_server(("", 7040)), create_server("job.sock", family=AF_UNIX)
print("ready", flush=True)
time.sleep(300)`)})
	if lines.Scan(); lines.Text() != "ready" {
		t.Fatal(lines.Text())
	}
	for conversation, want := range map[string]string{"one": "ok ok", "two": "EACCES EACCES", "": "EACCES EACCES"} {
		l.network.Conversation = conversation
		l.prints(`print(attempt(create_connection, ("127.0.0.1", 7040)), attempt(stream(AF_UNIX).connect, "job.sock"))`, want)
	}
}

func testHolding(t *testing.T, w *world) {
	l := newLab(t, w, "listed.test")
	waiting := make(chan struct{})
	l.network.Ask = func(ctx context.Context, q egress.Question) bool {
		if q.Host == "cue.test" {
			<-waiting
			return false
		}
		close(waiting)
		<-ctx.Done() // nobody answers
		return false
	}
	exit := l.prints(`
held = threading.Thread(target=get, args=("unanswered.test",), daemon=True)
held.start()
print(get("cue.test"), get("listed.test"), held.is_alive())`, "EACCES 203.0.113.10:7000 True")
	l.same("refused", exit.Refused, "cue.test:7000 unanswered.test:7000")
}

// playWaitingDaemon runs a command that ignores TERM, and never answers its question.
func playWaitingDaemon(t *testing.T, dir string) {
	r := New(Options{Workspace: dir, Home: dir + "/own", Sandbox: config.Sandbox{Network: config.NetworkAsk, Hosts: []string{"listed.test"}}})
	script := "trap '' TERM; " + python(prelude+`print(get("unanswered.test"), get("listed.test"))`) + " >outcome"
	_, err := r.Run(t.Context(), shell.Command{Script: script, Network: shell.Network{Ask: func(ctx context.Context, _ egress.Question) bool {
		fmt.Println("asked")
		<-ctx.Done()
		return true
	}}})
	t.Fatal(err)
}

// fifo returns a function that waits for all that a command writes to the named pipe.
func (l *lab) fifo(name string) func() []string {
	l.must(os.MkdirAll(l.path("work"), 0o700))
	l.must(unix.Mkfifo(l.path("work/"+name), 0o600))
	written := make(chan []byte, 1)
	go func() {
		text, _ := os.ReadFile(l.path("work/" + name))
		written <- text
	}()
	return func() []string { return strings.Fields(string(<-written)) }
}

func testDaemonKilled(t *testing.T, w *world) {
	l := newLab(t, w)
	outcome := l.fifo("outcome")
	daemon := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestNetworkFence$")
	daemon.Env = append(os.Environ(), "WAITING_DAEMON_IN="+l.path("work"))
	out, err := daemon.StdoutPipe()
	l.must(errors.Join(err, daemon.Start()))
	if line, _ := bufio.NewReader(out).ReadString('\n'); line != "asked\n" {
		t.Fatalf("the daemon said %q", line)
	}
	l.must(daemon.Process.Kill())
	_ = daemon.Wait()
	l.same("outcome", outcome(), "ENETDOWN ENETDOWN")
}

func testKeeperKilled(t *testing.T, w *world) {
	l := newLab(t, w, publicAddr)
	outcome := l.fifo("outcome")
	l.network.Ask = func(ctx context.Context, _ egress.Question) bool {
		_ = kill(l.keeperOf("keeper"))
		<-ctx.Done()
		return true
	}
	_, ended := l.background(shell.Command{Network: l.network, Script: "echo $PPID >keeper; setsid " + python(prelude+`
spare = stream()
print(get("10.9.0.10"), attempt(spare.connect, ("203.0.113.10", 7000)), attempt(spare.listen), attempt(stream))`) + " >outcome 2>&1 & wait"})
	l.same("outcome", outcome(), "ENOSYS ENOSYS ENOSYS ENOSYS")
	if err := <-ended; !errors.Is(err, shell.ErrOutcomeUnknown) {
		t.Errorf("got %v", err)
	}
}

func testDetached(t *testing.T, w *world) {
	l := newLab(t, w, "listed.test")
	outcome := l.fifo("outcome")
	l.must(unix.Mkfifo(l.path("work/go"), 0o600))
	script := python(prelude+`open("go").read(); print(get("listed.test"), get("approved.test"))`) + " >outcome &"
	l.run(shell.Command{Script: script, Mode: shell.Confined, Detach: true, Network: l.network})
	l.must(os.WriteFile(l.path("work/go"), nil, 0o600))
	l.same("outcome", outcome(), "203.0.113.10:7000 EACCES")
	l.wasAsked("")
}

func testManyHosts(t *testing.T, w *world) {
	if os.Getenv("LAB_ABI") != "0" {
		t.Skip("once is enough")
	}
	l := newLab(t, w, "listed.test")
	var descriptors, threads atomic.Int64
	l.network.Ask = func(_ context.Context, q egress.Question) bool {
		if q.Host == "9999.flood.test" {
			fds, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", l.keeperOf("keeper")))
			tasks, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", l.keeperOf("keeper")))
			descriptors.Store(int64(len(fds)))
			threads.Store(int64(len(tasks)))
		}
		return false
	}
	exit, out := l.sh("echo $PPID >keeper; " + python(prelude+`
u = socket.socket(AF_INET, SOCK_DGRAM)
for i in range(10000):
    u.send(struct.pack(">6H", 1, 256, 1, 0, 0, 0) + b"\4%04d\5flood\4test\0\0\1\0\1" % i)
    assert stream().connect_ex((inet_ntoa(u.recv(99)[-4:]), 80)) == errno.EACCES
print(get("listed.test"))`))
	if out != publicAddr+":7000" || len(exit.Refused) != egress.MaxTallied || w.heardOf("flood") {
		t.Errorf("got %+v: %s", exit, out)
	}
	if fds, tasks := descriptors.Load(), threads.Load(); fds == 0 || fds > 300 || tasks > 30 {
		t.Errorf("the keeper had %d descriptors and %d threads", fds, tasks)
	}
}

func testManyAtOnce(t *testing.T, w *world) {
	l := newLab(t, w, "listed.test")
	var held atomic.Int64
	l.network.Ask = func(ctx context.Context, _ egress.Question) bool {
		held.Add(1)
		<-ctx.Done()
		return false
	}
	l.prints(fmt.Sprintf(`
threading.stack_size(1 << 16)
refused, addr = threading.Semaphore(0), gethostbyname("unanswered.test")
for _ in range(%d + 10):
    threading.Thread(target=lambda: (stream().connect_ex((addr, 80)), refused.release()), daemon=True).start()
for _ in range(10):
    refused.acquire()
print(get("listed.test"), len(os.listdir(f"/proc/{os.environ['KEEPER']}/task")) < 40, flush=True)
os._exit(0)`, maxHeld), "203.0.113.10:7000 True")
	if held.Load() != maxHeld {
		t.Errorf("%d connections were held", held.Load())
	}
}

func testUntraceable(t *testing.T, w *world) {
	l := newLab(t, w, publicAddr)
	l.prints(`print(ctypes.CDLL(None).prctl(4, 0, 0, 0, 0), get("203.0.113.10"))`, "0 203.0.113.10:7000") // PR_SET_DUMPABLE
	exit, _ := l.sh("install -m 111 $LAB/fetch unreadable && ./unreadable 203.0.113.10:7000")
	l.same("reached", exit.Reached, "")
	l.hinted(exit, "whose file cannot be read")
}

// The keeper ends up with the last descriptor of a socket whose close waits for a peer that never reads.
func testLingering(t *testing.T, w *world) {
	l := newLab(t, w, publicAddr)
	l.serve(":7060", func(net.Conn) { <-t.Context().Done() })
	l.prints(`
s = create_connection(("203.0.113.10", 7060))
s.setsockopt(SOL_SOCKET, SO_LINGER, struct.pack("ii", 1, 600))
s.setblocking(False)
while attempt(s.send, bytes(1 << 20)) == "ok": pass
carrier, other = socketpair()
send_fds(carrier, [b"x"], [s.fileno()])
s.close()
u = socket.socket(AF_INET, SOCK_DGRAM)
u.setblocking(False)
query = struct.pack(">6H", 1, 256, 1, 0, 0, 0) + b"\1a\0\0\1\0\1"
while attempt(u.send, query) == "ok" or select.select([], [u], [], 0.1)[1]: pass  # until the keeper stops reading
u.setsockopt(SOL_SOCKET, SO_SNDBUF, 1 << 20)
send_fds(u, [query], [other.fileno()])
other.close()
print("left")`, "left")
	l.prints(`print(get("203.0.113.10"))`, "203.0.113.10:7000")
}

func testOpenNetwork(t *testing.T, w *world) {
	l := newLab(t, w)
	l.options.Sandbox.Network = config.NetworkOpen
	exit := l.prints(`
print(gethostbyname("any.test"), get("10.9.0.10"), get("127.0.0.1"), attempt(create_server, ("203.0.113.10", 0)))
for _ in range(2):
    with socket.socket(AF_INET, SOCK_DGRAM) as server, socket.socket(AF_INET, SOCK_DGRAM) as client:
        server.bind(("203.0.113.10", 7050))
        client.connect(("203.0.113.10", 9))
        client.connect(server.getsockname())
        client.send(b"udp")
        print(server.recv(9).decode())
print(attempt(stream().sendto, b"x", MSG_FASTOPEN, ("10.9.0.10", 7000)))`,
		"203.0.113.10 10.9.0.10:7000 127.0.0.1:7000 ok udp udp ENOTSUP")
	l.same("reached", exit.Reached, "10.9.0.10:7000 127.0.0.1:7000")
	l.wasAsked("")
}

func testPrograms(t *testing.T, w *world) {
	l := newLab(t, w)
	var refused []string
	l.options.Refused = func(hostPort string) { refused = append(refused, hostPort) }
	p, err := l.started().Start(t.Context(), Program{Argv: []string{"python3", "-Sc", prelude + `print(*map(get, ["any.test", "127.0.0.1", "127.0.0.1"]))`}})
	l.must(err)
	defer p.Kill()
	out, err := io.ReadAll(p.Stdout)
	l.must(errors.Join(err, p.Wait()))
	l.same("output", strings.Fields(string(out)), "203.0.113.10:7000 EACCES EACCES")
	l.same("told", refused, "127.0.0.1:7000")
}

func testEnvironments(t *testing.T, w *world) {
	l := newLab(t, w, "listed.test")
	l.network.Public = true
	for _, tt := range []struct {
		network  string
		hosts    []string
		packages bool
		want     string
	}{
		{box.NetworkAllowlist, []string{"listed.test"}, false, "listed.test:7000"},
		{box.NetworkAllowlist, nil, false, ""},
		{box.NetworkOff, []string{"listed.test"}, false, ""},
		{box.NetworkOff, nil, true, "listed.test:7000 approved.test:7000"},
		{box.NetworkAsk, nil, false, "listed.test:7000 approved.test:7000"},
		{box.NetworkFull, nil, false, "203.0.113.10:7000 127.0.0.1:7000"},
	} {
		spec := box.Spec{Name: "e", Dir: l.path("state"), Workspace: l.path("work"), Sandbox: l.options.Sandbox}
		spec.Network, spec.Sandbox.Hosts = tt.network, tt.hosts
		if tt.packages {
			spec = forPackages(spec)
		}
		e := newEnvironment(spec)
		script := "for h in listed.test approved.test 127.0.0.1; do : </dev/tcp/$h/7000; done"
		exit, err := e.Run(t.Context(), shell.Command{Script: script, Mode: shell.Confined, Network: l.network})
		l.must(errors.Join(err, e.Close()))
		l.same(fmt.Sprintf("reached under %+v", tt), exit.Reached, tt.want)
	}
}
