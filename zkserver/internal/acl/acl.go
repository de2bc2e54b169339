// Package acl decides who may do what to a node.
package acl

import (
	"slices"
	"unique"

	"github.com/zookit/zookit/zkserver/internal/wire"
)

// Perm is a set of permissions.
type Perm int32

// The five permissions.
const (
	Read Perm = 1 << iota
	Write
	Create
	Delete
	Admin
	All = Read | Write | Create | Delete | Admin
)

// Entry grants permissions to an identity.
type Entry struct {
	Perms Perm
	Identity
}

// List is a node's entries, in their wire encoding. Equal lists share their
// memory and compare equal.
type List struct{ encoded unique.Handle[string] }

// The lists of a new tree.
var (
	Open     = Of(Entry{All, anyone})
	ReadOnly = Of(Entry{Read, anyone})
)

// Of returns the list of the given entries.
func Of(entries ...Entry) List {
	var e wire.Encoder
	e.Int32(int32(len(entries)))
	for _, entry := range entries {
		e.Int32(int32(entry.Perms))
		e.Text(entry.Scheme)
		e.Text(entry.ID)
	}
	return List{unique.Make(string(e))}
}

// Decode reads a list, which need not be valid.
func Decode(d *wire.Decoder) List {
	encoded := d.Rest()
	if open := Open.Encoded(); len(encoded) >= len(open) && string(encoded[:len(open)]) == open {
		d.Raw(len(open))
		return Open
	}
	for range d.Count(12) {
		d.Int32()
		d.Bytes()
		d.Bytes()
	}
	if d.Err() != nil {
		return Of()
	}
	return List{unique.Make(string(encoded[:len(encoded)-len(d.Rest())]))}
}

// Encoded returns the list's wire encoding.
func (l List) Encoded() string { return l.encoded.Value() }

// Encode appends the list.
func (l List) Encode(e *wire.Encoder) { *e = append(*e, l.Encoded()...) }

func (l List) entries(yield func(Entry) bool) {
	encoded := l.Encoded()
	number := func() (n int32) {
		for i := range 4 {
			n = n<<8 | int32(encoded[i])
		}
		encoded = encoded[4:]
		return n
	}
	// Parts of the one string: a permission check allocates nothing.
	text := func() (s string) {
		n := max(number(), 0)
		s, encoded = encoded[:n], encoded[n:]
		return s
	}
	for range number() {
		if !yield(Entry{Perm(number()), Identity{text(), text()}}) {
			return
		}
	}
}

// Allows reports whether the list grants any of perms to a client.
func (l List) Allows(client []Identity, perms Perm) bool {
	if l == Open {
		return true
	}
	for entry := range l.entries {
		if entry.Perms&perms != 0 && (entry.Identity == anyone || slices.ContainsFunc(client, entry.covers)) {
			return true
		}
	}
	return slices.Contains(client, Super)
}

// Resolve turns a list that a client sent into the one to store: without
// repeats, and with the scheme auth replaced by the client's identities. It
// fails if the list is empty, names an unknown identity or outgrows a request.
func (l List) Resolve(client []Identity) (_ List, ok bool) {
	if l == Open {
		return l, true
	}
	var resolved []Entry
	seen, size := map[Entry]bool{}, 0
	for entry := range l.entries {
		identities := entry.resolve(client)
		if len(identities) == 0 || size > wire.MaxRequest {
			return l, false
		}
		for _, identity := range identities {
			if e := (Entry{entry.Perms, identity}); !seen[e] {
				seen[e] = true
				resolved = append(resolved, e)
				size += len(identity.ID)
			}
		}
	}
	return Of(resolved...), len(resolved) > 0
}

// ShownTo returns the list as a client may see it. Only an administrator sees
// password hashes.
func (l List) ShownTo(client []Identity) List {
	if l.Allows(client, Admin) {
		return l
	}
	entries := slices.Collect(l.entries)
	for i, entry := range entries {
		if entry.Scheme == SchemeDigest {
			entries[i].ID = entry.User() + ":x"
		}
	}
	return Of(entries...)
}
