package acl

import (
	"crypto/x509"
	"encoding/asn1"
	"fmt"
	"slices"
	"strings"
)

// keywords are the attributes that RFC 2253 names. Package pkix has another
// list, and entries written for Apache ZooKeeper must go on matching.
var keywords = map[string]string{
	"2.5.4.3": "CN", "2.5.4.6": "C", "2.5.4.7": "L", "2.5.4.8": "ST", "2.5.4.9": "STREET", "2.5.4.10": "O", "2.5.4.11": "OU",
	"0.9.2342.19200300.100.1.1": "UID", "0.9.2342.19200300.100.1.25": "DC",
}

type attribute struct {
	Type  asn1.ObjectIdentifier
	Value asn1.RawValue
}

type attributeSET []attribute // package asn1 goes by the suffix

// X509 returns the identity that a verified certificate proves: its subject,
// spelled as Java spells it.
func X509(certificate *x509.Certificate) (Identity, error) {
	var subject []attributeSET
	_, err := asn1.Unmarshal(certificate.RawSubject, &subject)
	var names []string
	for _, set := range slices.Backward(subject) {
		parts := make([]string, len(set))
		for i, a := range set {
			parts[i] = a.String()
		}
		names = append(names, strings.Join(parts, "+"))
	}
	return Identity{SchemeX509, strings.Join(names, ",")}, err
}

func (a attribute) String() string {
	keyword, named := keywords[a.Type.String()]
	if !named {
		return fmt.Sprintf("%v=#%x", a.Type, a.Value.FullBytes)
	}
	var value string
	if _, err := asn1.Unmarshal(a.Value.FullBytes, &value); err != nil {
		return fmt.Sprintf("%s=#%x", keyword, a.Value.FullBytes)
	}
	first, end := len(value)-len(strings.TrimLeft(value, " ")), len(strings.TrimRight(value, " "))
	text := []byte(keyword + "=")
	for i, c := range []byte(value) {
		if i < first || i >= end || strings.IndexByte(`,=+<>#;"\`, c) >= 0 {
			text = append(text, '\\')
		}
		text = append(text, c)
	}
	return string(text)
}
