package display

import (
	"encoding/json"
	"io"
	"strings"
	"text/tabwriter"
	"unicode/utf8"
)

// Table writes rows in aligned columns. An empty cell shows as a dash.
func Table(w io.Writer, rows [][]string) error {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			if cells[i] = Line(cell); cell == "" {
				cells[i] = "-"
			}
		}
		_, _ = io.WriteString(columns, strings.Join(cells, "\t")+"\n") // a Builder takes everything
	}
	_ = columns.Flush()
	_, err := io.WriteString(w, text.String())
	return err
}

// JSON writes value on one line.
func JSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// Data is a node's data in JSON: text as it is, anything else in base64, and
// neither for null.
type Data struct {
	Text   *string `json:"data,omitempty"`
	Binary []byte  `json:"dataBase64,omitempty"`
}

// DataOf loses nothing of data.
func DataOf(data []byte) Data {
	if data != nil && utf8.Valid(data) {
		return Data{Text: new(string(data))}
	}
	return Data{Binary: data}
}
