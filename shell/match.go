package shell

import (
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"gateway/config"
)

// AllowedBy reports whether the line does nothing but run simple commands that
// each match one of rules, and returns the rules that it needed.
func (l *Line) AllowedBy(rules []config.Rule) ([]config.Rule, bool) {
	var used []config.Rule
	seen := map[int]bool{}
	for _, words := range l.plain {
		i := slices.IndexFunc(rules, func(r config.Rule) bool { return allows(r.Words, words) })
		if i < 0 {
			return nil, false
		}
		if !seen[i] {
			used, seen[i] = append(used, rules[i]), true
		}
	}
	return used, len(used) > 0
}

// allows is matchWords for an allow rule, where a wildcard in a program's name
// does not make a path of it: python3* does not allow python3.d/../other.
func allows(patterns, words []string) bool {
	byName := len(patterns) > 0 && patterns[0] != "*" && !strings.Contains(patterns[0], "/")
	return (!byName || !strings.Contains(words[0], "/")) && matchWords(patterns, words)
}

// Caught returns the first of rules that any command in the line matches, also
// in a substitution, behind sudo, sh -c and their kin, named by its path, or with
// further options, or with its options elsewhere. It catches mistakes: a command
// that is put together as it runs escapes it.
func (l *Line) Caught(rules []config.Rule) (config.Rule, bool) {
	names := make([]string, len(l.found))
	for i, words := range l.found {
		names[i] = path.Base(words[0])
	}
	for _, rule := range rules {
		if len(rule.Words) == 0 {
			continue
		}
		program := rule.Words[0]
		for i, words := range l.found {
			named := match(program, words[0]) || match(program, names[i]) ||
				path.IsAbs(program) && path.Base(program) == words[0]
			if named && (program == "*" && len(rule.Words) == 1 || matchLoosely(rule.Words[1:], words[1:])) {
				return rule, true
			}
		}
	}
	return config.Rule{}, false
}

// matchLoosely is matchPastOptions, but an option among patterns may be anywhere in words: `push --force *` matches
// `push origin --force`. The pattern after an option may be its value, which moves with it, so both readings are tried.
func matchLoosely(patterns, words []string) bool {
	if matchPastOptions(patterns, words) {
		return true
	}
	i := slices.IndexFunc(beforeDashes(patterns), isOption)
	if i < 0 {
		return false
	}
	option, given := patterns[i], beforeDashes(words)
	restMatches := func(skip int) bool { return matchLoosely(slices.Concat(patterns[:i], patterns[i+skip:]), words) }
	if name, value, joined := strings.Cut(option, "="); joined {
		return hasValue(given, name, value) && restMatches(1)
	}
	if slices.ContainsFunc(given, func(word string) bool { return match(option, word) || match(option+"=*", word) }) && restMatches(1) {
		return true
	}
	return i+1 < len(patterns) && hasValue(given, option, patterns[i+1]) && restMatches(2)
}

// hasValue reports whether words give an option a value, as `--name value` or as `--name=value`.
func hasValue(words []string, option, value string) bool {
	for i, word := range words {
		if match(option+"="+value, word) || i > 0 && match(option, words[i-1]) && match(value, word) {
			return true
		}
	}
	return false
}

// beforeDashes returns the words before `--`, after which nothing is an option.
func beforeDashes(words []string) []string {
	if end := slices.Index(words, "--"); end >= 0 {
		return words[:end]
	}
	return words
}

// matchPastOptions matches word for word, but passes over options: `push *`
// matches `-C app push`. Only the program knows whether an option takes the next
// word as its value, so both readings are followed.
func matchPastOptions(patterns, words []string) bool {
	open := len(patterns) > 0 && patterns[len(patterns)-1] == "*"
	if open {
		patterns = patterns[:len(patterns)-1]
	}
	type reading struct {
		matched     int  // how many of patterns
		afterOption bool // the next word may be a value
	}
	complete := func(r reading) bool { return r.matched == len(patterns) }
	readings := []reading{{}}
	for _, word := range words {
		if len(readings) == 0 || open && slices.ContainsFunc(readings, complete) {
			break
		}
		var next []reading
		follow := func(r reading) {
			if !slices.Contains(next, r) {
				next = append(next, r)
			}
		}
		for _, r := range readings {
			if !complete(r) && match(patterns[r.matched], word) {
				follow(reading{matched: r.matched + 1})
			}
			if isOption(word) {
				follow(reading{r.matched, word != "--" && !strings.Contains(word, "=")})
			} else if r.afterOption {
				follow(reading{matched: r.matched})
			}
		}
		readings = next
	}
	return slices.ContainsFunc(readings, complete)
}

// isOption also counts words such as the +nightly of cargo.
func isOption(word string) bool { return len(word) > 1 && (word[0] == '-' || word[0] == '+') }

// matchWords matches word for word; a final lone * takes the rest, or nothing.
func matchWords(patterns, words []string) bool {
	for i, pattern := range patterns {
		if pattern == "*" && i == len(patterns)-1 {
			return true
		}
		if i == len(words) || !matchWithin(pattern, words[i]) {
			return false
		}
	}
	return len(patterns) == len(words)
}

// matchWithin is match, but a wildcard does not climb out of a folder:
// /var/log/* does not allow /var/log/../../etc/passwd.
func matchWithin(pattern, word string) bool {
	climbs := func(p string) int {
		n := 0
		for part := range strings.SplitSeq(p, "/") {
			if part == ".." {
				n++
			}
		}
		return n
	}
	return match(pattern, word) && (!strings.Contains(pattern, "/") || climbs(word) <= climbs(pattern))
}

// match reports whether word fits pattern, where * is any text and ? any one
// character. Unlike path.Match it lets * cross a slash and gives [ no meaning.
func match(pattern, word string) bool {
	p, w := 0, 0
	star, resume := -1, 0
	for w < len(word) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			p++
			star, resume = p, w
		case p < len(pattern) && pattern[p] == '?':
			_, size := utf8.DecodeRuneInString(word[w:])
			p, w = p+1, w+size
		case p < len(pattern) && pattern[p] == word[w]:
			p, w = p+1, w+1
		case star >= 0:
			_, size := utf8.DecodeRuneInString(word[resume:])
			resume += size
			p, w = star, resume
		default:
			return false
		}
	}
	return strings.TrimLeft(pattern[p:], "*") == ""
}
