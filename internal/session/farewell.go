package session

import (
	"context"
	"io"
	"time"
)

// farewell ends the session on the server over connections of its own, where
// go-zookeeper had none or lost it. Otherwise a Close that met a change of
// leader would leave the session's nodes for a whole timeout.
//
// It runs after go-zookeeper's loop has ended, so the dialer is free.
func (s *Session) farewell() {
	const pause = 10 * time.Millisecond
	patience := min(s.Timeout()/4, 2*time.Second)
	d, giveUp := s.dialer, time.Now().Add(patience)
	for left := patience; left > 0; left = time.Until(giveUp) {
		d.turn++
		// A server that stays mute must leave time to try the others.
		ctx, cancel := context.WithTimeout(context.Background(), min(left, patience/time.Duration(min(len(d.servers), 3))))
		err := s.closeAt(ctx, d.servers[d.turn%len(d.servers)])
		if cancel(); err == nil {
			return
		}
		time.Sleep(pause)
	}
}

// closeAt resumes the session on a server and closes it, unless it has ended already.
func (s *Session) closeAt(ctx context.Context, server string) error {
	conn, raw, err := s.dialer.connect(ctx, server)
	if err != nil {
		return err
	}
	defer raw.Close()
	defer context.AfterFunc(ctx, func() { _ = raw.Close() })()
	welcome, err := exchange(conn, resumption(s.LastZxid(), s.ticket))
	if err != nil || int64At(welcome, welcomeSessionAt) == 0 {
		return err
	}
	_, err = exchange(conn, appendRequest(nil, 1, opClose, func(b []byte) []byte { return b }))
	return err
}

// exchange sends a frame, and reads the head of the small one that answers it.
func exchange(conn io.ReadWriter, frame []byte) ([]byte, error) {
	if _, err := conn.Write(frame); err != nil {
		return nil, err
	}
	head := make([]byte, replyBodyAt)
	if _, err := io.ReadFull(conn, head); err != nil {
		return nil, err
	}
	_, err := io.CopyN(io.Discard, conn, int64(int32At(head, 0))+lengthSize-replyBodyAt)
	return head, err
}
