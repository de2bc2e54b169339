package zktest_test

import (
	"errors"
	"testing"
	"time"

	"github.com/zookit/zookit/lock"
	"github.com/zookit/zookit/recipes"
	"github.com/zookit/zookit/zkserver/zktest"
)

func TestLinkFaultsEndALeaseAndTheClientComesBack(t *testing.T) {
	for name, fault := range map[string]func(*zktest.Link){"Cut": (*zktest.Link).Cut, "Expire": (*zktest.Link).Expire} {
		t.Run(name, func(t *testing.T) {
			link := zktest.Server(t).Link()
			c, err := recipes.Connect(t.Context(), link.Addr(), recipes.WithSessionTimeout(time.Second))
			if err != nil {
				t.Fatal(err)
			}
			defer c.Close()
			lease, err := lock.New(c, "/l").Lock(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			fault(link)
			if <-lease.Context().Done(); !errors.Is(lease.Err(), recipes.ErrLeaseLost) {
				t.Errorf("the lease ended with %v", lease.Err())
			}
			link.Heal()
			if _, err := lock.New(c, "/l").Lock(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
}
