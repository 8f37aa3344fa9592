package config

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

// ClientVariables are those that [Config.SetUpClients] reads. A change to one needs a restart.
var ClientVariables = []string{
	"HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR",
}

var proxy = http.ProxyFromEnvironment

// Proxy is for the field of that name in an HTTP or WebSocket client. Unlike
// [http.ProxyFromEnvironment], it knows the variables of gateway.env.
func Proxy(r *http.Request) (*url.URL, error) { return proxy(r) }

// SetUpClients gives every client in the process the proxy and the certificate
// authorities that gateway.env names. Call it once, before any connection is made.
func (c *Config) SetUpClients() error {
	vars := c.vars()
	if !slices.ContainsFunc(ClientVariables, func(name string) bool { return vars.get(name) != os.Getenv(name) }) {
		return nil
	}
	proxy = vars.proxy()
	if transport, ok := http.DefaultTransport.(*http.Transport); ok {
		transport.Proxy = Proxy
	}
	file, dirs := vars.get("SSL_CERT_FILE"), vars.get("SSL_CERT_DIR")
	if file == os.Getenv("SSL_CERT_FILE") && dirs == os.Getenv("SSL_CERT_DIR") {
		return nil
	}
	roots, err := authorities(file, dirs)
	if err == nil {
		x509.SetFallbackRoots(roots) // package main has a go:debug line that makes these the only ones
	}
	return err
}

func (vs variables) proxy() func(*http.Request) (*url.URL, error) {
	either := func(name string) string { return cmp.Or(vs.get(name), vs.get(strings.ToLower(name))) }
	settings := httpproxy.Config{HTTPProxy: either("HTTP_PROXY"), HTTPSProxy: either("HTTPS_PROXY"), NoProxy: either("NO_PROXY")}
	choose := settings.ProxyFunc()
	return func(r *http.Request) (*url.URL, error) { return choose(r.URL) }
}

// authorities returns the certificates in a file and a list of folders. As in
// OpenSSL, the system's own count too unless both are named.
func authorities(file, dirs string) (*x509.CertPool, error) {
	roots := x509.NewCertPool()
	if file == "" || dirs == "" {
		var err error
		if roots, err = x509.SystemCertPool(); err != nil {
			return nil, fmt.Errorf("cannot read the system's certificate authorities: %w", err)
		}
	}
	paths := []string{file}
	for _, dir := range filepath.SplitList(dirs) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	for _, path := range paths {
		pem, _ := os.ReadFile(path) // as for the process's own variables: what cannot be read is not trusted
		roots.AppendCertsFromPEM(pem)
	}
	return roots, nil
}

// postgresVariables are those of libpq, by the parameter of a URL that each stands in for.
var postgresVariables = map[string]string{
	"host": "PGHOST", "port": "PGPORT", "dbname": "PGDATABASE", "user": "PGUSER", "password": "PGPASSWORD",
	"passfile": "PGPASSFILE", "service": "PGSERVICE", "servicefile": "PGSERVICEFILE", "options": "PGOPTIONS",
	"sslmode": "PGSSLMODE", "sslcert": "PGSSLCERT", "sslkey": "PGSSLKEY", "sslpassword": "PGSSLPASSWORD",
	"sslrootcert": "PGSSLROOTCERT", "sslsni": "PGSSLSNI", "sslnegotiation": "PGSSLNEGOTIATION",
	"application_name": "PGAPPNAME", "connect_timeout": "PGCONNECT_TIMEOUT", "timezone": "PGTZ",
	"target_session_attrs": "PGTARGETSESSIONATTRS", "require_auth": "PGREQUIREAUTH",
	"channel_binding": "PGCHANNELBINDING", "sslcertmode": "PGSSLCERTMODE",
	"min_protocol_version": "PGMINPROTOCOLVERSION", "max_protocol_version": "PGMAXPROTOCOLVERSION",
}

// completePostgres adds to a database's URL what it leaves to the PG variables
// of gateway.env, since the driver reads only those of the process.
func (vs variables) completePostgres(address string, u *url.URL) string {
	password, _ := u.User.Password()
	query := u.Query()
	written := map[string]string{
		"host": u.Hostname(), "port": u.Port(), "user": u.User.Username(), "password": password,
		"dbname": strings.TrimPrefix(u.Path, "/") + query.Get("database"),
	}
	for _, parameter := range slices.Sorted(maps.Keys(postgresVariables)) {
		name := postgresVariables[parameter]
		if value := vs.get(name); value != os.Getenv(name) && written[parameter] == "" && !query.Has(parameter) {
			separator := "?"
			if strings.Contains(address, "?") {
				separator = "&"
			}
			address += separator + parameter + "=" + strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
		}
	}
	return address
}
