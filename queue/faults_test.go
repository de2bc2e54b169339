package queue_test

import (
	"context"
	"testing"

	"github.com/zookit/zookit/internal/faultproxy"
	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/queue"
	"github.com/zookit/zookit/recipes"
)

func TestAnExpiredConsumerCannotAck(t *testing.T) {
	Run(t, func(e *Env) {
		l := e.Linked()
		q := queue.New(e.Client(), path)
		put(e, q, "job")
		stale := take(e, queue.New(l.Client, path), "job")
		next := Go(e, func() (*queue.Item, error) { return q.Take(e.Ctx) })
		l.Expire()
		Equal(e, next.Value().Attempt, 2)
		Is(e, stale.Ack(e.Ctx), recipes.ErrLeaseLost)
		Must(e, stale.Nack(e.Ctx))
		Must(e, next.Value().Ack(e.Ctx))
	})
}

func TestTheServerRefusesTheAckOfALostClaim(t *testing.T) {
	Run(t, func(e *Env) {
		l := e.Linked()
		q := queue.New(e.Client(), path)
		put(e, q, "job")
		stale := take(e, queue.New(l.Client, path), "job")
		held, release := l.Hold(Request(faultproxy.Multi))
		ack := Start(e, func() error { return stale.Ack(e.Ctx) })
		e.Await("the Ack is on its way", held)
		item := bucket + "/0000000000"
		_, err := e.Admin.Txn(e.Ctx, recipes.OpDelete(item+"/"+e.Children(item)[0], 0), recipes.OpDelete(item+"-taken", 0))
		Must(e, err)
		next := take(e, q, "job")
		release()
		Is(e, ack.Err(), recipes.ErrLeaseLost)
		Must(e, next.Ack(e.Ctx))
	})
}

func TestAClaimEndsBeforeItsItemIsDeliveredAgain(t *testing.T) {
	Run(t, func(e *Env) {
		l := e.Linked(ShortSession())
		q := queue.New(e.Client(), path)
		put(e, q, "job")
		first := take(e, queue.New(l.Client, path), "job")
		l.Cut()
		take(e, q, "job")
		Is(e, context.Cause(first.Context()), recipes.ErrLeaseLost)
	})
}

func TestTheLoserOfARaceTakesTheNextItem(t *testing.T) {
	Run(t, func(e *Env) {
		l := e.Linked()
		q := queue.New(e.Client(), path)
		put(e, q, "a", "b")
		l.Flush()
		held, release := l.Hold(Request(faultproxy.Multi))
		loser := Go(e, func() (*queue.Item, error) { return queue.New(l.Client, path).TryTake(e.Ctx) })
		e.Await("the claim is on its way", held)
		Must(e, take(e, q, "a").Ack(e.Ctx))
		release()
		Equal(e, string(loser.Value().Data), "b")
		Must(e, loser.Value().Ack(e.Ctx))
		awaitNothingLeft(e)
	})
}

func TestAPutWhoseReplyIsLostIsNotRepeated(t *testing.T) {
	Run(t, func(e *Env) {
		l := e.Linked()
		producer, consumer := queue.New(l.Client, path), queue.New(e.Client(), path)
		put(e, producer, "claimed")
		take(e, consumer, "claimed") // keeps the directories in being
		e.Put(path+"/receipts/keep", "")
		held, _ := l.Hold(Reply(faultproxy.Multi))
		once := Start(e, func() error { return producer.Put(e.Ctx, []byte("once")) })
		e.Await("the Put has been applied", held)
		Must(e, take(e, consumer, "once").Ack(e.Ctx))
		l.Drop()
		once.Value()
		Equal(e, drain(e, consumer), nil)
	})
}

func TestEveryStepSurvivesALostFrame(t *testing.T) {
	for name, match := range map[string]Match{"request": Request(), "reply": Reply(faultproxy.Multi, faultproxy.Get, faultproxy.Children, faultproxy.Exists)} {
		t.Run(name, func(t *testing.T) {
			Run(t, func(e *Env) {
				l := e.Linked()
				for nth, lost := 0, true; lost; nth++ {
					awaitNothingLeft(e)
					hit := l.Lose(match.After(nth))
					q := queue.New(l.Client, path)
					put(e, q, "job")
					Must(e, take(e, q, "job").Nack(e.Ctx))
					item := take(e, q, "job")
					Equal(e, item.Attempt, 2)
					Must(e, item.Ack(e.Ctx))
					Equal(e, length(e, queue.New(e.Admin, path)), 0)
					lost = Closed(hit)
				}
			})
		})
	}
}

func TestACancelledTakeClaimsNothing(t *testing.T) {
	Run(t, func(e *Env) {
		l := e.Linked()
		q := queue.New(e.Client(), path)
		put(e, q, "job")
		l.Flush()
		held, release := l.Hold(Reply(faultproxy.Multi))
		ctx, cancel := context.WithCancel(e.Ctx)
		taken := Go(e, func() (*queue.Item, error) { return queue.New(l.Client, path).Take(ctx) })
		e.Await("the claim has been made", held)
		cancel()
		Is(e, taken.Err(), context.Canceled)
		release()
		item := take(e, queue.New(e.Admin, path, queue.WithMaxAttempts(1)), "job")
		Equal(e, item.Attempt, 1)
		Must(e, item.Ack(e.Ctx))
		awaitNothingLeft(e)
	})
}

func TestAnIdleConsumerOutlastsItsSessionAndItsServer(t *testing.T) {
	RunOwn(t, func(e *Env) {
		l := e.Linked()
		taken := Go(e, func() (*queue.Item, error) { return queue.New(l.Client, path).Take(e.Ctx) })
		e.AwaitChildren(path+"/idle", 1)
		l.Renew()
		e.Server.Restart()
		put(e, queue.New(e.Admin, path), "job")
		Must(e, taken.Value().Ack(e.Ctx))

		closed := Go(e, func() (*queue.Item, error) { return queue.New(l.Client, path).Take(e.Ctx) })
		Must(e, l.Client.Close())
		Is(e, closed.Err(), recipes.ErrClosed)
	})
}

func TestClaimsThatAreHeldDoNotSlowOrHideTheRest(t *testing.T) {
	Run(t, func(e *Env) {
		l := e.Linked()
		slow, q := queue.New(e.Client(), path), queue.New(l.Client, path)
		put(e, slow, numbers(0, 1010)...)
		held, err := slow.TakeBatch(e.Ctx, 1000)
		Must(e, err)
		l.Flush()
		Must(e, take(e, q, "1000").Ack(e.Ctx))
		l.Forget()
		Must(e, take(e, q, "1001").Ack(e.Ctx))
		if listings := len(l.Seen(Request(faultproxy.Children))); listings > 2 {
			e.Errorf("a Take behind 7 claimed buckets made %d listings", listings)
		}
		Must(e, held[300].Nack(e.Ctx))
		l.Flush()
		take(e, q, "300")
	})
}

func TestAnItemIsDeliveredOnceItIsMended(t *testing.T) {
	Run(t, func(e *Env) {
		q := queue.New(e.Client(), path)
		put(e, q, "job")
		allow := func(perms recipes.Perm) {
			_, err := e.Admin.SetACL(e.Ctx, bucket+"/0000000000", []recipes.ACL{recipes.WorldACL(perms)}, recipes.AnyVersion)
			Must(e, err)
		}
		e.AwaitChildren(bucket, 1)
		allow(recipes.PermAdmin)
		taken := Go(e, func() (*queue.Item, error) { return queue.New(e.Admin, path).Take(e.Ctx) })
		e.AwaitLog("passing over an item")
		allow(recipes.PermAll)
		Equal(e, string(taken.Value().Data), "job")
	})
}

func TestTheLargestItemCanBeMoved(t *testing.T) {
	Run(t, func(e *Env) {
		const limit = 20_000
		q := queue.New(e.Client(recipes.WithMaxRequestSize(limit)), path, queue.WithMaxAttempts(1))
		size := limit
		for ; q.Put(e.Ctx, make([]byte, size)) != nil; size-- {
			Equal(e, size > limit-4000, true)
		}
		item, err := q.Take(e.Ctx)
		Must(e, err)
		Must(e, item.Nack(e.Ctx))
		item, err = q.DeadLetters().TryTake(e.Ctx)
		Must(e, err)
		Equal(e, len(item.Data), size)
	})
}
