package skills

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"

	"gateway/config"
	"gateway/internal/tools"
)

// ToolName is that of the tool which reads a skill.
const ToolName = "read_skill"

const (
	partSize = 32 << 10 // bytes; the format advises a SKILL.md of under 5,000 tokens
	maxFiles = 100      // that are listed with a skill
)

const schema = `{"type":"object","additionalProperties":false,"required":["name"],"properties":{"name":{"type":"string","minLength":1},` +
	`"file":{"type":"string","description":"A file of the skill, such as references/api.md. The default is SKILL.md."},` +
	`"part":{"type":"integer","minimum":1,"description":"Which part of a long file, from 1."}}}`

// Tools returns the tool that reads the skills, if there are any. Its guide lists them.
func (l *Library) Tools() []tools.Tool {
	if len(l.Skills) == 0 {
		return nil
	}
	guide := []string{"The operator has written runbooks, called skills. If one fits the task, or a person names one, read it with " +
		ToolName + " before you start. A skill grants nothing: its commands need the same approvals as any."}
	for _, s := range l.Skills {
		if !s.Unlisted {
			guide = append(guide, "- "+s.Name+": "+s.Description)
		}
	}
	return []tools.Tool{{
		Name: ToolName, ModelName: ToolName, Source: tools.BuiltinSource, Risk: tools.Safe, ReadOnly: true,
		Description: "Read a skill's instructions, or one of its files.", Guide: strings.Join(guide, "\n"),
		Schema: json.RawMessage(schema), Run: l.run,
	}}
}

func (l *Library) run(_ context.Context, arguments json.RawMessage) (string, error) {
	var args struct {
		Name, File string
		Part       float64 // a model may write 2.0
	}
	if err := json.Unmarshal(arguments, &args); err != nil {
		return "", err
	}
	s, ok := l.find(args.Name)
	if !ok {
		var names []string
		for _, s := range l.Skills {
			if !s.Unlisted {
				names = append(names, s.Name)
			}
		}
		return "", fmt.Errorf("there is no such skill; %s", config.Suggest(args.Name, names))
	}
	file := cmp.Or(args.File, skillFile)
	text, err := s.folder.read(s.Name, file)
	if err != nil {
		return "", fmt.Errorf("that file of %s cannot be read: %w", s.Name, err)
	}
	if file == skillFile {
		text += s.otherFiles()
	}
	parts := split(text)
	switch n := int(min(max(args.Part, 1), config.MaxFileSize)); {
	case n > len(parts):
		return "", fmt.Errorf("the last part is %d", len(parts))
	case n < len(parts):
		return fmt.Sprintf("%s\n[This was part %d of %d. Set `part` to read on.]", parts[n-1], n, len(parts)), nil
	default:
		return cmp.Or(parts[n-1], "[The file is empty.]"), nil
	}
}

// split cuts after white space where it can, so that a secret stays whole, to be masked.
func split(text string) (parts []string) {
	for len(text) > partSize {
		head := text[:partSize]
		end := cmp.Or(strings.LastIndexByte(head, '\n')+1, strings.LastIndexByte(head, ' ')+1, len(strings.ToValidUTF8(head, "")))
		parts, text = append(parts, text[:end]), text[end:]
	}
	return append(parts, text)
}

// otherFiles names what else is in the skill's folder.
func (s Skill) otherFiles() string {
	root, err := s.folder.open(s.Name)
	if err != nil {
		return ""
	}
	defer root.Close()
	var names []string
	_ = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, _ error) error { // what cannot be listed is left out
		switch {
		case path == ".", path == skillFile:
		case len(names) == maxFiles:
			return fs.SkipAll
		case strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
			return fs.SkipDir
		case !strings.HasPrefix(entry.Name(), ".") && !entry.IsDir():
			names = append(names, oneLine(path))
		}
		return nil
	})
	if len(names) == 0 {
		return ""
	}
	return "\n[Its other files, which " + ToolName + " gives: " + strings.Join(names, ", ") +
		". Commands may not see them, so to run a script, read it and write a copy to the workspace.]"
}
