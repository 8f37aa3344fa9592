// Package pgtest runs scratch PostgreSQL clusters for tests and benchmarks.
//
// Start at [Database], or at [Start] to stop or crash the server. It needs Debian's postgresql
// package, and touches no cluster but its own, which ends with the process that started it.
package pgtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"gateway/test/rig"
)

// nobody is who the server runs as under root, which it refuses to be.
const nobody = 65534

// ErrMissing reports that PostgreSQL is not installed.
var ErrMissing = errors.New("PostgreSQL is not under /usr/lib/postgresql; install Debian's postgresql")

// Cluster is a server on a loopback port.
type Cluster struct {
	bin, dir  string
	port      int
	password  string
	settings  []string
	databases atomic.Int64

	keeper *exec.Cmd
	orders io.WriteCloser
}

// shared serves all of a process's tests, since a cluster takes a second to make.
var shared = sync.OnceValues(func() (*Cluster, error) { return New("deadlock_timeout=100ms") })

// Database is [Cluster.Database] on a server that other tests use too.
func Database(t testing.TB, options ...string) string {
	t.Helper()
	c, err := shared()
	Require(t, err)
	return c.Database(t, options...)
}

// Start returns a cluster that ends with the test. Settings are such as "fsync=on", which is off otherwise.
func Start(t testing.TB, settings ...string) *Cluster {
	t.Helper()
	c, err := New(settings...)
	Require(t, err)
	t.Cleanup(c.Close)
	return c
}

// Require fails the test on an error from [New]. Outside CI, it skips it if PostgreSQL is not installed.
func Require(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, ErrMissing) && os.Getenv("CI") != "true" {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
}

// New is [Start] for a cluster that outlives a test. The caller closes it.
func New(settings ...string) (_ *Cluster, err error) {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) == 0 {
		return nil, ErrMissing
	}
	c := &Cluster{bin: filepath.Dir(found[len(found)-1]), password: rand.Text(), settings: settings}
	if c.dir, err = os.MkdirTemp("", "pgtest-"); err != nil {
		return nil, err
	}
	if err := c.create(); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) create() (err error) {
	if c.port, err = rig.FreePort(); err != nil {
		return err
	}
	if os.Geteuid() == 0 {
		err = os.Chown(c.dir, nobody, nobody)
	}
	if err := errors.Join(err, os.WriteFile(filepath.Join(c.dir, "password"), []byte(c.password), 0o644)); err != nil {
		return err
	}
	initdb := c.command(filepath.Join(c.bin, "initdb"), "-D", "data", "-U", "admin", "--pwfile=password", "-A", "md5", "-E", "UTF8", "--no-locale", "--no-sync")
	if out, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, out)
	}
	if err := c.Resume(); err != nil {
		return err
	}
	return Exec(c.url("admin", "postgres"), `CREATE ROLE gateway LOGIN PASSWORD '`+c.password+`'`)
}

func (c *Cluster) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = c.dir, []string{"PATH=" + os.Getenv("PATH")}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

// Resume starts the server after [Cluster.Stop] or [Cluster.Crash], and waits until it answers.
func (c *Cluster) Resume() (err error) {
	// The shell ends the server when told how. When its input closes with this process, it also removes the files.
	const script = `dir=$1; shift; "$@" 2>>log & read how; kill -"${how:-QUIT}" $!; wait; [ -n "$how" ] || rm -rf "$dir"`
	args := []string{"-c", script, "sh", c.dir, filepath.Join(c.bin, "postgres"), "-D", "data", "-p", strconv.Itoa(c.port)}
	for _, setting := range append([]string{"listen_addresses=127.0.0.1", "unix_socket_directories=", "fsync=off", "max_connections=500"}, c.settings...) {
		args = append(args, "-c", setting)
	}
	keeper := c.command("/bin/sh", args...)
	if c.orders, err = keeper.StdinPipe(); err != nil {
		return err
	}
	if err := keeper.Start(); err != nil {
		return err
	}
	c.keeper = keeper
	for began := time.Now(); time.Since(began) < time.Minute; time.Sleep(20 * time.Millisecond) {
		if err = Exec(c.url("admin", "postgres"), `SELECT 1`); err == nil {
			return nil
		}
	}
	return fmt.Errorf("PostgreSQL has not started: %w\n%s", err, c.Log())
}

// Stop shuts the server down as its service would.
func (c *Cluster) Stop() { c.end("INT") }

// Crash ends the server with no checkpoint, so that it has to recover.
func (c *Cluster) Crash() { c.end("QUIT") }

func (c *Cluster) end(signal string) {
	if c.keeper != nil {
		fmt.Fprintln(c.orders, signal)
		_ = c.keeper.Wait() // the server has gone, however it went
		c.keeper = nil
	}
}

// Close ends the server and removes its files.
func (c *Cluster) Close() {
	c.Crash()
	_ = os.RemoveAll(c.dir)
}

// Log returns all that the server has printed.
func (c *Cluster) Log() string {
	log, _ := os.ReadFile(filepath.Join(c.dir, "log"))
	return string(log)
}

// Database creates an empty database, and returns the URL of its owner, who has no other rights.
func (c *Cluster) Database(t testing.TB, options ...string) string {
	t.Helper()
	name := fmt.Sprint("store", c.databases.Add(1))
	create := `CREATE DATABASE ` + name + ` OWNER gateway TEMPLATE template0 ` + strings.Join(options, " ")
	if version := filepath.Base(filepath.Dir(c.bin)); version >= "15" {
		create += " STRATEGY FILE_COPY" // the default since then takes three times the work
	}
	Require(t, Exec(c.url("admin", "postgres"), create))
	return c.url("gateway", name)
}

func (c *Cluster) url(user, database string) string {
	return fmt.Sprintf("postgres://%s:%s@127.0.0.1:%d/%s?sslmode=disable", user, c.password, c.port, database)
}

// Exec runs SQL on a connection of its own.
func Exec(url, sql string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, sql)
	return errors.Join(err, conn.Close(ctx))
}
