package peer

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
)

// resolve looks a member's address up afresh: names may move at any time.
func (c *Config) resolve(ctx context.Context, address string) (ips []netip.Addr, port string, err error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, "", err
	}
	found, err := c.Lookup(ctx, "ip", host)
	for _, ip := range found {
		ips = append(ips, ip.Unmap())
	}
	return ips, port, err
}

func (c *Config) knownByAddress() bool { return c.Secret == nil && c.TLS == nil }

// dialTCP dials from this member's own address, if that is what it is known by.
func (m *Mesh) dialTCP(ctx context.Context, address string) (net.Conn, error) {
	targets, port, err := m.cfg.resolve(ctx, address)
	if err != nil {
		return nil, err
	}
	var own []netip.Addr
	if m.cfg.knownByAddress() {
		if own, _, err = m.cfg.resolve(ctx, m.cfg.Members[m.cfg.Self]); err != nil {
			return nil, err
		}
	}
	var failures []error
	for _, target := range targets {
		var dialer net.Dialer
		if i := slices.IndexFunc(own, func(ip netip.Addr) bool { return ip.Is4() == target.Is4() }); i >= 0 {
			dialer.LocalAddr = net.TCPAddrFromAddrPort(netip.AddrPortFrom(own[i], 0))
		}
		conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(target.String(), port))
		if err == nil {
			return conn, nil
		}
		failures = append(failures, err)
	}
	return nil, fmt.Errorf("dial %s: %w", address, errors.Join(failures...))
}

// checkAddress fails unless a connection comes from a member's address.
func (c *Config) checkAddress(ctx context.Context, remote net.Addr, member int64) error {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	ips, _, err := c.resolve(ctx, c.Members[member])
	if err != nil {
		return err
	}
	from, err := netip.ParseAddrPort(remote.String())
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(ips, func(ip netip.Addr) bool { return ip.WithZone("") == from.Addr().Unmap().WithZone("") }) {
		return fmt.Errorf("it claims to be server %d, whose address is %s; where addresses are translated, use a peer secret or TLS",
			member, c.Members[member])
	}
	return nil
}
