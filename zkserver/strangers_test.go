package zkserver_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"log/slog"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/zkserver"
	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/zktest"
)

// members returns the configurations of an ensemble whose ports are open.
func members(t *testing.T, n int) []zkserver.Config {
	cfgs, list := make([]zkserver.Config, n), make([]zkserver.Member, n)
	for i := range cfgs {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		t.Cleanup(func() { _ = listener.Close() })
		list[i] = zkserver.Member{ID: int64(i + 1), Addr: listener.Addr().String()}
		cfgs[i] = zkserver.Config{ID: list[i].ID, Members: list, PeerListener: listener, DataDir: t.TempDir()}
	}
	return cfgs
}

// authority issues certificates.
type authority struct{ tls.Certificate }

func newAuthority(t *testing.T) authority {
	return authority{authority{}.sign(t, &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})}
}

func (a authority) sign(t *testing.T, template *x509.Certificate) tls.Certificate {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	if a.Leaf == nil {
		a.Leaf, a.PrivateKey = template, private
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.Leaf, private.Public(), a.PrivateKey)
	must(t, err)
	leaf, err := x509.ParseCertificate(der)
	must(t, err)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private, Leaf: leaf}
}

func (a authority) issue(t *testing.T, ip string) tls.Certificate {
	return a.sign(t, &x509.Certificate{Subject: pkix.Name{CommonName: ip}, IPAddresses: []net.IP{net.ParseIP(ip)}})
}

// trustedBy returns the TLS configuration of a member that trusts a.
func (a authority) trustedBy(certificate tls.Certificate) *tls.Config {
	cfg := &tls.Config{Certificates: []tls.Certificate{certificate}, RootCAs: x509.NewCertPool()}
	cfg.RootCAs.AddCert(a.Leaf)
	return cfg
}

// translate makes server 2 connect from another address than the one listed for it.
func translate(cfgs []zkserver.Config) {
	cfgs[0].Members = slices.Clone(cfgs[0].Members)
	cfgs[0].Members[1].Addr = "127.0.0.2:2888"
}

func TestWhoMayJoin(t *testing.T) {
	t.Parallel()
	const secret = "the secret of this ensemble"
	ours, theirs := newAuthority(t), newAuthority(t)
	member := ours.trustedBy(ours.issue(t, "127.0.0.1"))
	withTLS := func(first, second *tls.Config) func([]zkserver.Config) {
		return func(c []zkserver.Config) { c[0].PeerTLS, c[1].PeerTLS = first, second }
	}
	withSecrets := func(first, second string) func([]zkserver.Config) {
		return func(c []zkserver.Config) { c[0].PeerSecret, c[1].PeerSecret = first, second }
	}
	// Server 2 dials server 1. An empty complaint means that the two form an ensemble.
	for name, test := range map[string]struct {
		tune       func([]zkserver.Config)
		translated bool
		complaint  string
	}{
		"from the listed address":        {withSecrets("", ""), false, ""},
		"from another address":           {withSecrets("", ""), true, "whose address is 127.0.0.2:2888"},
		"translated, with the secret":    {withSecrets(secret, secret), true, ""},
		"with another secret":            {withSecrets(secret, secret+"?"), false, "another peer secret"},
		"without the secret":             {withSecrets(secret, ""), false, "another peer secret"},
		"translated, with a certificate": {withTLS(member, ours.trustedBy(ours.issue(t, "127.0.0.2"))), true, ""},
		"without TLS":                    {withTLS(member, nil), false, "does not look like a TLS handshake"},
		"a dialler of another authority": {withTLS(member, ours.trustedBy(theirs.issue(t, "127.0.0.1"))), false, "didn't provide a certificate"},
		"a listener of another one":      {withTLS(ours.trustedBy(theirs.issue(t, "127.0.0.1")), member), false, "unknown authority"},
		"a dialler with another's name":  {withTLS(member, ours.trustedBy(ours.issue(t, "127.0.0.9"))), false, "valid for 127.0.0.9"},
		"a listener with another's name": {withTLS(ours.trustedBy(ours.issue(t, "127.0.0.9")), member), false, "valid for 127.0.0.9"},
		"with other voters": {func(c []zkserver.Config) {
			c[1].Members = append(slices.Clone(c[1].Members), zkserver.Member{ID: 3, Addr: "127.0.0.3:2888"})
		}, false, "another list of voters"},
		"as an unlisted observer": {func(c []zkserver.Config) {
			c[1].ID, c[1].Members = 3, []zkserver.Member{c[1].Members[0], {ID: 2, Addr: c[1].Members[1].Addr}, {ID: 3, Addr: "127.0.0.1:1", Observer: true}}
		}, false, "server 3 is not a member"},
	} {
		t.Run(name, func(t *testing.T) {
			cfgs, log := members(t, 2), new(testenv.Transcript)
			if test.tune(cfgs); test.translated {
				translate(cfgs)
			}
			var servers []*zkserver.Server
			for _, cfg := range cfgs {
				cfg.Logger = slog.New(slog.NewTextHandler(log, nil))
				servers = append(servers, start(t, cfg))
			}
			if test.complaint == "" {
				dial(t, servers[0].Addr()).create("/joined", nil, wire.Persistent)
				return
			}
			eventually(t, "the complaint", func() bool { return log.Contains(test.complaint) })
			equal(t, "the mode", servers[0].Status().Mode, zkserver.NotServing)
			equal(t, "whether the secret is logged", log.Contains(secret), false)
		})
	}
}

func TestADirectoryFromAnotherEnsembleIsRefusedAndKept(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	other := zktest.Server(t, func(cfg *zkserver.Config) { cfg.DataDir = dir })
	dial(t, other.Addr()).create("/theirs", nil, wire.Persistent)
	other.Stop(0)

	cfgs := members(t, 3)
	first := start(t, cfgs[0])
	start(t, cfgs[1])
	c := dial(t, first.Addr())
	cfgs[2].DataDir, cfgs[2].Logger = dir, slog.New(slog.DiscardHandler)
	stranger := start(t, cfgs[2])
	mentions(t, stranger.WaitReady(t.Context()), "belongs to another ensemble")
	<-stranger.Done()
	mentions(t, stranger.Err(), "belongs to another ensemble")
	equal(t, "whether the ensemble took its data", c.exists("/theirs"), false)

	other.Restart(0)
	equal(t, "whether it kept its data", dial(t, other.Addr()).exists("/theirs"), true)
}
