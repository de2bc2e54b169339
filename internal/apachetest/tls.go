package apachetest

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
)

// Secure returns the zoo.cfg lines of a TLS port, its address, and the settings
// of a client that trusts it. The key goes in dir.
func Secure(dir string) (config []string, addr string, client *tls.Config, err error) {
	web := httptest.NewTLSServer(nil) // for its certificate, which covers 127.0.0.1
	web.Close()
	key, err := x509.MarshalPKCS8PrivateKey(web.TLS.Certificates[0].PrivateKey)
	if err != nil {
		return nil, "", nil, err
	}
	store, port := filepath.Join(dir, "server.pem"), FreePort()
	client = &tls.Config{RootCAs: x509.NewCertPool()}
	client.RootCAs.AddCert(web.Certificate())
	config = []string{
		fmt.Sprint("secureClientPort=", port), "secureClientPortAddress=127.0.0.1",
		"serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory",
		"ssl.keyStore.location=" + store, "ssl.clientAuth=none",
	}
	return config, fmt.Sprint("127.0.0.1:", port), client, os.WriteFile(store, slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw})), 0o600)
}
