package zkserver_test

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/zookit/zookit/internal/apachetest"
	"github.com/zookit/zookit/zkserver"
	"github.com/zookit/zookit/zkserver/internal/acl"
	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/wiretest"
)

func encodePEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func keyOf(t *testing.T, certificate tls.Certificate) []byte {
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	must(t, err)
	return key
}

func keyStorePEM(t *testing.T, certificate tls.Certificate) string {
	return encodePEM("PRIVATE KEY", keyOf(t, certificate)) + encodePEM("CERTIFICATE", certificate.Leaf.Raw)
}

func dialTLS(t *testing.T, addr string, cfg *tls.Config) (client, error) {
	conn, err := tls.DialWithDialer(&net.Dialer{Timeout: patience}, "tcp", addr, cfg)
	if err != nil {
		return client{}, err
	}
	t.Cleanup(func() { _ = conn.Close() })
	c, err := wiretest.Connect(conn, wiretest.Session{Timeout: time.Minute})
	return client{c, t}, err
}

func TestACertificatesSubjectIsTheIdentityThatApacheMakesOfIt(t *testing.T) {
	t.Parallel()
	ca, dir := newAuthority(t), t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "own.pem"), []byte(keyStorePEM(t, ca.issue(t, "127.0.0.1"))), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "ca.pem"), []byte(encodePEM("CERTIFICATE", ca.Leaf.Raw)), 0o600))
	settings := func(port int) []string {
		return []string{
			fmt.Sprint("secureClientPort=", port), "secureClientPortAddress=127.0.0.1", "X509AuthenticationProvider.superUser=CN=root",
			"serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory",
			"ssl.keyStore.location=" + filepath.ToSlash(dir) + "/own.pem", "ssl.trustStore.location=" + filepath.ToSlash(dir) + "/ca.pem",
		}
	}
	check := func(t *testing.T, addr string) {
		as := func(a authority, subject pkix.Name) (client, error) {
			return dialTLS(t, addr, ca.trustedBy(a.sign(t, &x509.Certificate{Subject: subject})))
		}
		c, err := as(ca, pkix.Name{Organization: []string{"A, B + C"}, CommonName: "jürgen #1=x ", ExtraNames: []pkix.AttributeTypeAndValue{
			{Type: []int{0, 9, 2342, 19200300, 100, 1, 25}, Value: "example"}, {Type: []int{2, 5, 4, 5}, Value: "7"},
		}})
		must(t, err)
		equal(t, "identities", c.whoAmI(), []string{"ip:127.0.0.1", `x509:2.5.4.5=#130137,DC=example,CN=jürgen \#1\=x\ ,O=A\, B \+ C`})
		c.do(wiretest.CreateWith("/mine", nil, wire.Persistent, acl.Of(grant(acl.All, creator))))
		c.get("/mine")
		for name, code := range map[string]wire.Code{"other": wire.NoAuth, "root": wire.OK} {
			c, err = as(ca, pkix.Name{CommonName: name})
			must(t, err)
			c.expect(code, wiretest.SetData("/mine", nil, -1))
		}
		_, untrusted := as(newAuthority(t), pkix.Name{CommonName: "root"})
		_, anonymous := dialTLS(t, addr, &tls.Config{RootCAs: ca.trustedBy(tls.Certificate{}).RootCAs})
		_, plain := wiretest.Dial(addr, wiretest.Session{Timeout: time.Minute})
		if untrusted == nil || anonymous == nil || plain == nil {
			t.Fatalf("a stranger was served: %v, %v, %v", untrusted, anonymous, plain)
		}
	}
	t.Run("single", func(t *testing.T) {
		file := filepath.Join(dir, "zoo.cfg")
		must(t, os.WriteFile(file, []byte(strings.Join(append(settings(apachetest.FreePort()), "clientPort=0", "dataDir="+filepath.ToSlash(dir)), "\n")), 0o600))
		cfg, _, err := zkserver.LoadConfig(file)
		must(t, err)
		s := start(t, cfg)
		equal(t, "the address of a server without a plain port", s.Addr(), s.SecureAddr())
		check(t, s.SecureAddr())
	})
	t.Run("apache", func(t *testing.T) {
		port := apachetest.FreePort()
		apachetest.Ensemble(t, 1, apachetest.Options{Config: settings(port), JVM: quickJVM})
		check(t, fmt.Sprint("127.0.0.1:", port))
	})
}

func TestKeysAreReadFromPEMAndJKSAndPKCS12(t *testing.T) {
	const password = "#changeit"
	ca := newAuthority(t)
	own := ca.issue(t, "127.0.0.1")
	keys12, keysErr := pkcs12.Modern.Encode(own.PrivateKey, own.Leaf, nil, password)
	trusted12, trustedErr := pkcs12.Modern.EncodeTrustStore([]*x509.Certificate{ca.Leaf}, password)
	both, bothJKS := jks.New(), new(strings.Builder)
	must(t, errors.Join(keysErr, trustedErr,
		both.SetTrustedCertificateEntry("ca", jks.TrustedCertificateEntry{Certificate: jks.Certificate{Type: "X.509", Content: ca.Leaf.Raw}}),
		both.SetPrivateKeyEntry("own", jks.PrivateKeyEntry{
			PrivateKey: keyOf(t, own), CertificateChain: []jks.Certificate{{Type: "X.509", Content: own.Leaf.Raw}},
		}, []byte(password)),
		both.Store(bothJKS, []byte(password))))

	const text = standalone + servers + `peerSecretFile=secret
sslQuorum=true
ssl.quorum.keyStore.location=own
ssl.quorum.keyStore.password=` + password + `
ssl.quorum.trustStore.location=ca
ssl.quorum.trustStore.passwordPath=password
`
	for name, stores := range map[string][2]string{
		"PEM": {keyStorePEM(t, own), encodePEM("CERTIFICATE", ca.Leaf.Raw)}, "JKS": {bothJKS.String(), bothJKS.String()}, "PKCS12": {string(keys12), string(trusted12)},
	} {
		files := []string{"myid", "1", "secret", "sixteen bytes or more\n", "own", stores[0], "ca", stores[1], "password", password + "\n"}
		cfg, _, err := loadConfig(t, text, files...)
		must(t, err)
		equal(t, "the secret", cfg.PeerSecret, "sixteen bytes or more")
		equal(t, name, cfg.PeerTLS.Certificates[0].Leaf.Raw, own.Leaf.Raw)
		_, err = own.Leaf.Verify(x509.VerifyOptions{Roots: cfg.PeerTLS.RootCAs})
		must(t, err)
		if name != "PEM" {
			_, _, err = loadConfig(t, text+"ssl.quorum.keyStore.password=wrong", files...)
			mentions(t, err, "ssl.quorum.keyStore.location=own", "password")
		}
	}
}
