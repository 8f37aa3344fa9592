package config

import (
	"net/url"
	"path/filepath"
	"strings"

	"gateway/config/secret"
)

func (l *loader) gateway(root *Value) Gateway {
	v := root.Get("gateway").clone()
	if l.opts.Host != "" {
		v.set(l.outside(v.block, "bind_host", l.opts.Host, layerFlag, "--host"))
	}
	if l.opts.Port != "" {
		v.set(l.outside(v.block, "port", l.opts.Port, layerFlag, "--port"))
	}
	l.fallBack(v, "auth_token", l.vars.ours("AUTH_TOKEN"))
	l.fallBack(v, "workspace", l.vars.ours("PROJECT_ROOT"))
	l.defaultStateDir(v)
	if l.opts.Interactive {
		l.supply(v, "workspace", l.cwd, layerDefault, "")
	} else if l.opts.Inspect && l.systemConfig() && l.runsAsService(v.Get("state_dir")) {
		l.supply(v, "workspace", ServiceWorkspace, layerDefault, "")
	}
	l.supply(v, "workspace", l.xdg("XDG_DATA_HOME", ".local/share", "gateway/workspace"), layerDefault, "")
	root.set(v)

	g := Gateway{DatabaseURL: l.databaseURL(v.Get("database_url")), Origin: v.origin()}
	l.decode(v, &g, Platform{})
	if u, err := url.Parse(g.PublicURL); err == nil && u.Host != "" && strings.TrimSuffix(g.PublicURL, "/") != g.PublicURL[:len(u.Scheme)]+"://"+u.Host {
		v.Get("public_url").Errorf("gateway.public_url must end after its host and port, since the console needs a name of its own")
	}
	g.HookListener = hookListener(v.Get("hook_address"))
	for _, name := range []string{"state_dir", "workspace"} {
		if !v.Get(name).Present() && !l.opts.Interactive {
			v.Errorf("gateway.%s has no default, since $HOME is not set; set one of the two", name)
		}
	}
	l.writable = append(l.writable, writablePath{g.Workspace, v.Get("workspace")})
	return g
}

func (l *loader) defaultStateDir(v *Value) {
	dir, _, _ := strings.Cut(l.vars.get("STATE_DIRECTORY"), ":")
	l.supply(v, "state_dir", dir, layerEnv, "$STATE_DIRECTORY")
	l.supply(v, "state_dir", l.xdg("XDG_STATE_HOME", ".local/state", "gateway"), layerDefault, "")
}

func (l *loader) xdg(variable, inHome, name string) string {
	if dir := l.vars.get(variable); filepath.IsAbs(dir) {
		return filepath.Join(dir, name)
	}
	if l.userHome == "" {
		return ""
	}
	return filepath.Join(l.userHome, inHome, name)
}

func (l *loader) databaseURL(v *Value) secret.Value {
	u, err := url.Parse(v.text)
	switch {
	case v.unset != "":
		v.Errorf("database_url needs $%s, and must not fall back to an empty SQLite store; set it, or write ${%[1]s:-}", v.unset)
	case v.text == "":
	case err != nil || u.Scheme != "postgres" && u.Scheme != "postgresql":
		v.Errorf("database_url must be like postgres://user:password@host/name, with special characters percent-encoded")
	default:
		l.addURL(u, v.Key, v.Pos)
		return secret.New(l.vars.completePostgres(v.text, u))
	}
	return v.secret()
}
