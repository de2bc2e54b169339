// Package connect turns the flags and variables that all client commands share into a session.
package connect

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"

	"github.com/spf13/pflag"
)

// TLS holds the flags for an encrypted connection.
type TLS struct {
	on                   bool
	authority, cert, key string
}

// AddTo declares the flags.
func (t *TLS) AddTo(flags *pflag.FlagSet) {
	flags.BoolVar(&t.on, "tls", false, "connect over TLS, which the next three imply")
	flags.StringVar(&t.authority, "tls-ca", os.Getenv("ZOOKIT_TLS_CA"), "PEM `file` of the authorities to trust, in place of the system's ($ZOOKIT_TLS_CA)")
	flags.StringVar(&t.cert, "tls-cert", os.Getenv("ZOOKIT_TLS_CERT"), "PEM `file` of our certificate ($ZOOKIT_TLS_CERT)")
	flags.StringVar(&t.key, "tls-key", os.Getenv("ZOOKIT_TLS_KEY"), "PEM `file` of its key, if that is apart ($ZOOKIT_TLS_KEY)")
}

// Config returns nil if TLS was not asked for.
func (t *TLS) Config() (*tls.Config, error) {
	if *t == (TLS{}) {
		return nil, nil
	}
	config := &tls.Config{}
	if t.authority != "" {
		pem, err := os.ReadFile(t.authority)
		if err != nil {
			return nil, fmt.Errorf("--tls-ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("--tls-ca: %s holds no PEM certificate", t.authority)
		}
	}
	if t.cert != "" || t.key != "" {
		pair, err := tls.LoadX509KeyPair(t.cert, cmp.Or(t.key, t.cert))
		if err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
