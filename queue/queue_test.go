package queue_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/zookit/zookit/internal/faultproxy"
	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/queue"
	"github.com/zookit/zookit/recipes"
)

const (
	path   = "/queues/q"
	bucket = path + "/p000/0000000000"
)

func put(e *Env, q *queue.Queue, texts ...string) {
	e.Helper()
	items := make([][]byte, len(texts))
	for i, text := range texts {
		items[i] = []byte(text)
	}
	Must(e, q.Put(e.Ctx, items...))
}

func take(e *Env, q *queue.Queue, want string) *queue.Item {
	e.Helper()
	item, err := q.Take(e.Ctx)
	Must(e, err)
	Equal(e, string(item.Data), want)
	return item
}

// drain acknowledges all that is ready, and returns it.
func drain(e *Env, q *queue.Queue) (texts []string) {
	e.Helper()
	for {
		item, err := q.TryTake(e.Ctx)
		if errors.Is(err, queue.ErrEmpty) {
			return texts
		}
		Must(e, err)
		Must(e, item.Ack(e.Ctx))
		texts = append(texts, string(item.Data))
	}
}

func length(e *Env, q *queue.Queue) int {
	e.Helper()
	n, err := q.Len(e.Ctx)
	Must(e, err)
	return n
}

func numbers(from, to int) (texts []string) {
	for i := from; i < to; i++ {
		texts = append(texts, strconv.Itoa(i))
	}
	return texts
}

func awaitNothingLeft(e *Env) {
	e.Helper()
	e.Eventually("the queue's nodes are gone", func() bool { return !e.Exists("/queues") })
}

func TestItemsComeOutInOrderAndLeaveNothing(t *testing.T) {
	RunRestarted(t, func(e *Env) {
		producer, consumer := queue.New(e.Client(), path), queue.New(e.Client(), path)
		Equal(e, drain(e, consumer), nil)
		want := append([]string{"", "two\nlines", "\x00\xff"}, numbers(0, 400)...)
		for _, text := range want[:140] {
			put(e, producer, text)
		}
		put(e, producer, want[140:]...)
		Equal(e, length(e, consumer), len(want))
		Equal(e, drain(e, consumer), want)
		awaitNothingLeft(e)

		put(e, producer, "after the directories were reaped")
		Equal(e, drain(e, consumer), []string{"after the directories were reaped"})
	})
}

func TestNackReturnsAnItemToItsPlace(t *testing.T) {
	Run(t, func(e *Env) {
		q := queue.New(e.Client(), path)
		put(e, q, "a", "b", "c")
		a, b := take(e, q, "a"), take(e, q, "b")
		Equal(e, length(e, q), 3)
		Must(e, a.Nack(e.Ctx))
		Is(e, a.Ack(e.Ctx), recipes.ErrReleased)
		Is(e, context.Cause(a.Context()), recipes.ErrReleased)

		again := take(e, q, "a")
		Equal(e, []any{again.ID, a.Attempt, again.Attempt}, []any{a.ID, 1, 2})
		Equal(e, a.ID != b.ID, true)
		Must(e, a.Nack(e.Ctx)) // must not touch the second claim
		Must(e, again.Ack(e.Ctx))
		Is(e, again.Ack(e.Ctx), recipes.ErrReleased)
		Must(e, again.Nack(e.Ctx))

		_ = b.Nack(Dead())
		e.AwaitChildren(bucket, 2)
		Equal(e, drain(e, q), []string{"b", "c"})
	})
}

func TestHigherPrioritiesGoFirst(t *testing.T) {
	Run(t, func(e *Env) {
		q := queue.New(e.Client(), path)
		for i, priority := range []queue.Priority{0, 9, 255, 9, 0, 10} {
			Must(e, q.PutPriority(e.Ctx, priority, fmt.Appendf(nil, "%d/%d", priority, i)))
		}
		item := take(e, q, "255/2")
		Equal(e, item.Priority, 255)
		Must(e, item.Ack(e.Ctx))
		Must(e, q.PutPriority(e.Ctx, 100, []byte("late")))
		Equal(e, drain(e, q), []string{"late", "10/5", "9/1", "9/3", "0/0", "0/4"})
		awaitNothingLeft(e)
	})
}

func TestBatches(t *testing.T) {
	Run(t, func(e *Env) {
		q := queue.New(e.Client(), path)
		put(e, q, numbers(0, 1500)...)
		var got []string
		for _, size := range []struct{ limit, want int }{{3, 3}, {5000, 1000}, {1000, 497}} {
			items, err := q.TakeBatch(e.Ctx, size.limit)
			Must(e, err)
			Equal(e, len(items), size.want)
			Is(e, q.Ack(e.Ctx, items[0], items[0]), recipes.ErrBadArguments)
			Must(e, q.Ack(e.Ctx, items...))
			for _, item := range items {
				got = append(got, string(item.Data))
			}
		}
		Equal(e, got, numbers(0, 1500))
		awaitNothingLeft(e)
	})
}

func TestBadArgumentsChangeNothing(t *testing.T) {
	Run(t, func(e *Env) {
		q := queue.New(e.Client(), path)
		half := make([]byte, 600<<10)
		Is(e, q.Put(e.Ctx, []byte("small"), half, half), recipes.ErrTooLarge)
		Must(e, q.Put(e.Ctx))
		_, err := q.TakeBatch(e.Ctx, 0)
		Is(e, err, recipes.ErrBadArguments)
		Is(e, queue.New(e.Admin, "relative").Put(e.Ctx, nil), recipes.ErrInvalidPath)
		Equal(e, e.Exists("/queues"), false)
	})
}

func TestManyProducersAndConsumersShareEveryItemOnce(t *testing.T) {
	RunRestarted(t, func(e *Env) {
		const producers, each = 4, 150
		ctx, stop := context.WithCancel(e.Ctx)
		defer stop()
		var mu sync.Mutex
		var got []string
		consume := func(q *queue.Queue) error {
			for {
				item, err := q.Take(ctx)
				if err != nil {
					return err
				}
				if item.Attempt != 1 {
					return fmt.Errorf("item %s came with attempt %d", item.Data, item.Attempt)
				}
				if err := item.Ack(e.Ctx); err != nil {
					return err
				}
				mu.Lock()
				if got = append(got, string(item.Data)); len(got) == producers*each {
					stop()
				}
				mu.Unlock()
			}
		}
		var consumers []*Future[struct{}]
		for range 3 {
			q := queue.New(e.Client(), path)
			for range 2 {
				consumers = append(consumers, Start(e, func() error { defer stop(); return consume(q) }))
			}
		}
		var puts []*Future[struct{}]
		for p := range producers {
			q := queue.New(e.Client(), path)
			puts = append(puts, Start(e, func() (err error) {
				for _, text := range numbers(p*each, (p+1)*each) {
					err = errors.Join(err, q.Put(e.Ctx, []byte(text)))
				}
				return err
			}))
		}
		for _, f := range puts {
			f.Value()
		}
		for _, f := range consumers {
			Is(e, f.Err(), context.Canceled)
		}
		Equal(e, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(numbers(0, producers*each))))
		awaitNothingLeft(e)
	})
}

func TestAPutWakesOneOfTheIdleConsumers(t *testing.T) {
	Run(t, func(e *Env) {
		links, takes := make([]*Link, 10), make([]*Future[*queue.Item], 10)
		for i := range links {
			links[i] = e.Linked()
			takes[i] = Go(e, func() (*queue.Item, error) { return queue.New(links[i].Client, path).Take(e.Ctx) })
			e.AwaitChildren(path+"/idle", i+1)
			links[i].AwaitSeen(2, Arms) // its own place, and then the queue or the consumer ahead
		}
		for _, l := range links {
			l.Flush()
			l.Forget()
		}
		put(e, queue.New(e.Admin, path), "job")
		Equal(e, string(takes[0].Value().Data), "job")
		links[1].AwaitSeen(1, Reply(faultproxy.Children).Under(bucket)) // it takes over the watch
		for i, l := range links[2:] {
			l.Flush()
			Equal(e, len(l.Seen(Reply(faultproxy.Event))), 0)
			Equal(e, len(l.Seen(Request())), 1) // the flush
			takes[2+i].StillWaiting()
		}
	})
}

func TestAnIdleConsumerSendsOnlyPings(t *testing.T) {
	Run(t, func(e *Env) {
		l := e.Linked(recipes.WithSessionTimeout(3 * Short))
		taken := Go(e, func() (*queue.Item, error) { return queue.New(l.Client, path).Take(e.Ctx) })
		l.AwaitSeen(2, Arms)
		l.Flush()
		l.Forget()
		l.AwaitSeen(2, Request(faultproxy.Ping))
		Equal(e, len(l.Seen(Request())), 0)
		put(e, queue.New(e.Admin, path), "job")
		Equal(e, string(taken.Value().Data), "job")
	})
}

func TestItemsOutOfAttemptsAreMoved(t *testing.T) {
	Run(t, func(e *Env) {
		q := queue.New(e.Client(), path, queue.WithMaxAttempts(2))
		Must(e, q.PutPriority(e.Ctx, 7, []byte("refused"), []byte("deadly")))
		for range 2 {
			item := take(e, q, "refused")
			clear(item.Data) // the consumer's own copy
			Must(e, item.Nack(e.Ctx))
		}
		for range 2 {
			dying := e.Client()
			take(e, queue.New(dying, path, queue.WithMaxAttempts(2)), "deadly")
			Must(e, dying.Close())
		}
		Equal(e, drain(e, q), nil)
		Equal(e, []int{length(e, q), length(e, q.DeadLetters())}, []int{0, 2})
		item := take(e, q.DeadLetters(), "refused")
		Equal(e, []any{item.Attempt, item.Priority}, []any{1, queue.Priority(7)})
		take(e, q.DeadLetters(), "deadly")
	})
}

func TestTheProducersTraceReachesTheConsumer(t *testing.T) {
	Run(t, func(e *Env) {
		ctx, span := sdktrace.NewTracerProvider().Tracer("test").Start(e.Ctx, "order")
		defer span.End()
		Must(e, queue.New(e.Client(), path).Put(ctx, []byte("traced")))
		item := take(e, queue.New(e.Client(), path), "traced")
		Equal(e, trace.SpanContextFromContext(item.Context()).TraceID(), span.SpanContext().TraceID())
	})
}

func TestForeignNodesAreReportedAndKept(t *testing.T) {
	Run(t, func(e *Env) {
		q := queue.New(e.Client(), path)
		put(e, q, "first")
		junk, err := e.Admin.Create(e.Ctx, bucket+"/", []byte("junk"), recipes.Sequential())
		Must(e, err)
		for _, node := range []string{bucket + "/readme", path + "/p000/readme", path + "/readme"} {
			e.Put(node, "hello")
		}
		put(e, q, "second")
		e.Put(bucket+"/0000000000-copy", "") // sorts between an item and its flag
		take(e, q, "first")
		Equal(e, drain(e, q), []string{"second"})
		e.AwaitLog("passing over an item")
		e.AwaitLog("not an item")
		Equal(e, e.Data(junk), "junk")
	})
}

func TestLayoutVersion1IsRead(t *testing.T) {
	Run(t, func(e *Env) {
		e.Put(path+"/p000/0000000000/0000000127", "zookit-item/1 \nold")
		e.Put(path+"/p000/0000000001/0000000000", "zookit-item/1 Traceparent=00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01\ntraced")
		e.Put(path+"/p000", "") // version 1: the second bucket is the open one
		e.Put(path+"/p005/0000000000/0000000000", "zookit-item/1 \nurgent")
		e.Put(path+"/dead/p000/0000000000/0000000000", "zookit-item/1 \ndead")
		q := queue.New(e.Client(), path)
		put(e, q, "new")
		take(e, q, "urgent")
		take(e, q, "old")
		Equal(e, trace.SpanContextFromContext(take(e, q, "traced").Context()).TraceID().String(), "0af7651916cd43dd8448eb211c80319c")
		take(e, q, "new")
		take(e, q.DeadLetters(), "dead")
	})
}
