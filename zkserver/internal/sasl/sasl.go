// Package sasl is the server's side of SASL's DIGEST-MD5 (RFC 2831), without a
// security layer, which is how ZooKeeper uses it.
package sasl

import (
	"crypto/md5"
	"crypto/rand"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/charmap"
)

const (
	realm       = "zk-sasl-md5"
	maxResponse = 4096 // as the RFC has it
)

// Exchange is one attempt to authenticate. The zero value has not begun.
type Exchange struct{ nonce string }

// Step answers a client's token. It returns the user once the client has
// proved to know that user's password.
func (x *Exchange) Step(token []byte, passwords map[string]string) (answer []byte, user string, err error) {
	if x.nonce == "" {
		if len(token) > 0 {
			return nil, "", errors.New("the mechanism is not DIGEST-MD5")
		}
		x.nonce = rand.Text()
		return fmt.Appendf(nil, `realm="%s",nonce="%s",qop="auth",charset=utf-8,algorithm=md5-sess`, realm, x.nonce), "", nil
	}
	r := parseResponse(token)
	r["nonce"], x.nonce = x.nonce, "" // a response to any other nonce is wrong
	user = r["username"]
	password, known := passwords[user]
	secret := user + ":" + r["realm"] + ":" + password
	// The RFC, and Java, hash Latin-1 where that can spell a part. Others hash UTF-8.
	for _, secret := range []string{latin1(user) + ":" + r["realm"] + ":" + latin1(password), secret} {
		if subtle.ConstantTimeCompare([]byte(r.digest(secret, "AUTHENTICATE")), []byte(r["response"])) == 1 && known && user != "" {
			return []byte("rspauth=" + r.digest(secret, "")), user, nil
		}
	}
	return nil, "", errors.New("unknown user or wrong password")
}

func latin1(text string) string {
	if encoded, err := charmap.ISO8859_1.NewEncoder().String(text); err == nil {
		return encoded
	}
	return text
}

type response map[string]string

var (
	directive = regexp.MustCompile(`([\w-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^,\s]*))`)
	escaped   = regexp.MustCompile(`\\(.)`)
)

func parseResponse(token []byte) response {
	r := response{}
	for _, m := range directive.FindAllStringSubmatch(string(token[:min(len(token), maxResponse)]), -1) {
		r[strings.ToLower(m[1])] = escaped.ReplaceAllString(m[2], "$1") + m[3]
	}
	return r
}

func (r response) digest(secret, method string) string {
	key := md5.Sum([]byte(secret))
	a1 := []string{string(key[:]), r["nonce"], r["cnonce"]}
	if authzid, ok := r["authzid"]; ok {
		a1 = append(a1, authzid)
	}
	return hash(hash(a1...), r["nonce"], r["nc"], r["cnonce"], "auth", hash(method, r["digest-uri"]))
}

func hash(parts ...string) string {
	sum := md5.Sum([]byte(strings.Join(parts, ":")))
	return hex.EncodeToString(sum[:])
}
