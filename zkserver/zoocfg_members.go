package zkserver

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

func (f *zooCfg) setEnsembleKey(name, value string) (err error) {
	switch id, isServer := strings.CutPrefix(name, "server."); {
	case isServer:
		err = f.addMember(id, value)
	case name == "dynamicconfigfile":
		f.dynamicFile = value
	case name == "initlimit":
		f.InitLimit, err = parseNumber(value, 1)
	case name == "synclimit":
		f.SyncLimit, err = parseNumber(value, 1)
	case name == "peertype":
		if f.peerType = strings.ToLower(value); f.peerType != "observer" && f.peerType != "participant" {
			err = errors.New("want participant or observer")
		}
	case name == "quorumlistenonallips":
		f.listenOnAll, err = parseBool(value)
	case name == "peersecretfile":
		f.PeerSecret, err = readSecret(value)
	default:
		return errUnknownKey
	}
	return err
}

// readDynamicFile reads the members from the file to which Apache's reconfig has moved them.
func (f *zooCfg) readDynamicFile() error {
	if f.dynamicFile == "" {
		return nil
	}
	if len(f.Members) > 0 {
		return errors.New("dynamicConfigFile and server lines are both set")
	}
	if err := f.read(f.dynamicFile); err != nil {
		return fmt.Errorf("dynamicConfigFile=%s: %w", f.dynamicFile, err)
	}
	if len(f.Members) == 0 {
		return fmt.Errorf("dynamicConfigFile=%s: it has no server line", f.dynamicFile)
	}
	return nil
}

// serverLine matches host:port[:port][:role][;[host:]clientPort].
var serverLine = regexp.MustCompile(`(?i)^((?:\[[^\]]+\]|[^:;|\[\]]+):\d+)(?::(\d{1,5}))?(?::(participant|observer))?(?:;(.+))?$`)

func (f *zooCfg) addMember(key, value string) error {
	id, err := parseID(key)
	if err != nil {
		return err
	}
	parts := serverLine.FindStringSubmatch(strings.Join(strings.Fields(value), ""))
	if parts == nil {
		return errors.New("want host:port:port[:observer][;clientPort]")
	}
	m := Member{ID: id, Addr: parts[1], Observer: strings.EqualFold(parts[3], "observer"), ClientAddr: parts[4]}
	m.ElectionPort, _ = strconv.Atoi(parts[2]) // 0 if there is none
	if m.ClientAddr != "" && !strings.Contains(m.ClientAddr, ":") {
		m.ClientAddr = net.JoinHostPort(anyHost, m.ClientAddr)
	}
	f.Members = append(f.Members, m)
	return cmp.Or(checkPortOf(m.Addr), checkPortOf(cmp.Or(m.ClientAddr, m.Addr)))
}

const anyHost = "0.0.0.0"

func checkPortOf(address string) error {
	_, port, _ := net.SplitHostPort(address)
	_, err := parsePort(port)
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
	if i := slices.IndexFunc(f.Members, func(m Member) bool { return m.ID == f.ID && m.ClientAddr != "" }); i >= 0 {
		line := f.Members[i].ClientAddr
		lineHost, linePort, _ := net.SplitHostPort(line)
		if lineHost == anyHost {
			lineHost = ""
		}
		if (port != "" && port != linePort) || (host != "" && lineHost != "" && host != lineHost) {
			return fmt.Errorf("clientPort and clientPortAddress contradict the client address %q of server.%d", line, f.ID)
		}
		host, port = cmp.Or(lineHost, host), linePort
	}
	if port != "" && (port != "0" || f.securePort == "") { // beside a port for TLS, 0 means none
		f.Addr = net.JoinHostPort(host, port)
	}
	if f.securePort != "" {
		f.SecureAddr = net.JoinHostPort(f.secureHost, f.securePort)
	}
	if f.Addr == "" && f.SecureAddr == "" {
		return errors.New("clientPort is not set")
	}
	return nil
}
