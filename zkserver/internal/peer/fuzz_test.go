package peer

import (
	"bytes"
	"net"
	"testing"
)

// scripted is a connection whose other side sends fixed bytes.
type scripted struct {
	net.Conn
	input *bytes.Reader
}

func (s scripted) Read(p []byte) (int, error)  { return s.input.Read(p) }
func (s scripted) Write(p []byte) (int, error) { return len(p), nil }

func FuzzNoFixedBytesPassTheHandshake(f *testing.F) {
	members := map[int64]string{1: "127.0.0.1:1", 2: "127.0.0.1:2"}
	for self := range members {
		h := handshake{cfg: &Config{Self: self}, conn: scripted{}, member: 3 - self}
		if err := h.sendGreeting(); err != nil {
			f.Fatal(err)
		}
		f.Add(append(h.transcript, h.proof("dialler")...))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		side := func(self int64) *handshake {
			return &handshake{cfg: &Config{Self: self, Members: members, Secret: []byte("secret")}, conn: scripted{input: bytes.NewReader(input)}}
		}
		if side(1).accept(t.Context()) == nil || side(2).dial(1) == nil {
			t.Fatal("a stranger was let in")
		}
	})
}
