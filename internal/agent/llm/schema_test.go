package llm_test

import (
	"encoding/json"
	"testing"

	"gateway/internal/agent/llm"
	"gateway/test/sim/modelsim"
)

func TestSchemasAreSentInAFormThatProvidersTake(t *testing.T) {
	const plain = `{"type":"object","properties":{"z":{"type":"string"},"a":{"anyOf":[{"type":"string"},{"type":"null"}]}}}`
	cases := [][2]string{
		{plain, plain},
		{``, `{"type":"object","properties":{}}`},
		{`{"type":"object"}`, `{"properties":{},"type":"object"}`},
		{
			`{"type":"object","properties":{"a":{"type":"array","maxItems":9007199254740993}},"anyOf":[{"required":["a"]}]}`,
			`{"properties":{"a":{"items":{},"maxItems":9007199254740993,"type":"array"}},"type":"object"}`,
		},
		{
			`{"oneOf":[{"properties":{"op":{"const":"get"}}},{"properties":{"op":{"const":"put"},"v":{}}}]}`,
			`{"properties":{"op":{"anyOf":[{"const":"get"},{"const":"put"}]},"v":{}},"type":"object"}`,
		},
	}
	inEachMode(t, func(t *testing.T, m mode) {
		sim, c := m.start(t, modelsim.Options{})
		for i, schemas := range cases {
			r := m.ask("go")
			r.Tools = []llm.ToolSpec{{Name: "tool", Schema: json.RawMessage(schemas[0])}}
			complete(t, c, r)
			equal(t, string(sim.Requests()[i].Tools[0].Schema), schemas[1])
		}
	})
}
