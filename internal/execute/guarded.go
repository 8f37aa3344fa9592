package execute

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gateway/config"
	"gateway/internal/store"
	"gateway/internal/tools"
	"gateway/internal/tools/files"
	"gateway/shell"
	"gateway/shell/box"
)

// guardFiles makes a call need its own approval if it touches a file of secrets, or one that was
// attached in another chat. It goes by the paths that the call names, so it catches no program.
func (a *attempt) guardFiles(ctx context.Context, p *plan) error {
	workspace := p.policy.Config.Gateway.Workspace
	var paths []string
	switch {
	case a.Tool.Run != nil && a.Tool.Source == tools.BuiltinSource:
		var args struct{ Filepath, Directory, Src, Dst string }
		_ = json.Unmarshal([]byte(a.Arguments), &args) // they have passed the schema
		for _, path := range []string{args.Filepath, args.Directory, args.Src, args.Dst} {
			if path != "" {
				paths = append(paths, files.LeadsTo(workspace, path))
			}
		}
	case len(p.call.Servers) > 0: // their files are not ours to see
	case p.call.Routine, strings.Contains(p.call.Script, files.AttachmentsDir):
		var all bool
		paths, all = namedFiles(workspace, p)
		p.call.Routine = p.call.Routine && all && !slices.ContainsFunc(paths, files.LooksSecret)
	}
	foreign, err := a.attachedElsewhere(p.generation.Store.Read(ctx), paths)
	if foreign {
		p.call.Dangerous, p.call.Routine, p.request.Action.OtherChat = true, false, true
	}
	return err
}

// namedFiles is [files.Named] for p's command. In an environment, the workspace has another path.
func namedFiles(workspace string, p *plan) (paths []string, all bool) {
	workspace = config.Resolve(workspace)
	dir := p.call.Dir
	patterns, allWords := shell.Patterns(p.call.Script)
	if ch := p.policy.Channel; ch.Environment != nil {
		mount := box.DefaultWorkingDir
		if !ch.OnHost() {
			mount = cmp.Or(ch.Environment.WorkingDir, mount)
		}
		onHost := func(path string) string {
			if inside, ok := config.Relative(mount, path); ok {
				return filepath.Join(workspace, inside)
			}
			return path
		}
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(ch.Environment.WorkingDir, dir)
		}
		dir = onHost(dir)
		for i, pattern := range patterns {
			patterns[i] = onHost(pattern)
		}
	}
	paths, all = files.Named(workspace, dir, patterns)
	return paths, all && allWords
}

// attachedElsewhere reports whether any of the paths is among the files of another chat's turn.
func (a *attempt) attachedElsewhere(read store.Reader, paths []string) (bool, error) {
	checked := map[int64]bool{a.Turn: true}
	for _, path := range paths {
		rest, attached := strings.CutPrefix(strings.ToLower(path), files.AttachmentsDir+"/")
		folder, _, _ := strings.Cut(rest, "/")
		turn, notOurs := strconv.ParseInt(folder, 10, 64)
		if !attached || notOurs != nil || checked[turn] {
			continue
		}
		checked[turn] = true
		switch place, err := read.PlaceOf(turn); {
		case errors.Is(err, store.ErrNotFound): // a terminal's store knows none of the daemon's turns
		case err != nil:
			return false, err
		case place.Channel != a.Source.Channel || place.Chat != a.Source.Chat:
			return true, nil
		}
	}
	return false, nil
}
