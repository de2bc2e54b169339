package zkserver

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// LoadConfig reads a zoo.cfg and, for a member of an ensemble, the file myid in
// its dataDir. It also returns the keys that have no effect on this server. A
// key that asks for protection which the server does not give is an error.
//
// As in Apache ZooKeeper, relative paths start at the working directory, and
// without clientPortAddress the server listens on all interfaces.
func LoadConfig(path string) (cfg Config, ignored []string, err error) {
	f := zooCfg{clientAddrs: map[int64]string{}}
	if err := f.load(path); err != nil {
		return Config{}, nil, fmt.Errorf("zkserver: %s: %w", path, err)
	}
	return f.Config, f.ignored, nil
}

// zooCfg is a Config being read, with the settings that go into several fields.
type zooCfg struct {
	Config
	clientHost, clientPort string
	clientAddrs            map[int64]string // from the server lines
	peerType               string
	listenOnAll, useTLS    bool
	keyStore, trustStore   string
	ignored                []string
}

func readText(path string) (string, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	return string(text), err
}

// comment matches a remark after a value. Apache takes it as part of the value.
var comment = regexp.MustCompile(`(^|[\s\p{Z}])#.*`)

func bare(value string) string { return strings.TrimSpace(comment.ReplaceAllString(value, "")) }

// escape matches the uses of a backslash that people mean.
var escape = regexp.MustCompile(`\\(u[[:xdigit:]]{4}|[\\:=#! ]|$)`)

// checkBackslashes refuses what the format would silently drop: it reads
// C:\zk\data as C:zkdata, which is an empty directory somewhere else.
func checkBackslashes(text string) error {
	for i, line := range strings.Split(text, "\n") {
		if strings.Contains(escape.ReplaceAllString(bare(line), ""), `\`) {
			return fmt.Errorf(`line %d: a lone backslash would be dropped: write / or \\`, i+1)
		}
	}
	return nil
}

func (f *zooCfg) load(path string) error {
	text, err := readText(path)
	if err := cmp.Or(err, checkBackslashes(text)); err != nil {
		return err
	}
	file, err := (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadBytes([]byte(text))
	if err != nil {
		return err
	}
	for _, key := range file.Keys() {
		value, _ := file.Get(key)
		if err := f.set(strings.TrimSpace(key), bare(value)); err != nil {
			if strings.Contains(strings.ToLower(key), "password") {
				value = "***"
			}
			return fmt.Errorf("%s=%s: %w", key, bare(value), err)
		}
	}
	if f.DataDir == "" {
		return errors.New("dataDir is not set")
	}
	for _, step := range []func() error{f.identify, f.chooseAddrs, f.loadTLS} {
		if err := step(); err != nil {
			return err
		}
	}
	_, err = f.complete()
	return err
}

func (f *zooCfg) set(key, value string) (err error) {
	name := strings.TrimPrefix(strings.ToLower(key), "zookeeper.")
	switch name {
	case "datadir":
		f.DataDir, err = parsePath(value)
	case "datalogdir":
		f.DataLogDir, err = parsePath(value)
	case "clientport":
		f.clientPort, err = parsePort(value)
	case "clientportaddress":
		f.clientHost = strings.Trim(value, "[]")
	case "maxclientcnxns":
		f.MaxConnsPerAddress, err = parseNumber(value, 0)
		f.MaxConnsPerAddress = cmp.Or(f.MaxConnsPerAddress, -1)
	case "ticktime":
		f.TickTime, err = parseMillis(value)
	case "minsessiontimeout":
		f.MinSessionTimeout, err = parseTimeout(value)
	case "maxsessiontimeout":
		f.MaxSessionTimeout, err = parseTimeout(value)
	case "znode.container.checkintervalms":
		f.ContainerCheckInterval, err = parseMillis(value)
	case "snapcount":
		f.SnapCount, err = parseNumber(value, 1)
	case "snapintervalms":
		f.SnapInterval, err = parseMillis(value)
	case "autopurge.snapretaincount":
		f.SnapRetainCount, err = parseNumber(value, 0)
	case "autopurge.purgeinterval":
		f.PurgeInterval, err = parsePurgeInterval(value)
	default:
		return f.setEnsembleKey(key, name, value)
	}
	return err
}

func (f *zooCfg) setEnsembleKey(key, name, value string) (err error) {
	switch id, isServer := strings.CutPrefix(name, "server."); {
	case isServer:
		err = f.addMember(id, value)
	case name == "initlimit":
		f.InitLimit, err = parseNumber(value, 1)
	case name == "synclimit":
		f.SyncLimit, err = parseNumber(value, 1)
	case name == "peertype":
		f.peerType = strings.ToLower(value)
	case name == "quorumlistenonallips":
		f.listenOnAll, err = parseBool(value)
	case name == "peersecretfile":
		f.PeerSecret, err = readSecret(value)
	case name == "sslquorum":
		f.useTLS, err = parseBool(value)
	case name == "ssl.quorum.keystore.location":
		f.keyStore = value
	case name == "ssl.quorum.truststore.location":
		f.trustStore = value
	case name == "ssl.quorum.keystore.type", name == "ssl.quorum.truststore.type":
		if !strings.EqualFold(value, "PEM") {
			err = errors.New("only PEM is supported")
		}
	case name == "ssl.quorum.hostnameverification": // always on
		f.ignored = append(f.ignored, key)
	case unsupported.MatchString(name) && !switchedOff.MatchString(value):
		err = errors.New("this server does not support that, and it would not be safe to start without it")
	default:
		f.ignored = append(f.ignored, key)
	}
	return err
}

// unsupported matches the keys that ask for encryption, authentication, a limit
// or another kind of majority.
var unsupported = regexp.MustCompile(`^(` + strings.Join([]string{
	`secureclientport.*`, `ssl\..*`, `(client\.)?portunification`, `x509.*`,
	`authprovider\..*`, `requireclientauthscheme`, `sessionrequireclientsaslauth`, `enforce\.auth\..*`,
	`quorum\.auth\.(enablesasl|.*requiresasl)`, `java\.security\.auth\.login\.config`, `digestauthenticationprovider\.digestalg`,
	`enforcequota`, `audit\.enable`, `maxcnxns`,
	`group\..*`, `weight\..*`, `oraclepath`, `dynamicconfigfile`,
}, "|") + `)$`)

var switchedOff = regexp.MustCompile(`(?i)^(false|0|)$`)

// serverLine matches host:port[:port][:role][;[host:]clientPort].
var serverLine = regexp.MustCompile(`(?i)^((?:\[[^\]]+\]|[^:;|\[\]]+):\d+)(?::\d+)?(?::(participant|observer))?(?:;(.+))?$`)

func (f *zooCfg) addMember(key, value string) error {
	id, err := parseID(key)
	if err != nil {
		return err
	}
	parts := serverLine.FindStringSubmatch(strings.Join(strings.Fields(value), ""))
	if parts == nil {
		return errors.New("want host:port:port[:observer][;clientPort]")
	}
	f.Members = append(f.Members, Member{ID: id, Addr: parts[1], Observer: strings.EqualFold(parts[2], "observer")})
	f.clientAddrs[id] = parts[3]
	_, err = parsePort(parts[1][strings.LastIndexByte(parts[1], ':')+1:])
	return err
}

// identify finds out which of the members this server is.
func (f *zooCfg) identify() error {
	if len(f.Members) == 1 {
		f.ID = f.Members[0].ID
	}
	if len(f.Members) <= 1 {
		return nil
	}
	path := filepath.Join(f.DataDir, "myid")
	text, err := readText(path)
	if err != nil {
		return fmt.Errorf("a member of an ensemble needs its id in the file myid: %w", err)
	}
	if f.ID, err = parseID(bare(text)); err != nil {
		return fmt.Errorf("%s holds %q: %w", path, bare(text), err)
	}
	for _, m := range f.Members {
		if m.ID == f.ID && f.peerType != "" && m.Observer != (f.peerType == "observer") {
			return fmt.Errorf("peerType=%s contradicts server.%d", f.peerType, f.ID)
		}
		if _, port, _ := net.SplitHostPort(m.Addr); m.ID == f.ID && f.listenOnAll {
			f.PeerListenAddr = ":" + port
		}
	}
	return nil
}

// chooseAddrs joins clientPort and clientPortAddress with this member's server line.
func (f *zooCfg) chooseAddrs() error {
	host, port := f.clientHost, f.clientPort
	if line := f.clientAddrs[f.ID]; line != "" {
		lineHost, linePort, err := net.SplitHostPort(line)
		if err != nil {
			linePort = line
		}
		if linePort, err = parsePort(linePort); err != nil {
			return fmt.Errorf("the client address %q of server.%d: %w", line, f.ID, err)
		}
		if (port != "" && port != linePort) || (host != "" && lineHost != "" && host != lineHost) {
			return fmt.Errorf("clientPort and clientPortAddress contradict the client address %q of server.%d", line, f.ID)
		}
		host, port = cmp.Or(lineHost, host), linePort
	}
	if port == "" {
		return errors.New("clientPort is not set")
	}
	f.Addr = net.JoinHostPort(host, port)
	return nil
}

func (f *zooCfg) loadTLS() error {
	if !f.useTLS {
		return nil
	}
	certificate, err := tls.LoadX509KeyPair(f.keyStore, f.keyStore)
	if err != nil {
		return fmt.Errorf("sslQuorum needs ssl.quorum.keyStore.location, a PEM file with a certificate and its unencrypted key: %w", err)
	}
	f.PeerTLS = &tls.Config{Certificates: []tls.Certificate{certificate}, RootCAs: x509.NewCertPool()}
	authorities, err := os.ReadFile(f.trustStore)
	if err == nil && !f.PeerTLS.RootCAs.AppendCertsFromPEM(authorities) {
		err = fmt.Errorf("%s holds none", f.trustStore)
	}
	if err != nil {
		return fmt.Errorf("sslQuorum needs ssl.quorum.trustStore.location, a PEM file of certificates: %w", err)
	}
	return nil
}

func readSecret(path string) (string, error) {
	text, err := readText(path)
	if text = strings.TrimSpace(text); err == nil && text == "" {
		err = errors.New("the file is empty")
	}
	return text, err
}

// parsePath refuses what would quietly become another directory than was meant.
func parsePath(value string) (string, error) {
	if strings.Contains(value, `"`) || strings.HasPrefix(value, "'") || strings.HasPrefix(value, "~") {
		return "", errors.New("want a plain path: no quotes and no ~")
	}
	return value, nil
}

func parseID(value string) (int64, error) {
	id, err := strconv.ParseInt(value, 10, 64)
	if err != nil || id < 0 {
		return 0, errors.New("want a server id: a whole number, 0 or more")
	}
	return id, nil
}

func parseNumber(value string, least int) (int, error) {
	n, err := strconv.ParseInt(value, 10, 32)
	if err != nil || int(n) < least {
		return 0, fmt.Errorf("want a whole number from %d to %d", least, math.MaxInt32)
	}
	return int(n), nil
}

func parsePort(value string) (string, error) {
	port, err := strconv.ParseUint(value, 10, 16)
	if err != nil {
		return "", errors.New("want a port: a whole number up to 65535")
	}
	return strconv.FormatUint(port, 10), nil
}

func parseMillis(value string) (time.Duration, error) {
	n, err := parseNumber(value, 1)
	return time.Duration(n) * time.Millisecond, err
}

// parseTimeout takes -1 for the default, as Apache does.
func parseTimeout(value string) (time.Duration, error) {
	if value == "-1" {
		return 0, nil
	}
	return parseMillis(value)
}

// parsePurgeInterval takes 0 for never, as Apache does.
func parsePurgeInterval(value string) (time.Duration, error) {
	const century = 100 * 365 * 24
	hours, err := parseNumber(value, 0)
	return cmp.Or(time.Duration(min(hours, century))*time.Hour, -1), err
}

func parseBool(value string) (bool, error) {
	on, err := strconv.ParseBool(strings.ToLower(value))
	if err != nil {
		return false, errors.New("want true or false")
	}
	return on, nil
}
