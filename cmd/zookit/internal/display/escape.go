// Package display writes what others have stored, without letting it command a terminal.
package display

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// Guard returns f, or, if f is a terminal, a writer that escapes all control
// characters but newline and tab. Pipes and files get the exact bytes.
func Guard(f *os.File) io.Writer {
	if term.IsTerminal(int(f.Fd())) {
		return terminal{f}
	}
	return f
}

// IsTerminal reports whether w is a terminal behind a Guard.
func IsTerminal(w io.Writer) bool {
	_, is := w.(terminal)
	return is
}

type terminal struct{ file *os.File }

func (t terminal) Write(p []byte) (int, error) {
	if _, err := t.file.WriteString(escape(string(p), "\n\t")); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Line escapes text so that it stays on one line and in one column.
func Line(text string) string { return escape(text, "") }

// escape keeps JSON valid: what its encoder leaves raw is written as \uXXXX.
func escape(text, keep string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch short := strings.IndexRune("\n\r\t", r); {
		case strings.ContainsRune(keep, r):
			out.WriteRune(r)
		case short >= 0:
			out.WriteString(`\` + "nrt"[short:short+1])
		case r < ' ' || (r == utf8.RuneError && size == 1):
			fmt.Fprintf(&out, `\x%02x`, text[0])
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
		text = text[size:]
	}
	return out.String()
}
