package peer

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/zookit/zookit/zkserver/internal/wire"
)

// Each side sends a greeting, the dialler first, and then a proof: a keyed hash
// of both greetings. The listener proves nothing until the dialler has, so a
// stranger gets no material from which to guess the secret.

const (
	magic           = "zookitPR"
	protocolVersion = 1
	nonceSize       = 16
	greetingSize    = len(magic) + 4 + 3*8 + nonceSize
)

type handshake struct {
	cfg        *Config
	conn       net.Conn // inside TLS, if that is in use
	member     int64
	transcript []byte
}

func (h *handshake) dial(member int64) error {
	h.member = member
	if h.cfg.TLS != nil {
		cfg := h.cfg.TLS.Clone()
		cfg.ServerName = h.host()
		h.conn = tls.Client(h.conn, cfg)
	}
	if err := h.sendGreeting(); err != nil {
		return err
	}
	if from, err := h.readGreeting(); err != nil {
		return fmt.Errorf("it gave no greeting, and its log may say why: %w", err)
	} else if from != member {
		return fmt.Errorf("server %d answered", from)
	}
	if err := h.checkCertificate(); err != nil {
		return err
	}
	if _, err := h.conn.Write(h.proof("dialler")); err != nil {
		return err
	}
	return h.readProof("listener")
}

func (h *handshake) accept(ctx context.Context) (err error) {
	if h.cfg.TLS != nil {
		cfg := h.cfg.TLS.Clone()
		cfg.ClientAuth = tls.RequireAndVerifyClientCert
		if cfg.ClientCAs == nil {
			cfg.ClientCAs = cfg.RootCAs
		}
		h.conn = tls.Server(h.conn, cfg)
	}
	if h.member, err = h.readGreeting(); err != nil {
		return err
	}
	if _, known := h.cfg.Members[h.member]; !known || h.member <= h.cfg.Self {
		return fmt.Errorf("server %d is not a member that dials this one", h.member)
	}
	if h.cfg.knownByAddress() {
		err = h.cfg.checkAddress(ctx, h.conn.RemoteAddr(), h.member)
	}
	if err := errors.Join(err, h.checkCertificate()); err != nil {
		return err
	}
	if err := h.sendGreeting(); err != nil {
		return err
	}
	if err := h.readProof("dialler"); err != nil {
		return err
	}
	_, err = h.conn.Write(h.proof("listener"))
	return err
}

func (h *handshake) host() string {
	host, _, _ := net.SplitHostPort(h.cfg.Members[h.member])
	return host
}

// checkCertificate requires the other side's certificate to name the host that
// the member list gives for it. No reverse look-up is made.
func (h *handshake) checkCertificate() error {
	if conn, ok := h.conn.(*tls.Conn); ok {
		return conn.ConnectionState().PeerCertificates[0].VerifyHostname(h.host())
	}
	return nil
}

func (h *handshake) sendGreeting() error {
	nonce := make([]byte, nonceSize)
	_, _ = rand.Read(nonce) // it never fails
	e := wire.Encoder(magic)
	e.Uint32(protocolVersion)
	e.Int64(h.cfg.Self)
	e.Int64(h.member)
	e.Uint64(h.cfg.Roster)
	e.Raw(nonce)
	h.transcript = append(h.transcript, e...)
	_, err := h.conn.Write(e)
	return err
}

func (h *handshake) readGreeting() (from int64, err error) {
	greeting := make([]byte, greetingSize)
	if _, err := io.ReadFull(h.conn, greeting); err != nil {
		return 0, err
	}
	h.transcript = append(h.transcript, greeting...)
	d := wire.NewDecoder(greeting)
	isMember, version := string(d.Raw(len(magic))) == magic, d.Uint32()
	from, to, roster := d.Int64(), d.Int64(), d.Uint64()
	switch {
	case !isMember:
		return 0, errors.New("it is not a zookit server, or only one side uses TLS")
	case version != protocolVersion:
		return 0, fmt.Errorf("it speaks version %d of the peer protocol, and this server %d", version, protocolVersion)
	case to != h.cfg.Self:
		return 0, fmt.Errorf("it takes this server for server %d", to)
	case roster != h.cfg.Roster:
		return 0, fmt.Errorf("server %d has another list of voters", from)
	}
	return from, nil
}

func (h *handshake) proof(side string) []byte {
	mac := hmac.New(sha256.New, h.cfg.Secret)
	mac.Write([]byte(side))
	mac.Write(h.transcript)
	return mac.Sum(nil)
}

func (h *handshake) readProof(side string) error {
	proof := make([]byte, sha256.Size)
	if _, err := io.ReadFull(h.conn, proof); err != nil {
		return fmt.Errorf("it sent no proof of the peer secret: %w", err)
	}
	if !hmac.Equal(proof, h.proof(side)) {
		return errors.New("it has another peer secret")
	}
	return nil
}
