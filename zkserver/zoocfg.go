package zkserver

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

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
	var f zooCfg
	if err := f.load(path); err != nil {
		return Config{}, nil, fmt.Errorf("zkserver: %s: %w", path, err)
	}
	return f.Config, f.ignored, nil
}

// zooCfg is a Config being read, with the settings that go into several fields.
type zooCfg struct {
	Config
	clientHost, clientPort string
	secureHost, securePort string
	peerType, dynamicFile  string
	listenOnAll, sslQuorum bool
	clientTLS, peerTLS     tlsKeys
	auth                   authKeys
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
	if err := f.read(path); err != nil {
		return err
	}
	if f.DataDir == "" {
		return errors.New("dataDir is not set")
	}
	for _, step := range []func() error{f.readDynamicFile, f.identify, f.chooseAddrs, f.loadTLS, f.loadAuth} {
		if err := step(); err != nil {
			return err
		}
	}
	_, err := f.complete()
	return err
}

func (f *zooCfg) read(path string) error {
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
		if err := f.set(strings.TrimSpace(key), value); err != nil {
			if secretKey.MatchString(key) {
				value = "***"
			}
			return fmt.Errorf("%s=%s: %w", key, bare(value), err)
		}
	}
	return nil
}

var (
	secretKey = regexp.MustCompile(`(?i)password|superdigest`)
	// propertyPrefix matches what a system property has in front of its key.
	propertyPrefix = regexp.MustCompile(`^(-d)?(zookeeper\.)?`)

	errUnknownKey = errors.New("unknown key")
)

func (f *zooCfg) set(key, raw string) error {
	name, value := propertyPrefix.ReplaceAllString(strings.ToLower(key), ""), bare(raw)
	if strings.HasSuffix(name, "password") { // which may begin with #
		value = cmp.Or(value, bare("x" + strings.TrimSpace(raw))[1:])
	}
	for _, set := range []func(name, value string) error{f.setStorageKey, f.setClientKey, f.setEnsembleKey, f.setTLSKey, f.setAuthKey} {
		if err := set(name, value); !errors.Is(err, errUnknownKey) {
			return err
		}
	}
	for _, refusal := range refusals {
		if refusal.keys.MatchString(name) && !refusal.harmless.MatchString(value) {
			return errors.New(refusal.reason + "; it would not be safe to start and ignore the key")
		}
	}
	f.ignored = append(f.ignored, key)
	return nil
}

func (f *zooCfg) setStorageKey(name, value string) (err error) {
	switch name {
	case "datadir":
		f.DataDir, err = parsePath(value)
	case "datalogdir":
		f.DataLogDir, err = parsePath(value)
	case "znode.container.checkintervalms":
		f.ContainerCheckInterval, err = parseMillis(value)
	case "extendedtypesenabled":
		f.DisableTTL, err = parseBool(value)
		f.DisableTTL = !f.DisableTTL
	case "enforcequota":
		f.EnforceQuotas, err = parseBool(value)
	case "snapcount":
		f.SnapCount, err = parseNumber(value, 1)
	case "snapintervalms":
		f.SnapInterval, err = parseMillis(value)
	case "autopurge.snapretaincount":
		f.SnapRetainCount, err = parseNumber(value, 0)
	case "autopurge.purgeinterval":
		f.PurgeInterval, err = parsePurgeInterval(value)
	default:
		return errUnknownKey
	}
	return err
}

func (f *zooCfg) setClientKey(name, value string) (err error) {
	switch name {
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
	case "maxcnxns":
		f.MaxConns, err = parseNumber(value, 0)
	case "maxclientwatches":
		f.MaxWatchesPerClient, err = parseNumber(value, 1)
	case "jute.maxbuffer":
		f.MaxRequestSize, err = parseSize(value)
	case "nio.sessionlesscnxntimeout":
		f.HandshakeTimeout, err = parseMillis(value)
	case "4lw.commands.whitelist":
		f.FourLetterWords = parseList(value)
	default:
		return errUnknownKey
	}
	return err
}

type refusal struct {
	keys, harmless *regexp.Regexp
	reason         string
}

func refuse(keys, harmless, reason string) refusal {
	return refusal{regexp.MustCompile(`^(` + keys + `)$`), regexp.MustCompile(`(?i)^(` + harmless + `|)$`), reason}
}

const off = `false|no|0`

// refusals lists the keys that ask for protection, or a kind of majority, that
// the server does not give.
var refusals = []refusal{
	refuse(`ssl\.(quorum\.)?(crl|ocsp)`, off, "this server does not check for revoked certificates"),
	refuse(`ssl\.clienthostnameverification`, off, "this server does not check clients' host names"),
	refuse(`ssl\.authprovider`, `x509`, "this server has no such provider"),
	refuse(`ssl\.(quorum\.)?(context\.supplier\.class|(key|trust)store\..*)|x509.*`, ``, "this server does not have that setting"),
	refuse(`(client\.)?portunification`, off, "this server speaks TLS only on a port of its own"),
	refuse(`authprovider\..*`, `org\.apache\.zookeeper\.server\.auth\.(SASL|X509|IP|Digest)AuthenticationProvider`, "this server has no such provider"),
	refuse(`requireclientauthscheme`, ``, "it has never had an effect: remove it, or write sessionRequireClientSASLAuth=true"),
	refuse(`digestauthenticationprovider\.digestalg`, `sha-?1`, "this server has only SHA1"),
	refuse(`digestauthenticationprovider\.enabled`, `true`, "this server cannot turn the scheme digest off"),
	refuse(`quorum\.auth\.(enablesasl|.*requiresasl)`, off, "this server has no SASL between members, but peerSecretFile or sslQuorum"),
	refuse(`audit\.enable`, off, "this server has no audit log"),
	refuse(`group\..*|weight\..*|oraclepath`, ``, "this server has no such kind of majority"),
}
