// Package zpath holds ZooKeeper's rules for node paths. The SDK and the server
// both use it, so they agree on what a path is.
package zpath

import (
	"errors"
	"fmt"
	"strings"
)

// ErrInvalid is matched by every error of Validate.
var ErrInvalid = errors.New("invalid path")

// Validate reports why ZooKeeper would refuse path. The path of a sequential
// create is valid if it is so with a digit appended.
func Validate(path string) error {
	if path == "/" {
		return nil
	}
	names, rooted := strings.CutPrefix(path, "/")
	if !rooted {
		return fmt.Errorf("%w: it must start with a slash", ErrInvalid)
	}
	for name := range strings.SplitSeq(names, "/") {
		if err := ValidateName(name); err != nil {
			return err
		}
	}
	return nil
}

// ValidateName reports why name cannot be one element of a path.
func ValidateName(name string) error {
	switch name {
	case "":
		return fmt.Errorf("%w: a name is empty", ErrInvalid)
	case ".", "..":
		return fmt.Errorf("%w: %q is not a name", ErrInvalid, name)
	}
	for _, r := range name {
		if forbidden(r) {
			return fmt.Errorf("%w: a name cannot contain %q", ErrInvalid, r)
		}
	}
	return nil
}

// forbidden follows Apache, which judges UTF-16 units: refusing surrogates
// refuses all beyond U+FFFF. Malformed UTF-8 reads as U+FFFD and is refused too.
func forbidden(r rune) bool {
	return r == '/' || r <= 0x1f || (r >= 0x7f && r <= 0x9f) || (r >= 0xd800 && r <= 0xf8ff) || r >= 0xfff0
}

// Split returns the parent and the last name of a path that starts with a slash.
func Split(path string) (parent, name string) {
	i := strings.LastIndexByte(path, '/')
	return path[:max(i, 1)], path[i+1:]
}

// Join returns the path of parent's child name. Unlike path.Join it cleans
// nothing, so a bad name stays bad and is refused rather than redirected.
func Join(parent, name string) string {
	switch parent {
	case "/":
		return "/" + name
	case "":
		return ""
	}
	return parent + "/" + name
}
