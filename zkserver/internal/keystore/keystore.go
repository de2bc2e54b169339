// Package keystore reads keys and certificates in the forms that Apache
// ZooKeeper takes: PEM, JKS and PKCS12. It goes by a file's content, since
// keytool writes PKCS12 under any name.
package keystore

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"
)

// Key returns a store's private key with its chain of certificates.
func Key(store []byte, password string) (tls.Certificate, error) {
	text, err := toPEM(store, password)
	if err != nil {
		return tls.Certificate{}, err
	}
	if bytes.Contains(text, []byte("ENCRYPTED")) {
		return tls.Certificate{}, errors.New("a PEM key must not be encrypted: decrypt it, or use PKCS12")
	}
	return tls.X509KeyPair(text, text)
}

// Authorities returns all of a store's certificates.
func Authorities(store []byte, password string) (*x509.CertPool, error) {
	text, err := toPEM(store, password)
	pool := x509.NewCertPool()
	if err == nil && !pool.AppendCertsFromPEM(text) {
		err = errors.New("it holds no certificate")
	}
	return pool, err
}

type pemText []byte

func (t *pemText) add(kind string, der []byte) {
	*t = append(*t, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})...)
}

func (t *pemText) addCertificates(certificates ...*x509.Certificate) {
	for _, c := range certificates {
		t.add("CERTIFICATE", c.Raw)
	}
}

// toPEM puts a key's own certificate first.
func toPEM(store []byte, password string) (pemText, error) {
	switch {
	case bytes.HasPrefix(store, []byte{0xfe, 0xed, 0xfe, 0xed}):
		return fromJKS(store, []byte(password))
	case bytes.Contains(store, []byte("-----BEGIN ")):
		return bytes.TrimPrefix(store, []byte("\ufeff")), nil
	}
	return fromPKCS12(store, password)
}

func fromJKS(content, password []byte) (pemText, error) {
	store := jks.New(jks.WithOrderedAliases())
	if err := store.Load(bytes.NewReader(content), password); err != nil {
		return nil, errors.Join(errors.New("the password is wrong, or the file is damaged"), err)
	}
	var keys, trusted pemText
	for _, alias := range store.Aliases() {
		if entry, err := store.GetTrustedCertificateEntry(alias); err == nil {
			trusted.add("CERTIFICATE", entry.Certificate.Content)
			continue
		}
		entry, err := store.GetPrivateKeyEntry(alias, password)
		if err != nil {
			return nil, err
		}
		keys.add("PRIVATE KEY", entry.PrivateKey)
		for _, c := range entry.CertificateChain {
			keys.add("CERTIFICATE", c.Content)
		}
	}
	return append(keys, trusted...), nil
}

func fromPKCS12(store []byte, password string) (text pemText, _ error) {
	if certificates, err := pkcs12.DecodeTrustStore(store, password); err == nil {
		text.addCertificates(certificates...)
		return text, nil
	}
	key, own, others, err := pkcs12.DecodeChain(store, password)
	if err != nil {
		return nil, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	text.add("PRIVATE KEY", der)
	text.addCertificates(own)
	text.addCertificates(others...)
	return text, err
}
