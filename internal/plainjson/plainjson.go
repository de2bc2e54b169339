// Package plainjson is JSON as people read and type it.
package plainjson

import (
	"bytes"
	"encoding/json"
)

// Marshal leaves characters such as < and & as they are.
func Marshal(value any) ([]byte, error) {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(data.Bytes(), []byte("\n")), err
}

// Trim removes the byte-order mark and white space that editors put around JSON.
func Trim(data []byte) []byte { return bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff"))) }
