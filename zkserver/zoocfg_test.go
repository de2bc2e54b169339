package zkserver_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/zookit/zookit/zkserver"
)

const (
	standalone = "dataDir=.\nclientPort=2181\n"
	servers    = "server.1=a.example:2888:3888\nserver.2=b.example:2888:3888\n"
)

// loadConfig reads a zoo.cfg in a new working directory that holds the given
// other files, as names and contents in turn.
func loadConfig(t *testing.T, text string, files ...string) (zkserver.Config, []string, error) {
	t.Chdir(t.TempDir())
	for files = append(files, "zoo.cfg", text); len(files) > 0; files = files[2:] {
		must(t, os.WriteFile(files[0], []byte(files[1]), 0o600))
	}
	return zkserver.LoadConfig("zoo.cfg")
}

func TestAConfigAsTypedGivesTheSameSettingsAsACleanOne(t *testing.T) {
	const clean = `tickTime=500
initLimit=20
syncLimit=4
dataDir=.
dataLogDir=../log
clientPortAddress=127.0.0.1
maxClientCnxns=0
minSessionTimeout=-1
maxSessionTimeout=90000
snapCount=5000
snapIntervalMs=60000
autopurge.snapRetainCount=50
autopurge.purgeInterval=2
znode.container.checkIntervalMs=1000
quorumListenOnAllIPs=true
admin.enableServer=false
server.1=a.example:2888:3888;2181
server.2=[::1]:2889:3889:participant;2182
server.3=c.example:2890:3890:observer
`
	want := zkserver.Config{
		TickTime: 500 * time.Millisecond, InitLimit: 20, SyncLimit: 4, DataDir: ".", DataLogDir: "../log",
		Addr: "127.0.0.1:2182", MaxConnsPerAddress: -1, MaxSessionTimeout: 90 * time.Second,
		SnapCount: 5000, SnapInterval: time.Minute, SnapRetainCount: 50, PurgeInterval: 2 * time.Hour,
		ContainerCheckInterval: time.Second, ID: 2, PeerListenAddr: ":2889",
		Members: []zkserver.Member{{ID: 1, Addr: "a.example:2888"}, {ID: 2, Addr: "[::1]:2889"}, {ID: 3, Addr: "c.example:2890", Observer: true}},
	}
	for name, retype := range map[string]func(string) string{
		"clean":            strings.Clone,
		"CRLF":             strings.NewReplacer("\n", "\r\n").Replace,
		"spaces":           strings.NewReplacer("=", " = ", "\n", " \t\n\n  ").Replace,
		"no-break spaces":  strings.NewReplacer("=", "\u00a0=\u00a0", "\n", "\u00a0\n").Replace,
		"comments":         strings.NewReplacer("\n", "  #心跳 = 1\n\t# indented\n").Replace,
		"no final newline": strings.TrimSpace,
		"byte-order mark":  func(s string) string { return "\ufeff" + s },
		"UTF-16": func(s string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return encoded
		},
	} {
		t.Run(name, func(t *testing.T) {
			cfg, ignored, err := loadConfig(t, retype(clean), "myid", retype("2\n"))
			must(t, err)
			equal(t, "the settings", cfg, want)
			equal(t, "ignored keys", ignored, []string{"admin.enableServer"})
		})
	}
}

func TestWithoutAClientAddressAConfigListensEverywhere(t *testing.T) {
	cfg, _, err := loadConfig(t, standalone)
	must(t, err)
	equal(t, "the settings", cfg, zkserver.Config{DataDir: ".", Addr: ":2181"})
}

func TestEscapesAreReadAsApacheReadsThem(t *testing.T) {
	cfg, _, err := loadConfig(t, standalone+`dataDir=C\:\\zk\\d\u00e4ta  # not C:\zk`)
	must(t, err)
	equal(t, "dataDir", cfg.DataDir, `C:\zk\däta`)
}

func TestABadConfigNamesItsFileAndTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		"clientPort=2181":                                          "dataDir is not set",
		"dataDir=.":                                                "clientPort is not set",
		standalone + "tickTime=2s":                                 "tickTime=2s: want a whole number",
		standalone + "clientPort=99999":                            "want a port",
		standalone + "dataDir=\"data\"":                            "no quotes",
		standalone + `dataDir=C:\zookeeper\data`:                   `line 3: a lone backslash`,
		standalone + "minSessionTimeout=1000":                      "at least two ticks",
		standalone + "secureClientPort=2281":                       "would not be safe",
		standalone + "ssl.keyStore.password=hunter2":               "ssl.keyStore.password=***: ",
		standalone + "group.1=1:2":                                 "would not be safe",
		standalone + "server.1=host":                               "want host:port:port",
		standalone + "server.one=host:2888:3888":                   "want a server id",
		standalone + servers:                                       "id, 3, is not among the members",
		standalone + servers + "dataDir=elsewhere":                 "needs its id in the file myid",
		standalone + servers + "server.3=c:1:2;2182":               "contradict the client address",
		standalone + servers + "peerSecretFile=missing":            "peerSecretFile=missing",
		standalone + "server.3=c:1:2\nsslQuorum=true":              "ssl.quorum.keyStore.location",
		standalone + "server.3=c:1:2\npeerSecretFile=myid":         "at least 16 bytes",
		standalone + servers + "server.3=c:1:2\npeerType=observer": "contradicts server.3",
	} {
		t.Run(cause, func(t *testing.T) {
			_, _, err := loadConfig(t, text, "myid", "3")
			mentions(t, err, "zoo.cfg", cause)
		})
	}
}

func TestAConfigLoadsThePeerSecretAndCertificates(t *testing.T) {
	ca := newAuthority(t)
	certificate := ca.issue(t, "127.0.0.1")
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	must(t, err)
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	cfg, _, err := loadConfig(t,
		standalone+servers+"peerSecretFile=secret\nsslQuorum=true\nssl.quorum.keyStore.location=own.pem\nssl.quorum.trustStore.location=ca.pem",
		"myid", "1", "secret", "sixteen bytes or more\n", "ca.pem", encode("CERTIFICATE", ca.Leaf.Raw),
		"own.pem", encode("PRIVATE KEY", key)+encode("CERTIFICATE", certificate.Leaf.Raw))
	must(t, err)
	equal(t, "the secret", cfg.PeerSecret, "sixteen bytes or more")
	_, err = cfg.PeerTLS.Certificates[0].Leaf.Verify(x509.VerifyOptions{Roots: cfg.PeerTLS.RootCAs})
	must(t, err)
}

func TestStartRefusesAnUnsafeConfig(t *testing.T) {
	t.Parallel()
	dir, a, b := t.TempDir(), zkserver.Member{ID: 0, Addr: "127.0.0.1:1"}, zkserver.Member{ID: 1, Addr: "127.0.0.1:2"}
	for cause, cfg := range map[string]zkserver.Config{
		"DataDir is not set":   {},
		"are both set":         {InMemory: true, DataDir: dir},
		"cannot be InMemory":   {InMemory: true, Members: []zkserver.Member{a, b}},
		"negative or repeated": {DataDir: dir, Members: []zkserver.Member{a, a}},
		"its own RootCAs":      {DataDir: dir, Members: []zkserver.Member{a, b}, PeerTLS: &tls.Config{}},
		"at least two ticks":   {InMemory: true, TickTime: time.Second, MinSessionTimeout: time.Second},
	} {
		_, err := zkserver.Start(t.Context(), cfg)
		mentions(t, err, cause)
	}
}
