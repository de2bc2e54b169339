package config

import (
	"encoding/json"
	"errors"
	"reflect"

	"github.com/zookit/zookit/internal/plainjson"
)

// Codec turns values into a node's data and back.
type Codec[T any] interface {
	Encode(T) ([]byte, error)
	Decode([]byte) (T, error)
}

// defaultCodec is JSON, except that a string or []byte passes as it is.
type defaultCodec[T any] struct{}

func (defaultCodec[T]) Encode(value T) ([]byte, error) {
	switch raw := any(&value).(type) {
	case *string:
		return []byte(*raw), nil
	case *[]byte:
		return *raw, nil
	}
	return plainjson.Marshal(&value)
}

func (defaultCodec[T]) Decode(data []byte) (value T, err error) {
	switch raw := any(&value).(type) {
	case *string:
		*raw = string(data)
	case *[]byte:
		*raw = data
	default:
		data = plainjson.Trim(data)
		if kind := reflect.TypeFor[T]().Kind(); string(data) == "null" && kind != reflect.Map && kind != reflect.Slice {
			return value, errors.New("null would clear every setting")
		}
		err = json.Unmarshal(data, &value)
	}
	return value, err
}
