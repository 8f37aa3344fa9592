package skills

import (
	"strings"
	"testing"
	"unicode/utf8"
)

var fronts = []struct{ front, description, flaw, problem string }{
	{front: "name: disk\ndescription: Free space.", description: "Free space."},
	{front: "description: >-\n  Free\n  space.\nlicense: MIT\nmetadata: {version: 1.0}\nallowed-tools: Bash(df:*) Read", description: "Free space."},
	{front: "description: |\n  Free\n  - other: space.", description: "Free - other: space."},
	{front: "description: Use when: a disk is\n  \"full\"\nname: disk", description: `Use when: a disk is "full"`},
	{front: "description: 'It''s full'\nargument-hint: [host] [path]", description: "It's full"},
	{front: "description: 404", description: "404"},
	{front: "name: Disk Full\ndescription: x", description: "x", flaw: "folder's name"},
	{front: "description: " + strings.Repeat("é", 1025), description: strings.Repeat("é", 1023) + "…", flaw: "first 1024"},
	{front: "name:\u00a0disk\ndescription:\u00a0Ask\u00a0👩\u200d🔬", description: "Ask 👩\u200d🔬"},
	{front: "description: Use when #ops reports a full disk.\nname: disk", description: "Use when #ops reports a full disk."},
	{front: "description: 'Ask #ops.' #note", description: "Ask #ops."},
	{front: "description: Free space. # a comment", description: "Free space."},
	{front: "name: disk", problem: "no description"},
	{front: "description:", problem: "no description"},
	{front: "description: a\ndescription: b", problem: "line 3"},
	{front: "description: \"open", problem: "cannot be read"},
	{front: "- a list", problem: "cannot be read"},
	{front: "description: " + strings.Repeat("[", 20_000), problem: "over 16 KiB"},
}

func TestFrontMatter(t *testing.T) {
	for _, tt := range fronts {
		s, flaw := Skill{Name: "disk"}, ""
		err := s.parse("---\n"+tt.front+"\n---\n# Steps\n", func(text string) { flaw += text })
		if (err != nil) != (tt.problem != "") || err != nil && !strings.Contains(err.Error(), tt.problem) ||
			s.Description != tt.description || (flaw != "") != (tt.flaw != "") || !strings.Contains(flaw, tt.flaw) {
			t.Errorf("%.60q gives %.60q, the flaw %q and the error %v", tt.front, s.Description, flaw, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, tt := range fronts[:7] {
		f.Add("---\n" + tt.front + "\n---\nSteps")
	}
	f.Add("---\na: &a [*a]\n<<: *a\ndescription: !!binary /w==\n---\n")
	f.Fuzz(func(t *testing.T, text string) {
		s := Skill{Name: "disk"}
		if s.parse(text, func(string) {}) != nil {
			return
		}
		if d := s.Description; d == "" || strings.ContainsAny(d, "\r\n\x00") || !utf8.ValidString(d) || utf8.RuneCountInString(d) > maxDescription {
			t.Errorf("the description is %q", d)
		}
	})
}
