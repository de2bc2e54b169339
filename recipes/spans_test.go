package recipes_test

import (
	"slices"
	"testing"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/lock"
	"github.com/zookit/zookit/queue"
	"github.com/zookit/zookit/recipes"
	"github.com/zookit/zookit/recipes/barrier"
	"github.com/zookit/zookit/recipes/cache"
	"github.com/zookit/zookit/recipes/counter"
	"github.com/zookit/zookit/recipes/group"
	"github.com/zookit/zookit/rwlock"
)

func TestEachRecipeHasItsSpans(t *testing.T) {
	RunOn(t, Single, func(e *Env) {
		spans := tracetest.NewSpanRecorder()
		c := e.Client(recipes.WithTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))))
		done := func(_ any, err error) { Must(e, err) }
		done(rwlock.New(c, "/rw").RLock(e.Ctx))
		done(lock.NewSemaphore(c, "/semaphore", 1).Acquire(e.Ctx))
		Must(e, queue.New(c, "/queue").Put(e.Ctx, nil))
		done(queue.New(c, "/queue").Take(e.Ctx))
		done(barrier.NewDouble(c, "/barrier", 1).Enter(e.Ctx))
		done(counter.New(c, "/counter").Add(e.Ctx, 1))
		done(cache.Watch(e.Ctx, c, "/cache"))
		done(group.New(c, "/group").Join(e.Ctx, "me", nil))
		for _, name := range []string{"rwlock.RLock", "semaphore.Acquire", "queue.Put", "queue.Take", "barrier.Enter", "counter.Add", "cache.Watch", "group.Join"} {
			if !slices.ContainsFunc(spans.Ended(), func(s sdktrace.ReadOnlySpan) bool { return s.Name() == "zookit."+name }) {
				e.Errorf("no span for %s", name)
			}
		}
	})
}
