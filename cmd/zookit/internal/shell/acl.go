package shell

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/zookit/zookit/recipes"
)

const permLetters = "cdrwa"

var perms = [len(permLetters)]recipes.Perm{recipes.PermCreate, recipes.PermDelete, recipes.PermRead, recipes.PermWrite, recipes.PermAdmin}

// parseACL refuses the whole list for one bad entry, where zkCli.sh would set the
// rest. Its errors quote nothing, since an entry may hold a password.
func parseACL(text string) (acl []recipes.ACL, _ error) {
	for i, entry := range strings.Split(text, ",") {
		parsed, err := parseEntry(strings.TrimSpace(entry))
		if err != nil {
			return nil, fmt.Errorf("entry %d of the ACL %w", i+1, err)
		}
		acl = append(acl, parsed)
	}
	return acl, nil
}

func parseEntry(text string) (entry recipes.ACL, _ error) {
	first, last := strings.IndexByte(text, ':'), strings.LastIndexByte(text, ':')
	if first == last {
		return entry, errors.New("does not have the form scheme:id:perm, as world:anyone:r has; put quotes around data that has spaces")
	}
	entry.Scheme, entry.ID = text[:first], text[first+1:last]
	for _, letter := range text[last+1:] {
		i := strings.IndexRune(permLetters, letter)
		if i < 0 {
			return entry, errors.New("must end in permissions from the letters " + permLetters)
		}
		entry.Perms |= perms[i]
	}
	// A password in place of its hash would shut everyone out for good.
	_, hash, _ := strings.Cut(entry.ID, ":")
	if raw, err := base64.StdEncoding.DecodeString(hash); entry.Scheme == "digest" && (err != nil || len(raw) < 20) {
		return entry, errors.New("needs digest:user:hash:perm, with a hash in base64; to use a password, addauth with it and write auth::" + permLetters)
	}
	return entry, nil
}

func permText(set recipes.Perm) string {
	var letters []byte
	for i, perm := range perms {
		if set&perm != 0 {
			letters = append(letters, permLetters[i])
		}
	}
	return string(letters)
}

func (s *shell) getACL(ctx context.Context, c call) (result, error) {
	acl, stat, err := s.client.GetACL(ctx, c.path())
	if err != nil {
		return result{}, err
	}
	var text strings.Builder
	var entries []map[string]string
	for _, e := range acl {
		fmt.Fprintf(&text, "'%s,'%s\n: %s\n", e.Scheme, e.ID, permText(e.Perms))
		entries = append(entries, map[string]string{"scheme": e.Scheme, "id": e.ID, "perms": permText(e.Perms)})
	}
	return result{text.String() + statIf(c.has('s'), stat), struct {
		node
		ACL []map[string]string `json:"acl"`
	}{nodeAt(c.path(), stat), entries}}, nil
}

func (s *shell) setACL(ctx context.Context, c call) (result, error) {
	version, badVersion := c.version()
	acl, badACL := parseACL(c.args[1])
	if err := errors.Join(badVersion, badACL); err != nil {
		return result{}, err
	}
	if !c.has('R') {
		stat, err := s.client.SetACL(ctx, c.path(), acl, version)
		return withStat(c.has('s'), c.path(), stat, err)
	}
	// All are listed first, because the new list may not let us read.
	top, err := s.walk(ctx, c.path(), unlimited, s.lister(false))
	if err != nil {
		return result{}, err
	}
	failures := []error{top.refusals()}
	for _, b := range slices.Backward(top.all()) {
		_, err := s.client.SetACL(ctx, b.Path, acl, version)
		if err = refusal(err, b.Path); err != nil && !isRefusal(err) {
			return result{}, err
		}
		failures = append(failures, err)
	}
	return result{json: node{Path: c.path()}}, errors.Join(failures...)
}

func (s *shell) addAuth(ctx context.Context, c call) (_ result, err error) {
	credential := strings.Join(c.args[1:], "")
	if c.args[0] == "digest" && len(c.args) == 1 && s.askSecret != nil {
		if credential, err = s.askSecret("user:password (not shown): "); err != nil {
			return result{}, err
		}
	}
	if strings.Contains(c.args[0], ":") || (c.args[0] == "digest" && !strings.Contains(credential, ":")) {
		return result{}, errors.New("addauth digest user:password")
	}
	if err = s.client.AddAuth(ctx, c.args[0], []byte(credential)); errors.Is(err, recipes.ErrAuthFailed) {
		err = complaint("The server refused the credentials; the usual scheme is digest")
	}
	return result{}, err
}
