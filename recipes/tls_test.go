package recipes_test

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"testing"

	"github.com/zookit/zookit/internal/apachetest"
	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/recipes"
)

func TestTLSToApache(t *testing.T) {
	t.Parallel()
	config, addr, trusting, err := apachetest.Secure(t.TempDir())
	Must(t, err)
	apachetest.Ensemble(t, 1, apachetest.Options{Config: config})

	c, err := recipes.Connect(t.Context(), addr, recipes.WithTLS(trusting))
	Must(t, err)
	defer c.Close()
	_, err = c.Create(t.Context(), "/secure", nil)
	Must(t, err)

	err = connectError(t, addr, recipes.WithTLS(&tls.Config{RootCAs: x509.NewCertPool()}))
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); !ok {
		t.Errorf("an untrusted server gave %v", err)
	}
}
