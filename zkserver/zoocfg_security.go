package zkserver

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/zookit/zookit/zkserver/internal/acl"
	"github.com/zookit/zookit/zkserver/internal/keystore"
	"github.com/zookit/zookit/zkserver/internal/sasl"
)

// tlsKeys holds the keys under ssl, or those under ssl.quorum.
type tlsKeys struct {
	keys, trusted          storeKeys
	minVersion, maxVersion uint16
	suites                 []uint16 // for TLS 1.2
	clientAuth             string
	given                  []string // the names of those that were set
}

type storeKeys struct{ location, password string }

func (f *zooCfg) setTLSKey(name, value string) (err error) {
	if rest, ok := strings.CutPrefix(name, "ssl."); ok {
		keys := &f.clientTLS
		if rest, ok = strings.CutPrefix(rest, "quorum."); ok {
			keys = &f.peerTLS
		}
		if err = keys.set(rest, value); err == nil {
			keys.given = append(keys.given, name)
		}
		return err
	}
	switch name {
	case "secureclientport":
		if f.securePort, err = parsePort(value); f.securePort == "0" {
			f.securePort = ""
		}
	case "secureclientportaddress":
		f.secureHost = strings.Trim(value, "[]")
	case "sslquorum":
		f.sslQuorum, err = parseBool(value)
	default:
		return errUnknownKey
	}
	return err
}

var clientAuths = map[string]tls.ClientAuthType{
	"need": tls.RequireAndVerifyClientCert, "want": tls.VerifyClientCertIfGiven, "none": tls.NoClientCert,
}

func (k *tlsKeys) set(name, value string) error {
	switch store, field, _ := strings.Cut(name, "."); store {
	case "keystore":
		return k.keys.set(field, value)
	case "truststore":
		return k.trusted.set(field, value)
	case "enabledprotocols":
		list := parseList(strings.ToLower(value))
		return k.allow(slices.Contains(list, "tlsv1.2"), slices.Contains(list, "tlsv1.3"), "want TLSv1.2, TLSv1.3 or both")
	case "ciphersuites":
		return k.setSuites(parseList(value))
	case "clientauth":
		k.clientAuth = strings.ToLower(value)
		if _, known := clientAuths[k.clientAuth]; !known {
			return errors.New("want need, want or none")
		}
		return nil
	}
	return errUnknownKey
}

// allow narrows the versions of TLS.
func (k *tlsKeys) allow(tls12, tls13 bool, accepted string) error {
	if !tls12 {
		k.minVersion = tls.VersionTLS13
	}
	if !tls13 {
		k.maxVersion = tls.VersionTLS12
	}
	if k.minVersion != 0 && k.maxVersion != 0 {
		return errors.New("no version of TLS is left: " + accepted)
	}
	return nil
}

// setSuites takes the suites of TLS 1.3 all or none, since package tls offers no choice among them.
func (k *tlsKeys) setSuites(names []string) error {
	tls13 := false
	for _, suite := range tls.CipherSuites() {
		switch {
		case !slices.Contains(names, suite.Name):
		case slices.Contains(suite.SupportedVersions, tls.VersionTLS13):
			tls13 = true
		default:
			k.suites = append(k.suites, suite.ID)
		}
	}
	return k.allow(len(k.suites) > 0, tls13, "want secure suites, such as TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256")
}

func (s *storeKeys) set(name, value string) (err error) {
	switch name {
	case "location":
		s.location, err = parsePath(value)
	case "password":
		s.password = value
	case "passwordpath":
		s.password, err = readSecret(value)
	case "type": // the file's content tells which
		if !slices.Contains([]string{"", "PEM", "JKS", "PKCS12"}, strings.ToUpper(value)) {
			err = errors.New("want PEM, JKS or PKCS12")
		}
	default:
		return errUnknownKey
	}
	return err
}

func openStore[T any](key string, s storeKeys, decode func([]byte, string) (T, error)) (result T, err error) {
	if s.location == "" {
		return result, fmt.Errorf("TLS needs %s.location: a PEM, JKS or PKCS12 file", key)
	}
	content, err := os.ReadFile(s.location)
	if err == nil {
		result, err = decode(content, s.password)
	}
	if err != nil {
		err = fmt.Errorf("%s.location=%s: %w", key, s.location, err)
	}
	return result, err
}

func (k *tlsKeys) load(prefix string, auth tls.ClientAuthType) (*tls.Config, error) {
	own, err := openStore(prefix+".keyStore", k.keys, keystore.Key)
	cfg := &tls.Config{
		Certificates: []tls.Certificate{own}, ClientAuth: auth,
		MinVersion: k.minVersion, MaxVersion: k.maxVersion, CipherSuites: k.suites,
	}
	if err == nil && auth != tls.NoClientCert {
		cfg.RootCAs, err = openStore(prefix+".trustStore", k.trusted, keystore.Authorities)
		cfg.ClientCAs = cfg.RootCAs
	}
	return cfg, err
}

func (f *zooCfg) loadTLS() (err error) {
	if f.secureHost != "" && f.securePort == "" {
		return errors.New("secureClientPortAddress is set, but secureClientPort is not")
	}
	if f.securePort == "" {
		f.ignored = append(f.ignored, f.clientTLS.given...)
	} else {
		f.TLS, err = f.clientTLS.load("ssl", clientAuths[cmp.Or(f.clientTLS.clientAuth, "need")])
	}
	if !f.sslQuorum {
		f.ignored = append(f.ignored, f.peerTLS.given...)
	} else if err == nil {
		f.PeerTLS, err = f.peerTLS.load("ssl.quorum", tls.RequireAndVerifyClientCert)
	}
	return err
}

// authKeys holds the keys about clients' identities that take effect together.
type authKeys struct {
	jaasFile, jaasSection string
	superPassword         string
	enforce, requireSASL  bool
	schemes               []string
}

// superDigest matches a user and the base64 of a SHA-1.
var superDigest = regexp.MustCompile(`^[^:]*:[A-Za-z0-9+/]{27}=$`)

func (f *zooCfg) setAuthKey(name, value string) (err error) {
	if strings.HasPrefix(name, "superuser.") {
		name = "superuser"
	}
	switch a := &f.auth; name {
	case "superdigest", "digestauthenticationprovider.superdigest":
		if f.addSuperUser(acl.SchemeDigest, value); !superDigest.MatchString(value) {
			err = errors.New("want user:hash, where hash is the base64 of the SHA-1 of user:password")
		}
	case "superuser":
		f.addSuperUser(acl.SchemeSASL, value)
	case "x509authenticationprovider.superuser":
		f.addSuperUser(acl.SchemeX509, value)
	case "saslauthenticationprovider.superpassword":
		a.superPassword = value
	case "java.security.auth.login.config":
		a.jaasFile, err = parsePath(value)
	case "sasl.serverconfig":
		a.jaasSection = value
	case "sessionrequireclientsaslauth":
		a.requireSASL, err = parseBool(value)
	case "enforce.auth.enabled":
		a.enforce, err = parseBool(value)
	case "enforce.auth.schemes":
		a.schemes = parseList(value)
	case "skipacl":
		f.SkipACL, err = parseBool(value)
	default:
		return errUnknownKey
	}
	return err
}

func (f *zooCfg) addSuperUser(scheme, id string) {
	if id != "" {
		f.SuperUsers = append(f.SuperUsers, scheme+":"+id)
	}
}

func (f *zooCfg) loadAuth() error {
	a := &f.auth
	switch {
	case a.requireSASL:
		f.RequireAuth = []string{acl.SchemeSASL}
	case a.enforce && len(a.schemes) == 0:
		return errors.New("enforce.auth.enabled is true, but enforce.auth.schemes is not set")
	case a.enforce:
		f.RequireAuth = a.schemes
	}
	if a.jaasFile == "" {
		return nil
	}
	text, err := readText(a.jaasFile)
	if err == nil {
		f.SASLUsers, err = sasl.Users(text, cmp.Or(a.jaasSection, "Server"))
	}
	if err != nil {
		return fmt.Errorf("java.security.auth.login.config=%s: %w", a.jaasFile, err)
	}
	if _, listed := f.SASLUsers["super"]; listed && a.superPassword != "" {
		f.SASLUsers["super"] = a.superPassword
	}
	return nil
}
