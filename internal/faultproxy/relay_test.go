package faultproxy

import (
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"
)

func TestARelayDisguisesStallsAndHeals(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	server, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	defer server.Close()
	relay, err := NewRelay("127.0.0.1:0", server.Addr().String(), "home", "away")
	must(err)
	defer relay.Close()
	caller, err := net.Dial("tcp", relay.gate.Addr())
	must(err)
	defer caller.Close()
	callee, err := server.Accept()
	must(err)
	defer callee.Close()

	send := func() {
		_, err := io.WriteString(caller, "call home")
		must(err)
	}
	receive := func(patience time.Duration) (string, error) {
		must(callee.SetDeadline(time.Now().Add(patience)))
		text := make([]byte, len("call home"))
		_, err := io.ReadFull(callee, text)
		return string(text), err
	}
	send()
	if text, err := receive(time.Minute); text != "call away" {
		t.Errorf("the greeting came as %q, %v", text, err)
	}
	relay.Cut()
	send()
	must(caller.Close())
	if text, err := receive(50 * time.Millisecond); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("%q, %v got through the cut", text, err)
	}
	relay.Heal()
	if text, err := receive(time.Minute); text != "call home" {
		t.Errorf("what was stalled came as %q, %v", text, err)
	}
	if _, err := receive(time.Minute); !errors.Is(err, io.EOF) {
		t.Errorf("the hang-up came as %v", err)
	}
}
