package faultproxy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"time"
)

// A server's handshake is a version, a timeout, the session's ID and its password.
const welcomeTimeoutAt, welcomeSessionAt = 4, 8

func sessionOf(welcome []byte) int64 {
	if len(welcome) < welcomeSessionAt+8 {
		return 0
	}
	return int64(wire.Uint64(welcome[welcomeSessionAt:]))
}

func (p *Proxy) noteSession(welcome []byte) {
	if id := sessionOf(welcome); id != 0 {
		p.mu.Lock()
		defer p.mu.Unlock()
		// A client's handshake is the same, with a zxid after the version.
		p.sessions[id] = slices.Concat(make([]byte, 4+8), welcome[welcomeTimeoutAt:])
	}
}

// Expire ends, on the servers, every session that has passed through the proxy,
// by resuming and closing it. It works during a cut too; the client then learns
// of it after Heal.
func (p *Proxy) Expire(ctx context.Context) error {
	p.handshakes.Lock()
	defer p.handshakes.Unlock()
	p.mu.Lock()
	sessions, targets := maps.Clone(p.sessions), p.targets
	p.mu.Unlock()
	for id, hello := range sessions {
		for attempt := 0; ; attempt++ {
			err := closeSession(targets[attempt%len(targets)], hello)
			if err == nil {
				break
			}
			select {
			case <-time.After(5 * time.Millisecond):
			case <-ctx.Done():
				return fmt.Errorf("expiring session %#x: %w", id, errors.Join(ctx.Err(), err))
			}
		}
		p.mu.Lock()
		delete(p.sessions, id)
		p.mu.Unlock()
	}
	return nil
}

func closeSession(server string, hello []byte) error {
	const patience = 2 * time.Second
	conn, err := net.DialTimeout("tcp", server, patience)
	if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(patience))
	exchange := func(request []byte) ([]byte, error) {
		if err := writeFrame(conn, request); err != nil {
			return nil, err
		}
		return readFrame(conn)
	}
	if welcome, err := exchange(hello); err != nil || sessionOf(welcome) == 0 {
		return err
	}
	op := Close
	reply, err := exchange(wire.AppendUint32(wire.AppendUint32(nil, 1), uint32(op)))
	if code := int32At(reply, replyHeaderSize-4); err == nil && code != 0 {
		return fmt.Errorf("the server answered with error %d", code)
	}
	return err
}
