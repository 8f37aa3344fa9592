package workflow

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// maxCondition also bounds the parser's depth.
const maxCondition = 2000

// An expression is a parsed `if`, or a part of one. All values are text.
type expression func(values) string

func truthy(text string) bool {
	return !slices.Contains([]string{"", "false", "0", "no", "off"}, strings.ToLower(strings.TrimSpace(text)))
}

func equal(a, b string) bool {
	return a == b || (a == yes || a == no || b == yes || b == no) && strings.EqualFold(a, b)
}

// parseCondition reads references, quoted text, numbers, true and false, joined
// by ==, !=, in, not in, not, and, or and brackets, with Python's precedence.
func parseCondition(text string, known values) (expression, error) {
	if len(text) > maxCondition {
		return nil, fmt.Errorf("it is over %d bytes long", maxCondition)
	}
	tokens, err := tokenise(text)
	if err != nil {
		return nil, err
	}
	p := &parser{tokens: tokens, known: known}
	e := p.or()
	if len(p.tokens) > 0 {
		p.fail(fmt.Errorf("%.30q is out of place; join values with ==, !=, in, and or or", p.tokens[0]))
	}
	return e, p.err
}

func tokenise(text string) ([]string, error) {
	var tokens []string
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimSpace(text) {
		n := strings.IndexFunc(text+" ", func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.", r)
		})
		if quote := text[0]; quote == '\'' || quote == '"' {
			if n = strings.IndexByte(text[1:], quote) + 2; n == 1 {
				return nil, errors.New("a quote is never closed")
			}
		}
		for _, sign := range []string{"${{", "{{", "}}", "==", "!=", "&&", "||", "!", "(", ")"} {
			if n == 0 && strings.HasPrefix(text, sign) {
				n = len(sign)
			}
		}
		if n == 0 {
			return nil, fmt.Errorf("%.1q is not supported; use ==, !=, in, not, and, or and brackets", text)
		}
		tokens, text = append(tokens, text[:n]), text[n:]
	}
	return tokens, nil
}

// parser keeps its first error, and reads no further.
type parser struct {
	tokens []string
	known  values
	err    error
}

func (p *parser) fail(err error) expression {
	if p.tokens = nil; p.err == nil {
		p.err = err
	}
	return nil
}

// take consumes the next token if it is one of those given.
func (p *parser) take(oneOf ...string) bool {
	taken := len(p.tokens) > 0 && slices.Contains(oneOf, p.tokens[0])
	if taken {
		p.tokens = p.tokens[1:]
	}
	return taken
}

func combine(left, right expression, holds func(a, b string) bool) expression {
	return func(vs values) string { return boolText(holds(left(vs), right(vs))) }
}

func (p *parser) or() expression {
	e := p.and()
	for p.take("or", "||") {
		e = combine(e, p.and(), func(a, b string) bool { return truthy(a) || truthy(b) })
	}
	return e
}

func (p *parser) and() expression {
	e := p.not()
	for p.take("and", "&&") {
		e = combine(e, p.not(), func(a, b string) bool { return truthy(a) && truthy(b) })
	}
	return e
}

func (p *parser) not() expression {
	if !p.take("not", "!") {
		return p.comparison()
	}
	e := p.not()
	return func(vs values) string { return boolText(!truthy(e(vs))) }
}

func (p *parser) comparison() expression {
	e := p.operand()
	switch {
	case p.take("=="):
		return combine(e, p.operand(), equal)
	case p.take("!="):
		return combine(e, p.operand(), func(a, b string) bool { return !equal(a, b) })
	case p.take("in"):
		return combine(e, p.operand(), func(a, b string) bool { return strings.Contains(b, a) })
	case p.take("not"):
		if !p.take("in") {
			return p.fail(errors.New("after a value, not must be followed by in"))
		}
		return combine(e, p.operand(), func(a, b string) bool { return !strings.Contains(b, a) })
	}
	return e
}

func (p *parser) operand() expression {
	switch {
	case p.take("("):
		return p.until(")")
	case p.take("{{", "${{"):
		return p.until("}}")
	case len(p.tokens) == 0:
		return p.fail(errors.New("it ends where a value should come"))
	}
	token := p.tokens[0]
	p.tokens = p.tokens[1:]
	constant := func(text string) expression { return func(values) string { return text } }
	switch {
	case token[0] == '\'', token[0] == '"':
		if strings.Contains(token, "{{") {
			return p.fail(errors.New("a template is not filled in between quotes; write the name alone, as in env.STAGE == 'prod'"))
		}
		return constant(token[1 : len(token)-1])
	case slices.Contains([]string{"true", "false", "yes", "no", "on", "off"}, strings.ToLower(token)):
		return constant(boolText(truthy(token)))
	case strings.Trim(token, "-.0123456789") == "":
		return constant(token)
	}
	reference, err := p.known.resolve(token)
	if err != nil {
		return p.fail(err)
	}
	return func(vs values) string { return vs[reference] } // to test for a variable, an unset one is empty
}

func (p *parser) until(closing string) expression {
	e := p.or()
	if !p.take(closing) {
		return p.fail(fmt.Errorf("a %s is missing", closing))
	}
	return e
}
