package display

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestControlsAreEscapedAndTextIsNot(t *testing.T) {
	for text, want := range map[string]string{
		"größe 日本語 👩‍💻 \ufffd C:\\x": "größe 日本語 👩‍💻 \ufffd C:\\x",
		"\x1b]0;title\a":       `\x1b]0;title\x07`,
		"a\r\n\tb":             `a\r\n\tb`,
		"\x9b2J \u009b2J \x7f": `\x9b2J \u009b2J \u007f`,
		"\u202egpj.exe":        `\u202egpj.exe`,
	} {
		if got := Line(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestAnyDataSurvivesJSONOnATerminal(t *testing.T) {
	texts := rapid.Map(rapid.String(), func(s string) []byte { return []byte(s) })
	rapid.Check(t, func(t *rapid.T) {
		data := rapid.OneOf(rapid.SliceOf(rapid.Byte()), texts).Draw(t, "data")
		if line := Line(string(data)); !utf8.ValidString(line) || strings.ContainsFunc(line, unicode.IsControl) {
			t.Fatalf("%q is not safe", line)
		}
		var out strings.Builder
		var back Data
		if err := JSON(&out, DataOf(data)); err != nil {
			t.Fatal(err)
		}
		if err := json.Unmarshal([]byte(escape(out.String(), "\n\t")), &back); err != nil {
			t.Fatal(err)
		}
		if back.Text != nil {
			back.Binary = []byte(*back.Text)
		}
		if string(back.Binary) != string(data) {
			t.Fatalf("got back %q", back.Binary)
		}
	})
}

func TestACellCannotForgeARow(t *testing.T) {
	var out strings.Builder
	err := Table(&out, [][]string{{"WHO", "SINCE"}, {"a\nb\tc", ""}})
	if want := "WHO      SINCE\na\\nb\\tc  -\n"; err != nil || out.String() != want {
		t.Fatalf("got %q and %v", &out, err)
	}
}
