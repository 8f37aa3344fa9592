// Package skills reads what an operator has written for the model: runbooks, in
// the Agent Skills format, and AGENTS.md.
//
// Start at [Load]. Both are only text, and grant nothing. Neither is read
// through a link out of its folder, or from where the daemon's commands can write.
package skills

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gateway/config"
)

const (
	skillFile        = "SKILL.md"
	instructionsFile = "AGENTS.md"

	// All of these go with every request to the model.
	maxSkills       = 200
	maxInstructions = 64 << 10
)

// Library holds the skills and instructions of one config.
type Library struct {
	Skills       []Skill // by name
	Instructions string  // of each AGENTS.md, the nearest last

	cfg *config.Config
}

// Skill is one runbook.
type Skill struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Dir         string `json:"folder"`
	// Unlisted is set by disable-model-invocation. The model learns of it only from a person.
	Unlisted bool `json:"unlisted,omitempty"`

	folder folder // the skills folder that holds Dir
}

// Load reads the library. What is broken is left out, with a warning.
func Load(cfg *config.Config) (*Library, config.Findings) {
	l := &Library{cfg: cfg}
	var findings config.Findings
	for _, dir := range cfg.Folders() {
		l.addSkills(dir, &findings)
	}
	slices.SortFunc(l.Skills, func(a, b Skill) int { return strings.Compare(a.Name, b.Name) })
	l.addInstructions(&findings)
	return l, findings
}

func (l *Library) find(name string) (Skill, bool) {
	if i := slices.IndexFunc(l.Skills, func(s Skill) bool { return s.Name == name }); i >= 0 {
		return l.Skills[i], true
	}
	return Skill{}, false
}

// addSkills adds the skills of one .gateway folder, except those whose names an earlier folder has taken.
func (l *Library) addSkills(dot string, findings *config.Findings) {
	dir := filepath.Join(dot, "skills")
	in := folder{l.cfg, filepath.Dir(dot), filepath.Join(filepath.Base(dot), "skills")}
	if slices.Contains(l.cfg.Homes, dot) { // people link these to where they keep their own settings
		in = folder{l.cfg, dir, "."}
	}
	entries, err := in.list()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		findings.Warnf(config.Pos{File: dir}, "these skills are left out: %v", err)
	}
	for _, entry := range entries {
		s := Skill{Name: entry.Name(), Dir: filepath.Join(dir, entry.Name()), folder: in}
		if entry.Type().IsRegular() || strings.HasPrefix(s.Name, ".") { // such as a README, or .git
			continue
		}
		at := config.Pos{File: filepath.Join(s.Dir, skillFile)}
		if other, taken := l.find(s.Name); taken {
			findings.Warnf(at, "this skill is left out, as %s has its name; rename one", other.Dir)
		} else if len(l.Skills) == maxSkills {
			findings.Warnf(at, "this skill and any after it are left out, as there may be only %d; remove some", maxSkills)
			return
		} else if err := s.load(func(flaw string) { findings.Warnf(at, "%s", flaw) }); err != nil {
			findings.Warnf(at, "this skill is left out: %v", err)
		} else {
			l.Skills = append(l.Skills, s)
		}
	}
}

func (s *Skill) load(warn func(flaw string)) error {
	text, err := s.folder.read(s.Name, skillFile)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("its folder has no %s; write one, with the name in capitals", skillFile)
	} else if err != nil {
		return err
	}
	return s.parse(text, warn)
}

// Watched lists the files and folders whose change calls for another [Load], even ones that do not exist yet.
func Watched(cfg *config.Config) (paths []string) {
	dots := cfg.Folders()
	for _, root := range cfg.Roots { // which may get its first .gateway
		dots = append(dots, filepath.Join(root, ".gateway"))
	}
	for _, dot := range dots {
		dir := filepath.Join(dot, "skills")
		paths = append(paths, dir)
		entries, _ := os.ReadDir(dir) // most have none
		for _, entry := range entries[:min(len(entries), 2*maxSkills)] {
			paths = append(paths, filepath.Join(dir, entry.Name(), skillFile))
		}
	}
	for _, dir := range instructionDirs(cfg) {
		paths = append(paths, filepath.Join(dir, instructionsFile))
	}
	return paths
}

// instructionDirs returns where an AGENTS.md counts, the nearest first.
func instructionDirs(cfg *config.Config) (dirs []string) {
	if cfg.Interactive() {
		dirs = slices.Clone(cfg.Roots)
	}
	if cfg.Path != "" && !slices.Contains(dirs, cfg.Dir) {
		dirs = append(dirs, cfg.Dir)
	}
	return dirs
}

func (l *Library) addInstructions(findings *config.Findings) {
	for _, dir := range slices.Backward(instructionDirs(l.cfg)) {
		at := config.Pos{File: filepath.Join(dir, instructionsFile)}
		if _, err := os.Lstat(at.File); err != nil {
			continue
		}
		switch text, err := (folder{l.cfg, dir, "."}).read(".", instructionsFile); {
		case err != nil:
			findings.Warnf(at, "this file is left out: %v", err)
		case len(l.Instructions)+len(text) > maxInstructions:
			findings.Warnf(at, "this file is left out, as %s may add only %d KiB to each request; move details to skills", instructionsFile, maxInstructions>>10)
		default:
			l.Instructions = strings.TrimSpace(l.Instructions + "\n\n" + strings.TrimSpace(text))
		}
	}
}
