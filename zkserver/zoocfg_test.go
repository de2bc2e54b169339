package zkserver_test

import (
	"crypto/tls"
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
4lw.commands.whitelist=mntr, conf,ruok
jute.maxbuffer=0x400000
maxCnxns=900
maxClientWatches=5000
zookeeper.extendedTypesEnabled=false
-Dzookeeper.enforceQuota=true
DigestAuthenticationProvider.superDigest=super:AAAAAAAAAAAAAAAAAAAAAAAAAAA=
enforce.auth.enabled=true
enforce.auth.schemes=digest,sasl
java.security.auth.login.config=jaas.conf
authProvider.1=org.apache.zookeeper.server.auth.SASLAuthenticationProvider
server.1=a.example:2888:3888;2181
server.2=[::1]:2889:3889:participant;2182
server.3=c.example:2890:3890:observer
`
	want := zkserver.Config{
		TickTime: 500 * time.Millisecond, InitLimit: 20, SyncLimit: 4, DataDir: ".", DataLogDir: "../log",
		Addr: "127.0.0.1:2182", MaxConnsPerAddress: -1, MaxSessionTimeout: 90 * time.Second,
		SnapCount: 5000, SnapInterval: time.Minute, SnapRetainCount: 50, PurgeInterval: 2 * time.Hour,
		ContainerCheckInterval: time.Second, ID: 2, PeerListenAddr: ":2889",
		Members: []zkserver.Member{
			{ID: 1, Addr: "a.example:2888", ElectionPort: 3888, ClientAddr: "0.0.0.0:2181"},
			{ID: 2, Addr: "[::1]:2889", ElectionPort: 3889, ClientAddr: "0.0.0.0:2182"},
			{ID: 3, Addr: "c.example:2890", ElectionPort: 3890, Observer: true},
		},
		FourLetterWords: []string{"mntr", "conf", "ruok"}, MaxRequestSize: 4 << 20, MaxConns: 900, MaxWatchesPerClient: 5000,
		DisableTTL: true, EnforceQuotas: true, SuperUsers: []string{"digest:super:AAAAAAAAAAAAAAAAAAAAAAAAAAA="},
		RequireAuth: []string{"digest", "sasl"}, SASLUsers: map[string]string{"bob": "secret"},
	}
	for name, retype := range map[string]func(string) string{
		"clean":            strings.Clone,
		"CRLF":             strings.NewReplacer("\n", "\r\n").Replace,
		"spaces":           strings.NewReplacer("=\n", "= \n", "=", " = ", "\n", " \t\n\n  ").Replace,
		"no-break spaces":  strings.NewReplacer("=\n", "=\u00a0\n", "=", "\u00a0=\u00a0", "\n", "\u00a0\n").Replace,
		"comments":         strings.NewReplacer("\n", "  #心跳 = 1\n\t# indented\n").Replace,
		"no final newline": strings.TrimSpace,
		"byte-order mark":  func(s string) string { return "\ufeff" + s },
		"UTF-16": func(s string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return encoded
		},
	} {
		t.Run(name, func(t *testing.T) {
			cfg, ignored, err := loadConfig(t, retype(clean), "myid", retype("2\n"), "jaas.conf", retype(`Server{m required user_bob="secret";};`))
			must(t, err)
			equal(t, "the settings", cfg, want)
			equal(t, "ignored keys", ignored, []string{"admin.enableServer", "authProvider.1"})
		})
	}
}

func TestWithoutAClientAddressAConfigListensEverywhere(t *testing.T) {
	cfg, _, err := loadConfig(t, standalone)
	must(t, err)
	equal(t, "the settings", cfg, zkserver.Config{DataDir: ".", Addr: ":2181"})
}

func TestMembersComeFromADynamicFile(t *testing.T) {
	cfg, _, err := loadConfig(t, "dataDir=.\ndynamicConfigFile=zoo.cfg.dynamic.100000000", "myid", "2", "zoo.cfg.dynamic.100000000",
		"server.1=a.example:2888:3888:participant;0.0.0.0:2181\nserver.2=b.example:2888:3888:participant;0.0.0.0:2182\n")
	must(t, err)
	equal(t, "members and address", []any{len(cfg.Members), cfg.Addr}, []any{2, ":2182"})
}

func TestKeysForTLSThatIsOffAreNamed(t *testing.T) {
	cfg, ignored, err := loadConfig(t, standalone+"secureClientPort=0\nssl.keyStore.location=a\nssl.quorum.keyStore.location=b")
	must(t, err)
	equal(t, "the settings", cfg, zkserver.Config{DataDir: ".", Addr: ":2181"})
	equal(t, "ignored keys", ignored, []string{"ssl.keystore.location", "ssl.quorum.keystore.location"})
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
		standalone + "secureClientPort=2281":                       "TLS needs ssl.keyStore.location",
		standalone + "ssl.keyStore.keyPassword=hunter2":            "ssl.keyStore.keyPassword=***: ",
		standalone + "superDigest=root:hunter2":                    "superDigest=***: want user:hash",
		standalone + "ssl.crl=true":                                "revoked certificates",
		standalone + "ssl.enabledProtocols=TLSv1.1":                "want TLSv1.2",
		standalone + "authProvider.1=com.example.Provider":         "no such provider",
		standalone + "quorum.auth.enableSasl=true":                 "peerSecretFile or sslQuorum",
		standalone + "sessionRequireClientSASLAuth=true":           "there are no users",
		standalone + "enforce.auth.enabled=true":                   "enforce.auth.schemes is not set",
		standalone + "jute.maxbuffer=4M":                           "jute.maxbuffer=4M: want a number of bytes",
		standalone + "dynamicConfigFile=myid":                      "no server line",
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
