package queue_test

import (
	"testing"
	"time"

	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/queue"
)

func TestAClaimSaysHowLongItIsValid(t *testing.T) {
	Run(t, func(e *Env) {
		q := queue.New(e.Admin, path)
		put(e, q, "a")
		item := take(e, q, "a")
		if left := time.Until(item.ValidUntil()); left <= 0 || left >= e.Admin.State().SessionTimeout {
			e.Fatalf("it is valid for %v", left)
		}
		Must(e, item.Ack(e.Ctx))
		Equal(e, item.ValidUntil(), time.Time{})
	})
}
