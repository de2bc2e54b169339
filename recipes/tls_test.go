package recipes_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/zookit/zookit/internal/apachetest"
	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/recipes"
)

func TestTLSToApache(t *testing.T) {
	t.Parallel()
	web := httptest.NewTLSServer(nil) // for its certificate, which covers 127.0.0.1
	web.Close()
	key, err := x509.MarshalPKCS8PrivateKey(web.TLS.Certificates[0].PrivateKey)
	Must(t, err)
	store := filepath.Join(t.TempDir(), "server.pem")
	Must(t, os.WriteFile(store, slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw})), 0o600))
	port := apachetest.FreePort()
	apachetest.Ensemble(t, 1, apachetest.Options{Config: []string{
		fmt.Sprint("secureClientPort=", port), "secureClientPortAddress=127.0.0.1",
		"serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory",
		"ssl.keyStore.location=" + store, "ssl.clientAuth=none",
	}})
	addr := fmt.Sprint("127.0.0.1:", port)

	roots := x509.NewCertPool()
	roots.AddCert(web.Certificate())
	c, err := recipes.Connect(t.Context(), addr, recipes.WithTLS(&tls.Config{RootCAs: roots}))
	Must(t, err)
	defer c.Close()
	_, err = c.Create(t.Context(), "/secure", nil)
	Must(t, err)

	err = connectError(t, addr, recipes.WithTLS(&tls.Config{RootCAs: x509.NewCertPool()}))
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); !ok {
		t.Errorf("an untrusted server gave %v", err)
	}
}
