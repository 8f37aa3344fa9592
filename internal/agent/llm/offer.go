package llm

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"go.uber.org/zap"
)

// offer returns the tools that m can be told of, in a form that it takes. One that it refuses fails the whole request.
func (m *model) offer(tools []ToolSpec, a adjustment, leftOut []string) []ToolSpec {
	offered := make([]ToolSpec, 0, len(tools))
	for _, t := range tools {
		if _, refused := m.refusedTools.Load(t.Name); refused || slices.Contains(leftOut, t.Name) {
			continue
		}
		schema := m.schemas.of(t.Schema)
		if t.Schema = schema.portable; a.has(plainSchemas) {
			t.Schema = schema.plain()
		}
		if a.has(shortDescriptions) && len(t.Description) > maxDescription {
			t.Description = strings.ToValidUTF8(t.Description[:maxDescription], "")
		}
		offered = append(offered, t)
	}
	if !a.has(fewerTools) || len(offered) <= maxTools {
		return offered
	}
	m.tooManyTools.Do(func() {
		var names []string
		for _, t := range offered[maxTools:] {
			names = append(names, t.Name)
		}
		m.log.Warn("the model takes at most 128 tools, so the last are left out; name fewer in the agent's tools",
			zap.String("model", m.settings.Name), zap.Strings("left_out", names))
	})
	return offered[:maxTools]
}

// toolPosition finds tools.3, tools[3] and tools[0].function_declarations[3].
var toolPosition = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`tools(?:\[0\]\.function_declarations)?[.\[](\d+)`)
})

// refusedTool returns the name of the offered tool whose definition f is about, if it says.
func (f *failure) refusedTool(offered []ToolSpec) string {
	if f.kind != badRequest || !f.mentions(badSchema...) {
		return ""
	}
	for _, t := range offered {
		if strings.Contains(f.message, "function '"+t.Name+"'") {
			return t.Name
		}
	}
	if found := toolPosition().FindStringSubmatch(f.message); found != nil {
		if i, err := strconv.Atoi(found[1]); err == nil && i < len(offered) {
			return offered[i].Name
		}
	}
	return ""
}
