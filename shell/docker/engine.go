package docker

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"gateway/shell/egress/proxy"
	"gateway/shell/internal/rest"
)

const (
	defaultHost = "unix:///var/run/docker.sock"
	apiVersion  = "1.41" // Docker 20.10
)

// engine is the few calls of the Engine API that are needed here.
type engine struct {
	rest.API
	host   string
	socket string // empty over TCP
}

func newEngine(vars map[string]string) (*engine, error) {
	e := &engine{host: cmp.Or(vars["DOCKER_HOST"], defaultHost)}
	transport := &http.Transport{IdleConnTimeout: 30 * time.Second, DisableCompression: true, TLSHandshakeTimeout: 10 * time.Second}
	e.API = rest.API{Name: "Docker", URL: "http://docker", Transport: transport}
	network, address, _ := strings.Cut(e.host, "://")
	switch {
	case network == "unix":
		e.socket = address
	case network != "tcp":
		return nil, fmt.Errorf("DOCKER_HOST is %q; only unix:// and tcp:// can be used", e.host)
	case vars["DOCKER_TLS_VERIFY"] != "":
		var err error
		if transport.TLSClientConfig, err = clientTLS(vars); err != nil {
			return nil, fmt.Errorf("reading the certificates in DOCKER_CERT_PATH: %w", err)
		}
		e.URL = "https://" + address
	}
	dialer := net.Dialer{Timeout: 10 * time.Second}
	transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
		return dialer.DialContext(ctx, network, address)
	}
	return e, nil
}

func clientTLS(vars map[string]string) (*tls.Config, error) {
	dir := cmp.Or(vars["DOCKER_CERT_PATH"], filepath.Join(vars["HOME"], ".docker"))
	pair, pairErr := tls.LoadX509KeyPair(filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem"))
	ca, caErr := os.ReadFile(filepath.Join(dir, "ca.pem"))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	return &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: roots}, errors.Join(pairErr, caErr)
}

// connect returns the engine that DOCKER_HOST, DOCKER_TLS_VERIFY and
// DOCKER_CERT_PATH lead to, at an API version that it accepts.
func connect(ctx context.Context, vars map[string]string) (*engine, error) {
	e, err := newEngine(vars)
	if err != nil {
		return nil, err
	}
	var v struct{ MinAPIVersion string }
	if err := e.get(ctx, "/version", &v); errors.Is(err, os.ErrPermission) {
		return nil, fmt.Errorf("%w; add the gateway's user to the docker group, or set DOCKER_HOST", err)
	} else if err != nil {
		return nil, fmt.Errorf("%w; start Docker, or set DOCKER_HOST", err)
	}
	use := apiVersion
	if len(v.MinAPIVersion) >= len(use) && v.MinAPIVersion > use {
		use = v.MinAPIVersion
	}
	e.URL += "/v" + use
	return e, nil
}

func (e *engine) close() { e.Transport.(*http.Transport).CloseIdleConnections() }

func (e *engine) get(ctx context.Context, path string, out any) error {
	return e.Do(ctx, http.MethodGet, path, nil, out)
}

func (e *engine) post(ctx context.Context, path string, in, out any) error {
	return e.Do(ctx, http.MethodPost, path, in, out)
}

type image struct {
	ID string `json:"Id"`
}

// image looks name up; the ID is empty if the engine does not have it.
func (e *engine) image(ctx context.Context, name string) (img image, err error) {
	err = rest.IgnoreNotFound(e.get(ctx, "/images/"+url.PathEscape(name)+"/json", &img))
	return img, err
}

// ensureImage pulls name, unless the engine has it.
func (e *engine) ensureImage(ctx context.Context, name string) (image, error) {
	img, err := e.image(ctx, name)
	if err != nil || img.ID != "" {
		return img, err
	}
	if err := e.pull(ctx, name); err != nil {
		return img, fmt.Errorf("pulling %s: %w; check the name, or fetch it with `docker pull` if it needs a login", name, err)
	}
	return e.image(ctx, name)
}

func (e *engine) pull(ctx context.Context, name string) error {
	if !strings.ContainsAny(name[strings.LastIndex(name, "/")+1:], ":@") {
		name += ":latest" // or the engine pulls every tag
	}
	progress, err := e.Stream(ctx, "/images/create?fromImage="+url.QueryEscape(name), "application/json", nil)
	if err != nil {
		return err
	}
	defer progress.Close()
	for lines := json.NewDecoder(progress); ; {
		var line struct{ Error string }
		switch err := lines.Decode(&line); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case line.Error != "":
			return errors.New(line.Error)
		}
	}
}

// create makes a container or a network. The request is seen through even if
// ctx ends, since one that finished after remove had looked would be left behind.
func (e *engine) create(ctx context.Context, path string, what any) error {
	return e.post(context.WithoutCancel(ctx), path, what, nil)
}

// attach posts body and returns the connection, which now carries a program's streams and outlasts ctx.
func (e *engine) attach(ctx context.Context, path string, body []byte) (io.ReadWriteCloser, error) {
	upgrade := e.API
	upgrade.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"tcp"}}
	answer, err := upgrade.Stream(ctx, path, "application/json", body)
	if err != nil {
		return nil, err
	}
	conn, ok := answer.(io.ReadWriteCloser)
	if !ok {
		answer.Close()
		return nil, errors.New("the connection to Docker was not upgraded; let any proxy at DOCKER_HOST pass upgrades")
	}
	return conn, nil
}

// start starts a container whose main program ends when its input does, and
// returns the other end. The kernel closes that even when the gateway is killed.
func (e *engine) start(ctx context.Context, name string) (tether io.ReadWriteCloser, err error) {
	tether, err = e.attach(ctx, "/containers/"+name+"/attach?stream=1&stdin=1&stdout=1&stderr=1", nil)
	if err != nil {
		return nil, err
	}
	if err := e.post(ctx, "/containers/"+name+"/start", nil, nil); err != nil {
		return nil, errors.Join(err, tether.Close())
	}
	// Its first words show that it is up; if they are others, they say why not.
	defer context.AfterFunc(ctx, func() { tether.Close() })()
	var said strings.Builder
	if err := readFrame(tether, &said, &said); err != nil || said.String() != greeting+"\n" {
		return nil, errors.Join(fmt.Errorf("the container did not start: %.300s", strings.TrimSpace(said.String())), err, tether.Close())
	}
	return tether, nil
}

const greeting = proxy.Greeting

// remove returns once the container is gone.
func (e *engine) remove(ctx context.Context, id string) error {
	return e.Delete(ctx, "/containers/"+id+"?force=1&v=1")
}

// readFrame copies one frame of a multiplexed stream. It returns io.EOF between frames.
func readFrame(r io.Reader, stdout, stderr io.Writer) error {
	var head [8]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return err
	}
	to := stderr
	if head[0] == 1 {
		to = stdout
	}
	_, err := io.CopyN(to, r, int64(binary.BigEndian.Uint32(head[4:])))
	return err
}
