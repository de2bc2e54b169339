package recipes_test

import (
	"context"
	"testing"

	"github.com/zookit/zookit/config"
	"github.com/zookit/zookit/internal/faultproxy"
	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/lock"
	"github.com/zookit/zookit/queue"
	"github.com/zookit/zookit/recipes"
	"github.com/zookit/zookit/recipes/barrier"
	"github.com/zookit/zookit/recipes/counter"
	"github.com/zookit/zookit/recipes/group"
	"github.com/zookit/zookit/registry"
)

func TestDataOutlivesTheLockThatMadeItsNode(t *testing.T) {
	Run(t, func(e *Env) {
		c := e.Admin
		live, err := config.Watch(e.Ctx, c, "/above", config.WithDefault("default"))
		Must(e, err)
		paths := []string{"/above/lock", "/same", "/updated/lock", "/counter/lock", "/barrier/deep/lock"}
		Must(e, lock.NewMulti(c, paths).Do(e.Ctx, func(ctx context.Context, _ *recipes.Lease) error {
			_, err := config.Watch[string](ctx, c, "/above")
			Is(e, err, recipes.ErrNoNode)
			Equal(e, []any{live.Load(), live.Err()}, []any{"default", nil})
			Must(e, config.Set(ctx, c, "/above", "precious"))
			Must(e, config.Set(ctx, c, "/same", "precious"))
			_, err = config.Update(ctx, c, "/updated", func(old string) (string, error) { return old + "cious", nil }, config.WithDefault("pre"))
			Must(e, err)
			Is(e, barrier.New(c, "/barrier").Set(ctx), recipes.ErrNodeExists)
			_, err = counter.New(c, "/counter").Add(ctx, 7)
			return err
		}))
		// It is the deepest, so the others would have gone before it.
		e.Eventually("the containers are reaped", func() bool { return !e.Exists("/barrier") })
		for _, path := range []string{"/above", "/same", "/updated"} {
			Equal(e, e.Data(path), "precious")
		}
		count, err := counter.New(c, "/counter").Get(e.Ctx)
		Must(e, err)
		Equal(e, count, 7)
	})
}

func TestAnEmptyPathIsNotTheRoot(t *testing.T) {
	Run(t, func(e *Env) {
		_, err := group.New(e.Admin, "").Join(e.Ctx, "me", nil)
		Is(e, err, recipes.ErrInvalidPath)
		_, err = registry.New(e.Admin, "").Register(e.Ctx, registry.Instance{Service: "orders", Address: "host"})
		Is(e, err, recipes.ErrInvalidPath)
		Is(e, lock.NewSemaphore(e.Admin, "", 1).SetLimit(e.Ctx, 3), recipes.ErrInvalidPath)
		Is(e, queue.New(e.Admin, "").DeadLetters().Put(e.Ctx, nil), recipes.ErrInvalidPath)
		Equal(e, e.Exists("/"), false)
	})
}

func TestOnlyAwaitedMissingNodesArePolled(t *testing.T) {
	Run(t, func(e *Env) {
		l := e.Linked(recipes.WithSessionTimeout(2 * Short))
		_, err := config.Watch[string](e.Ctx, l.Client, "/dropped")
		Is(e, err, recipes.ErrNoNode)
		_, err = config.Watch(e.Ctx, l.Client, "/awaited", config.WithDefault(""))
		Must(e, err)
		l.Forget()
		l.AwaitSeen(2, Request(faultproxy.Exists).Under("/awaited"))
		Equal(e, len(l.Seen(Request().Under("/dropped"))), 0)
	})
}
