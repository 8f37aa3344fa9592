package tools

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"
)

func TestArgumentsMustPassEverySchema(t *testing.T) {
	v, err := NewValidator(
		object(`"path":{"type":"string"},"count":{"type":"integer"},"rows":{"type":"array","items":{"$ref":"#/properties/row"}},
			"row":{"type":"object","properties":{"id":{"type":"integer"}}}`, "path"),
		nil,
		json.RawMessage(`{"$schema":"http://json-schema.org/draft-04/schema#","properties":{"path":{"pattern":"^logs/"}}}`))
	if err != nil {
		t.Fatal(err)
	}
	for _, tt := range []struct{ arguments, want string }{
		{`{"path":"logs/a","count":2,"rows":[{"id":1}]}`, ""},
		{``, "path"},
		{`{"path":"etc/a"}`, `argument "path"`},
		{`{"path":"` + strings.Repeat("x", 1<<20) + `"}`, "^logs/"},
		{`{"path":"logs/a","count":"2"}`, `argument "count"`},
		{`{"path":"logs/a","row":{"id":1.5}}`, `argument "row.id"`},
		{`{"path":"logs/a","colour":1}`, `the arguments are ["count" "path" "row" "rows"]`},
		{`{"path":"logs/a","path":"etc/a"}`, `"path" is given twice`},
		{`{"path":"logs/a","PATH":"etc/a"}`, `must be spelt "path"`},
		{`{"path":"logs/a","rows":[{"ID":"x"}]}`, `must be spelt "id"`},
		{`{"path":"logs/\ud800"}`, "not valid JSON"},
		{`{"path":"logs/a"`, "cut off"},
		{`{"path":"logs/a"} {}`, "one JSON object"},
		{`["logs/a"]`, "one JSON object"},
		{`null`, "one JSON object"},
		{strings.Repeat("[", 100), "nested more than"},
		{strings.Repeat(" ", maxArguments+1), "larger than 4 MiB"},
	} {
		err := v.Check(tt.arguments)
		if tt.want != "" {
			wantError(t, err, tt.want)
		}
		if err != nil && (tt.want == "" || len(err.Error()) > 2*maxComplaint) {
			t.Errorf("%.80s: %.2000v", tt.arguments, err)
		}
	}
}

func TestSchemasThatCannotBeAppliedSafelyAreRefused(t *testing.T) {
	file := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(file, []byte(`{}`), 0o600); err != nil {
		t.Fatal(err)
	}
	for schema, want := range map[string]string{
		`{"type":`:     "invalid JSON Schema",
		`{"$ref":"#"}`: "circle",
		`{"items":{"$ref":"#/$defs/a"},"$defs":{"a":{"allOf":[{"$ref":"#/$defs/a"}]}}}`: "circle",
		`{"$ref":"http://127.0.0.1:1/schema.json"}`:                                     "does not point into this schema",
		`{"$ref":"file://` + file + `"}`:                                                "does not point into this schema",
		`{"$dynamicRef":"#"}`:                                                           "not supported",
		`{"pattern":"("}`:                                                               "invalid JSON Schema",
		`{"properties":{"a":{"type":"text"}}}`:                                          `keyword "properties.a.type"`,
	} {
		_, err := NewValidator(json.RawMessage(schema))
		wantError(t, err, want)
	}
	tree, err := NewValidator(json.RawMessage(`{"type":"object","properties":{"next":{"$ref":"#"}}}`))
	if err != nil {
		t.Fatal(err)
	}
	wantError(t, tree.Check(`{"next":{"next":1}}`), `argument "next.next"`)
}

// FuzzValidator holds that no schema can crash a check, and that what passes is one object in strict JSON.
func FuzzValidator(f *testing.F) {
	f.Add(`{"properties":{"a":{"anyOf":[{"$ref":"#/$defs/b"},{"items":{"$ref":"#"}}]}},"$defs":{"b":{"not":{"enum":[{"$ref":"#"}]}}},"required":["a"]}`, `{"a":[{"a":1}]}`)
	f.Add(`{"$schema":"http://json-schema.org/draft-07/schema#","dependencies":{"a":{"if":{"$ref":"#/definitions/c"}}},"definitions":{"c":{"$anchor":"c","$id":""}}}`, `{"a":"\u00e9"}`)
	f.Add(`{"$REF":"#","AllOf":[{"$ref":"#"}],"$defs":{"unused":{"$ref":"#/$defs/unused"}}}`, `{}`)
	f.Fuzz(func(t *testing.T, schema, arguments string) {
		v, err := NewValidator(json.RawMessage(schema))
		if err != nil || v.Check(arguments) != nil {
			return
		}
		if passed := jsontext.Value(orEmptyObject([]byte(arguments))); !passed.IsValid() || passed.Kind() != '{' {
			t.Errorf("%q passed", arguments)
		}
	})
}

func TestModelNamesAreValidAndDistinct(t *testing.T) {
	valid := regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,63}$`)
	pieces := rapid.SampledFrom([]string{"a", "9", ".", "_", "__", "-", " ", "é", "/", strings.Repeat("x", 31)})
	names := rapid.Map(rapid.SliceOfN(pieces, 0, 6), func(parts []string) string { return strings.Join(parts, "") })
	owners := map[string]string{}
	for seed := range 3000 {
		name := names.Example(seed)
		got := modelName(name)
		if owner, taken := owners[got]; !valid.MatchString(got) || taken && owner != name {
			t.Fatalf("%q becomes %q, as does %q", name, got, owner)
		}
		owners[got] = name
	}
}
