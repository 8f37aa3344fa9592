package skills

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"gateway/channels"
	"gateway/config"
)

// The format's limits, in characters, and ours on the bytes of the front matter.
const (
	maxName        = 64
	maxDescription = 1024
	maxFrontMatter = 16 << 10
)

// frontMatter has the keys of a SKILL.md that we use. Other keys, allowed-tools among them, have no effect.
type frontMatter struct {
	Name        string    `yaml:"name"`
	Description string    `yaml:"description"`
	Unlisted    yaml.Node `yaml:"disable-model-invocation"`
}

// parse fills in s, which has its folder's name, from the text of its SKILL.md.
// It is as lenient as other agents are, and tells warn of flaws that it can live with.
func (s *Skill) parse(text string, warn func(flaw string)) error {
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.", r)
	}
	keys, _, closed := config.CutFrontMatter([]byte(strings.ReplaceAll(text, "\u00a0", " "))) // as pasted from a web page
	switch {
	case strings.ContainsFunc(s.Name, odd) || utf8.RuneCountInString(s.Name) > maxName:
		return fmt.Errorf("its folder's name cannot name a skill; use up to %d lower-case letters, digits and dashes", maxName)
	case !closed:
		return errors.New("the front matter is never closed; end it with a line of ---")
	case len(keys) == 0:
		return errors.New("it has no front matter; start it with `name:` and `description:`, between two lines of ---")
	case len(keys) > maxFrontMatter:
		return fmt.Errorf("the front matter is over %d KiB; move the details below it", maxFrontMatter>>10)
	}
	var front frontMatter
	if yaml.Unmarshal(keys, &front) != nil || hasHashInDescription(string(keys)) {
		if err := yaml.Unmarshal([]byte(quoteProse(string(keys))), &front); err != nil {
			return fmt.Errorf("the front matter cannot be read (%s); write each key once, as `key: text`", channels.Cut(oneLine(err.Error()), 200))
		}
	}
	s.Description = oneLine(front.Description)
	switch strings.ToLower(front.Unlisted.Value) {
	case "true", "yes", "on":
		s.Unlisted = true
	}
	if s.Description == "" {
		return errors.New("it has no description; add `description:`, and say what it does and when to use it")
	}
	if runes := []rune(s.Description); len(runes) > maxDescription {
		s.Description = string(runes[:maxDescription-1]) + "…"
		warn(fmt.Sprintf("only the first %d characters of the description are used; shorten it", maxDescription))
	}
	if name := strings.TrimSpace(front.Name); name != "" && name != s.Name {
		warn(fmt.Sprintf("the skill goes by its folder's name, %s; make `name` the same", s.Name))
	}
	return nil
}

func oneLine(text string) string {
	apart := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, " "), apart), " ")
}

// hasHashInDescription spots a word such as #ops or #12, where YAML would end the description and start a comment.
func hasHashInDescription(keys string) bool {
	return regexp.MustCompile(`(?m)^description:.*[ \t]#\w`).MatchString(keys)
}

// quoteProse quotes each top-level value that starts on its key's line, unquoted.
// Many skills have a line like `description: Use when: ...`, which other agents take and YAML does not.
func quoteProse(keys string) string {
	pair := regexp.MustCompile(`(?m)^([\w-]+):[ \t]+([^\s"'|>#].*(?:\n[ \t]+\S.*)*)`)
	return pair.ReplaceAllStringFunc(keys, func(lines string) string {
		if yaml.Unmarshal([]byte(lines), &frontMatter{}) == nil && !hasHashInDescription(lines) {
			return lines
		}
		key, value, _ := strings.Cut(lines, ":")
		// The line breaks stay, so that an error's line number is the file's.
		return key + ": " + strconv.Quote(strings.TrimSpace(value)) + strings.Repeat("\n", strings.Count(value, "\n"))
	})
}
