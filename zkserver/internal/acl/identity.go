package acl

import (
	"crypto/sha1"
	"encoding/base64"
	"net/netip"
	"slices"
	"strings"
)

// The schemes of identities that a client can have.
const (
	SchemeIP     = "ip"
	SchemeDigest = "digest"
	SchemeSASL   = "sasl"
	SchemeX509   = "x509"
)

// Identity is who a client has proved to be, or whom an entry is about.
type Identity struct{ Scheme, ID string }

var (
	anyone = Identity{"world", "anyone"}
	// Super is allowed everything. No entry can name it.
	Super = Identity{Scheme: "super"}
	// saslSuper is covered by every entry of its scheme, as in Apache.
	saslSuper = Identity{SchemeSASL, "super"}
)

// Digest returns the identity that user:password proves. Any password proves
// some identity: a wrong one matches no entry.
func Digest(credentials []byte) Identity {
	user, _, _ := strings.Cut(string(credentials), ":")
	sum := sha1.Sum(credentials)
	return Identity{SchemeDigest, user + ":" + base64.StdEncoding.EncodeToString(sum[:])}
}

// IP returns the identity of a client at an address.
func IP(address netip.Addr) Identity {
	return Identity{SchemeIP, address.Unmap().WithZone("").String()}
}

// User returns the ID without any password's hash.
func (i Identity) User() string {
	if i.Scheme != SchemeDigest {
		return i.ID
	}
	user, _, _ := strings.Cut(i.ID, ":")
	return user
}

// covers reports whether an entry about i is about a client's identity.
func (i Identity) covers(client Identity) bool {
	if i.Scheme != client.Scheme {
		return false
	}
	if i.Scheme != SchemeIP {
		return i.ID == client.ID || client == saslSuper
	}
	address, _ := netip.ParseAddr(client.ID)
	return parseNetwork(i.ID).Contains(address)
}

// parseNetwork reads address[/bits]. Its result is invalid, and contains
// nothing, if the text is neither.
func parseNetwork(text string) netip.Prefix {
	if strings.Contains(text, "/") {
		network, _ := netip.ParsePrefix(text)
		return network
	}
	address, _ := netip.ParseAddr(text)
	return netip.PrefixFrom(address, address.BitLen())
}

// resolve returns the identities to store for an entry about i, or none if it is invalid.
func (i Identity) resolve(client []Identity) []Identity {
	valid := i == anyone
	switch i.Scheme {
	case "auth":
		return slices.DeleteFunc(slices.Clone(client), func(c Identity) bool { return c.Scheme == SchemeIP || c == Super })
	case SchemeIP:
		valid = parseNetwork(i.ID).IsValid()
	case SchemeDigest:
		valid = strings.Count(strings.TrimRight(i.ID, ":"), ":") == 1
	case SchemeSASL:
		valid = strings.Count(i.ID, "@") <= 1
	case SchemeX509:
		valid = strings.Index(i.ID, "=") > 0
	}
	if !valid {
		return nil
	}
	return []Identity{i}
}
