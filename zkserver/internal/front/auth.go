package front

import (
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/zookit/zookit/zkserver/internal/acl"
	"github.com/zookit/zookit/zkserver/internal/wire"
)

// maxIdentityLen bounds the identities of a connection, which travel with each write.
const maxIdentityLen = 4 << 10

// Auth says how clients prove who they are.
type Auth struct {
	SASLUsers map[string]string // passwords by name
	Supers    []acl.Identity    // those who are allowed everything
	SkipACL   bool              // everyone is
	Required  []string          // if not empty, a client must have an identity of one of these schemes
}

// identify gives a new connection the identities of its address and its certificate.
func (c *conn) identify() error {
	var identities []acl.Identity
	if remote, err := netip.ParseAddrPort(c.socket.RemoteAddr().String()); err == nil {
		identities = append(identities, acl.IP(remote.Addr()))
	}
	if secure, ok := c.stream.(*tls.Conn); ok {
		if chains := secure.ConnectionState().VerifiedChains; len(chains) > 0 {
			subject, err := acl.X509(chains[0][0])
			if err != nil {
				return err
			}
			identities = append(identities, subject)
		}
	}
	if c.front.cfg.Auth.SkipACL {
		identities = append(identities, acl.Super)
	}
	c.admitted = len(c.front.cfg.Auth.Required) == 0
	for _, identity := range identities {
		if err := c.assume(identity); err != nil {
			return err
		}
	}
	return nil
}

// assume adds an identity that the client has proved.
func (c *conn) assume(identity acl.Identity) error {
	if slices.Contains(c.client, identity) {
		return nil
	}
	auth, client := &c.front.cfg.Auth, slices.Clip(c.client)
	if slices.ContainsFunc(auth.Supers, func(super acl.Identity) bool {
		return super.Scheme == identity.Scheme && subtle.ConstantTimeCompare([]byte(super.ID), []byte(identity.ID)) == 1
	}) && !slices.Contains(client, acl.Super) {
		client = append(client, acl.Super)
	}
	client = append(client, identity)
	size := 0
	for _, identity := range client {
		size += len(identity.ID)
	}
	if size > maxIdentityLen {
		return fmt.Errorf("its identities take over %d bytes", maxIdentityLen)
	}
	c.admitted = c.admitted || slices.Contains(auth.Required, identity.Scheme)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.client = client
	return nil
}

// authenticate settles credentials, or any request of a client that lacks the
// required ones. A code other than OK ends the connection.
func (c *conn) authenticate(op wire.Op, d *wire.Decoder) (reply wire.Encoder, _ wire.Code) {
	err, refusal := errors.New("it has not authenticated, which this server requires"), wire.AuthRequired
	switch op {
	case wire.OpAuth:
		d.Int32()
		err, refusal = c.addAuth(d.Text(), d.Bytes()), wire.AuthFailed
	case wire.OpSASL:
		var token []byte
		token, err = c.stepSASL(d.Bytes())
		reply.Bytes(token)
		if !slices.Contains(c.front.cfg.Auth.Required, acl.SchemeSASL) {
			refusal = wire.AuthFailed
		}
	}
	if err := errors.Join(d.Err(), err); err != nil {
		c.logClosing(err)
		return reply, refusal
	}
	return reply, wire.OK
}

func (c *conn) addAuth(scheme string, credentials []byte) error {
	if scheme == acl.SchemeDigest {
		return c.assume(acl.Digest(credentials))
	}
	// The connection itself has proved these, or cannot.
	if (scheme == acl.SchemeIP || scheme == acl.SchemeX509) &&
		slices.ContainsFunc(c.client, func(i acl.Identity) bool { return i.Scheme == scheme }) {
		return nil
	}
	return fmt.Errorf("it cannot authenticate with the scheme %.20q", scheme)
}

// stepSASL answers with no token if the server has no users, as Apache does.
func (c *conn) stepSASL(token []byte) ([]byte, error) {
	users := c.front.cfg.Auth.SASLUsers
	if len(users) == 0 {
		return nil, nil
	}
	answer, user, err := c.sasl.Step(token, users)
	if err != nil {
		return nil, fmt.Errorf("SASL: %w", err)
	}
	if user != "" {
		err = c.assume(acl.Identity{Scheme: acl.SchemeSASL, ID: user})
	}
	return answer, err
}
