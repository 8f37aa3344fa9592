package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// maxParams is the most options that Discord's menu takes.
const maxParams = 25

// Param is one argument of a named command.
type Param struct {
	Name        string   `key:"name" is:"required filled" doc:"Shown in '/help', and the model's name for it."`
	Description string   `key:"description" is:"text" doc:"What it is for."`
	Pattern     string   `key:"pattern" is:"text filled" doc:"A regular expression that the whole value must match."`
	Choices     []string `key:"choices" is:"text" doc:"All that it may be."`
	Default     *string  `key:"default" is:"text" doc:"Without one, it is required."`
}

// Anchored returns the pattern as it is applied, to the whole value.
func (p Param) Anchored() string { return "^(?:" + p.Pattern + ")$" }

func (p Param) check(value string) error {
	if len(p.Choices) > 0 && !slices.Contains(p.Choices, value) {
		return fmt.Errorf("%s must be one of: %s", p.Name, strings.Join(p.Choices, ", "))
	}
	if matched, _ := regexp.MatchString(p.Anchored(), value); p.Pattern != "" && !matched { // the loader has compiled it
		return fmt.Errorf("%s must match %s", p.Name, p.Pattern)
	}
	if value == "" && p.Default == nil {
		return fmt.Errorf("%s is missing", p.Name)
	}
	return nil
}

// Bind checks the values of a command's params, and returns its arguments in order, with the defaults filled in.
func (c *Command) Bind(values map[string]string) ([]string, error) {
	args := make([]string, len(c.Params))
	for i, p := range c.Params {
		value, given := values[p.Name]
		switch {
		case !given && p.Default == nil:
			return nil, fmt.Errorf("%s is missing", p.Name)
		case !given:
			value = *p.Default
		}
		if err := p.check(value); err != nil {
			return nil, err
		}
		args[i] = value
	}
	return args, nil
}

// NameArgs gives arguments that were typed in order the names of their params.
func (c *Command) NameArgs(args []string) (map[string]string, error) {
	if len(args) > len(c.Params) {
		return nil, fmt.Errorf("it takes at most %d, and got %d; put a value with spaces in quotes", len(c.Params), len(args))
	}
	values := map[string]string{}
	for i, arg := range args {
		values[c.Params[i].Name] = arg
	}
	_, err := c.Bind(values)
	return values, err
}

// Usage returns how the command is typed, without its prefix.
func (c *Command) Usage() string {
	words := []string{c.Name}
	for _, p := range c.Params {
		word := strings.ToUpper(p.Name)
		if len(p.Choices) > 0 {
			word = strings.Join(p.Choices, "|")
		}
		if p.Default != nil {
			word = "[" + word + "]"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

// reservedParams are the arguments that a model may give to any named command.
var reservedParams = []string{"reason", "hosts"}

func checkParams(params []Param, list *Value) {
	for i, v := range list.Items() {
		p, earlier := params[i], params[:i]
		_, badPattern := regexp.Compile(p.Pattern)
		switch {
		case i == maxParams:
			v.Errorf("a command can have %d params; pass the rest in one", maxParams)
		case p.Name == "":
		case len(p.Name) > 32 || !onlyOf(p.Name, lower+digits+"_-") || slices.Contains(reservedParams, p.Name):
			v.Errorf("a param's name is up to 32 lower-case letters, digits, dashes and underscores, and not reason or hosts")
		case slices.ContainsFunc(earlier, func(other Param) bool { return other.Name == p.Name }):
			v.Errorf("two params are named %s; rename one", p.Name)
		case p.Default == nil && i > 0 && earlier[i-1].Default != nil:
			v.Errorf("the required param %s follows one with a default; they are typed in order, so put it first", p.Name)
		case badPattern != nil:
			v.Get("pattern").Errorf("the pattern of %s is not a regular expression (%v); put it in single quotes", p.Name, badPattern)
		case p.Default != nil && p.check(*p.Default) != nil:
			v.Get("default").Errorf("the default does not fit: %v", p.check(*p.Default))
		}
	}
}
