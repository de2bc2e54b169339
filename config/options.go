package config

import (
	"errors"
	"fmt"
)

// ErrInvalid means that a value could not be encoded or decoded, or failed validation.
var ErrInvalid = errors.New("invalid value")

// Option adjusts [Watch], [Set] and [Update]. They can share one list.
type Option[T any] struct{ apply func(*settings[T]) }

type settings[T any] struct {
	codec      Codec[T]
	fallback   *T
	validators []func(T) error
	onError    func(error)
}

// WithDefault gives the value of a node that does not exist yet.
func WithDefault[T any](value T) Option[T] {
	return Option[T]{func(s *settings[T]) { s.fallback = &value }}
}

// WithValidator refuses to publish, and to adopt, a value for which validate returns an error.
func WithValidator[T any](validate func(T) error) Option[T] {
	return Option[T]{func(s *settings[T]) { s.validators = append(s.validators, validate) }}
}

// WithCodec replaces JSON.
func WithCodec[T any](codec Codec[T]) Option[T] {
	return Option[T]{func(s *settings[T]) { s.codec = codec }}
}

// OnError has a watch call report whenever its node turns bad or is deleted.
// Updates wait for it to return, and it must not close the value or the client.
func OnError[T any](report func(error)) Option[T] {
	return Option[T]{func(s *settings[T]) { s.onError = report }}
}

func newSettings[T any](opts []Option[T]) *settings[T] {
	s := &settings[T]{codec: defaultCodec[T]{}, onError: func(error) {}}
	for _, opt := range opts {
		opt.apply(s)
	}
	return s
}

func (s *settings[T]) decode(data []byte) (T, error) {
	value, err := s.codec.Decode(data)
	if err != nil {
		return value, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return value, s.validate(value)
}

// encode judges the value as watchers will get it, so that it refuses what they would.
func (s *settings[T]) encode(value T) ([]byte, error) {
	data, err := s.codec.Encode(value)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	_, err = s.decode(data)
	return data, err
}

func (s *settings[T]) validate(value T) error {
	for _, validate := range s.validators {
		if err := validate(value); err != nil {
			return fmt.Errorf("%w: %w", ErrInvalid, err)
		}
	}
	return nil
}
