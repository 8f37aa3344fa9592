package tools

import (
	"os"
	"path/filepath"
	"slices"

	"gateway/config"
)

// Writable reports whether the commands of any channel can change what path leads to.
func Writable(cfg *config.Config, path string) bool {
	dirs := slices.Concat([]string{cfg.Gateway.Workspace}, sandbox(cfg).Write)
	for _, channel := range cfg.Channels {
		dirs = slices.Concat(dirs, channel.Sandbox.Write, channel.WritableMounts())
	}
	return slices.ContainsFunc(dirs, func(dir string) bool { return inside(dir, path) || inside(dir, filepath.Dir(path)) })
}

// private reports whether path is itself one of the private ones, perhaps by a link.
func private(cfg *config.Config, path string) bool {
	target := config.Resolve(path)
	return slices.ContainsFunc(cfg.Private, func(p string) bool { return config.Resolve(p) == target })
}

func inside(dir, path string) bool {
	return config.Within(config.Resolve(dir), config.Resolve(path)) && dir != ""
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil && path != "" {
		return full
	}
	return path
}
