package docker

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"gateway/config"
	"gateway/shell/box"
)

type mount struct {
	Type     string
	Source   string `json:",omitempty"`
	Target   string
	ReadOnly bool
}

// mounts returns the workspace and mount_paths, with a blank laid over each
// private file in them, and over the engine's socket.
func mounts(s box.Spec, socket string) ([]mount, error) {
	if err := os.MkdirAll(s.Workspace, 0o700); err != nil {
		return nil, err
	}
	asked := append([]config.Mount{{Source: s.Workspace, Target: s.WorkingDir}}, s.Mounts...)
	hidden := existing(slices.Concat(s.Private, s.Sandbox.Hide, []string{socket}))
	var list []mount
	for i, m := range asked {
		source, err := resolve(m.Source, asked)
		if err != nil {
			return nil, fmt.Errorf("cannot mount %s: %w", m.Source, err)
		}
		if i > 0 && slices.Contains(hidden, source) {
			return nil, fmt.Errorf("cannot mount %s: commands must not reach it; remove it from mount_paths", m.Source)
		}
		list = append(list, mount{"bind", source, m.Target, m.ReadOnly})
		list = append(list, blanks(source, m.Target, hidden)...)
	}
	return list, nil
}

// resolve follows the links in source, unless a command could have planted one.
func resolve(source string, all []config.Mount) (string, error) {
	resolved, err := filepath.EvalSymlinks(source)
	if err != nil {
		return "", err
	}
	for _, outer := range all {
		rel, inside := config.Relative(outer.Source, source)
		if outer.ReadOnly || !inside {
			continue
		}
		if root, err := filepath.EvalSymlinks(outer.Source); err != nil || filepath.Join(root, rel) != resolved {
			return "", fmt.Errorf("it is a link inside %s, which commands can change; mount the link's target", outer.Source)
		}
	}
	return resolved, nil
}

// existing returns the real paths of those that exist, each folder before what is in it.
func existing(paths []string) []string {
	var found []string
	for _, p := range paths {
		if resolved, err := filepath.EvalSymlinks(p); p != "" && err == nil {
			found = append(found, resolved)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func blanks(source, target string, hidden []string) []mount {
	var list []mount
	for _, h := range hidden {
		rel, inside := config.Relative(source, h)
		blank := mount{"bind", os.DevNull, path.Join(target, rel), true}
		covered := slices.ContainsFunc(list, func(m mount) bool { return config.Within(m.Target, blank.Target) })
		if !inside || rel == "." || covered {
			continue
		}
		if info, err := os.Stat(h); err == nil && info.IsDir() {
			blank.Type, blank.Source = "tmpfs", ""
		}
		list = append(list, blank)
	}
	return list
}
