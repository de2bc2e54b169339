package config_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/zookit/zookit/config"
	"github.com/zookit/zookit/internal/demo"
	"github.com/zookit/zookit/internal/faultproxy"
	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/recipes"
)

const path = "/app/limits"

type limits struct {
	Rate int    `json:"rate"`
	Note string `json:"note,omitempty"`
}

var errNegative = errors.New("negative rate")

var validated = config.WithValidator(func(l limits) error {
	if l.Rate < 0 {
		return errNegative
	}
	return nil
})

func watch[T any](e *Env, c *recipes.Client, opts ...config.Option[T]) *config.Value[T] {
	e.Helper()
	v, err := config.Watch(e.Ctx, c, path, opts...)
	Must(e, err)
	return v
}

func await[T comparable](e *Env, v *config.Value[T], want T) {
	e.Helper()
	e.Eventually(fmt.Sprint("the value is ", want), func() bool { return v.Load() == want })
}

func increment(n int) (int, error) { return n + 1, nil }

func TestWatchNeedsAGoodStart(t *testing.T) {
	Run(t, func(e *Env) {
		_, err := config.Watch[limits](e.Ctx, e.Admin, path)
		Is(e, err, recipes.ErrNoNode)
		_, err = config.Watch[limits](e.Ctx, e.Admin, "relative")
		Is(e, err, recipes.ErrInvalidPath)
		_, err = config.Watch(e.Ctx, e.Admin, path, config.WithDefault(limits{Rate: -1}), validated)
		Is(e, err, errNegative)

		v := watch(e, e.Client(), config.WithDefault(limits{Rate: 1}))
		Equal(e, []any{v.Load(), v.Err(), e.Exists(path)}, []any{limits{Rate: 1}, nil, false})
		Must(e, config.Set(e.Ctx, e.Admin, path, limits{2, "<a&b>"}))
		await(e, v, limits{2, "<a&b>"})
		Equal(e, e.Data(path), `{"rate":2,"note":"<a&b>"}`)

		e.Put(path, "{")
		_, err = config.Watch(e.Ctx, e.Admin, path, config.WithDefault(limits{}))
		Is(e, err, config.ErrInvalid)
	})
}

func TestBadValueLeavesTheLastGoodOne(t *testing.T) {
	Run(t, func(e *Env) {
		e.Put(path, "\ufeff{ \"rate\": 1 }\r\n")
		reports := make(chan error)
		v := watch(e, e.Client(), validated, config.WithDefault(limits{}), config.OnError[limits](func(err error) { reports <- err }))
		for _, bad := range []string{"", "null", "{", `{"rate":"2"}`, `{"rate":2} x`, `{"rate":-1}`} {
			e.Put(path, bad)
			Is(e, <-reports, config.ErrInvalid)
			Is(e, v.Err(), config.ErrInvalid)
			Equal(e, v.Load(), limits{Rate: 1})
		}
		Is(e, v.Err(), errNegative)
		e.AwaitLog("negative rate")

		Must(e, e.Admin.Delete(e.Ctx, path, recipes.AnyVersion))
		Is(e, <-reports, recipes.ErrNoNode)
		Equal(e, v.Load(), limits{Rate: 1})

		Is(e, config.Set(e.Ctx, e.Admin, path, limits{Rate: -1}, validated), errNegative)
		Must(e, config.Set(e.Ctx, e.Admin, path, limits{Rate: 3}, validated))
		await(e, v, limits{Rate: 3})
		Must(e, v.Err())
	})
}

func TestUnreadableNodeIsReportedUntilItCanBeRead(t *testing.T) {
	Run(t, func(e *Env) {
		e.Put(path, "1")
		v := watch[int](e, e.Client(ShortSession()))
		owner := e.Client(recipes.WithDigestAuth("app", "secret"))
		Must(e, owner.Delete(e.Ctx, path, 0))
		e.Eventually("the deletion is reported", func() bool { return errors.Is(v.Err(), recipes.ErrNoNode) })
		Must(e, config.Set(e.Ctx, owner, path, 2)) // Apache sends no event for this
		e.Eventually("the refusal is reported", func() bool { return errors.Is(v.Err(), recipes.ErrNoAuth) })
		Equal(e, v.Load(), 1)
		_, err := owner.SetACL(e.Ctx, path, []recipes.ACL{recipes.WorldACL(recipes.PermAll)}, 0)
		Must(e, err)
		await(e, v, 2)
	})
}

type hexCodec struct{}

func (hexCodec) Encode(n int64) ([]byte, error)    { return strconv.AppendInt(nil, n, 16), nil }
func (hexCodec) Decode(data []byte) (int64, error) { return strconv.ParseInt(string(data), 16, 64) }

func TestCodecs(t *testing.T) {
	Run(t, func(e *Env) {
		hex := config.WithCodec[int64](hexCodec{})
		Must(e, config.Set(e.Ctx, e.Admin, path, 255, hex))
		Equal(e, []any{e.Data(path), watch(e, e.Admin, hex).Load()}, []any{"ff", int64(255)})
		Must(e, config.Set(e.Ctx, e.Admin, path, " \"as is\"\n"))
		Equal(e, watch[[]byte](e, e.Admin).Load(), []byte(" \"as is\"\n"))
		Must(e, config.Set(e.Ctx, e.Admin, path, []byte{0xff, 0}))
		Equal(e, watch[string](e, e.Admin).Load(), "\xff\x00")
		Is(e, config.Set(e.Ctx, e.Admin, path, strings.Repeat("x", 1<<20)), recipes.ErrTooLarge)
	})
}

func TestChangesNeverGoBackAndEndAtTheLatest(t *testing.T) {
	Run(t, func(e *Env) {
		const last = 120
		l := e.Linked()
		v := watch(e, l.Client, config.WithDefault(0))
		reader := Go(e, func() (seen int, err error) {
			for n := range v.Changes(e.Ctx) {
				if n < seen {
					return n, fmt.Errorf("%d came after %d", n, seen)
				}
				seen = n
			}
			return seen, nil
		})
		faults := []func(){l.Drop, l.Cut, l.Heal, l.Expire, func() { l.Lose(Reply(faultproxy.Event)) }, l.Unplug}
		for n := 1; n <= last; n++ {
			e.Put(path, fmt.Sprint(n))
			if n%5 == 0 {
				faults[(n/5-1)%len(faults)]()
			}
		}
		e.Eventually("the value is stale", v.Stale)
		l.Heal()
		e.Eventually("the value has caught up", func() bool { return !v.Stale() })
		Equal(e, v.Load(), last)
		v.Close()
		Equal(e, reader.Value(), last)
	})
}

func TestConcurrentUpdatesAllCountOnce(t *testing.T) {
	RunRestarted(t, func(e *Env) {
		const writers, each = 4, 12
		var done []*Future[struct{}]
		for range writers {
			l := e.Linked()
			faults := []Match{Reply(faultproxy.Multi), Request(faultproxy.Multi), Reply(faultproxy.Delete)}
			done = append(done, Start(e, func() (err error) {
				for i := 0; i < each && err == nil; i++ {
					l.Lose(faults[i%len(faults)])
					_, err = config.Update(e.Ctx, l.Client, path, increment, config.WithDefault(0))
				}
				return err
			}))
		}
		for _, writer := range done {
			writer.Value()
		}
		Equal(e, e.Data(path), fmt.Sprint(writers*each))
		Equal(e, len(e.Children(path)), 0)
	})
}

func TestLostSetDoesNotOverwriteALaterValue(t *testing.T) {
	Run(t, func(e *Env) {
		e.Put(path, "0")
		l := e.Linked()
		held, _ := l.Hold(Reply(faultproxy.Multi))
		set := Start(e, func() error { return config.Set(e.Ctx, l.Client, path, 1) })
		e.Await("the reply is held", held)
		e.Put(path, "2")
		l.Drop()
		set.Value()
		Equal(e, e.Data(path), "2")
	})
}

func TestOutcomeIsUnknownOnlyWhenItCannotBeFound(t *testing.T) {
	Run(t, func(e *Env) {
		e.Put(path, "0")
		l := e.Linked()
		for _, interrupt := range []func(context.CancelFunc){
			func(context.CancelFunc) { l.Expire() },
			func(cancel context.CancelFunc) { cancel() },
		} {
			ctx, cancel := context.WithCancel(e.Ctx)
			defer cancel()
			held, _ := l.Hold(Reply(faultproxy.Multi))
			update := Go(e, func() (int, error) { return config.Update(ctx, l.Client, path, increment) })
			e.Await("the reply is held", held)
			l.Unplug()
			interrupt(cancel)
			l.Heal()
			Is(e, update.Err(), recipes.ErrOutcomeUnknown)
			Equal(e, errors.Is(update.Err(), recipes.ErrDisconnected), false)
		}
		Equal(e, e.Data(path), "2")
		e.AwaitChildren(path, 0)
	})
}

func TestUpdateNeedsOnlyReadAndWrite(t *testing.T) {
	Run(t, func(e *Env) {
		_, err := config.Update(e.Ctx, e.Admin, path, increment)
		Is(e, err, recipes.ErrNoNode)
		acl := recipes.WithACL(recipes.WorldACL(recipes.PermRead | recipes.PermWrite | recipes.PermCreate))
		_, err = e.Admin.Create(e.Ctx, path, []byte("1"), acl, recipes.WithParents())
		Must(e, err)
		n, err := config.Update(e.Ctx, e.Admin, path, increment)
		Equal(e, []any{n, err, len(e.Children(path))}, []any{2, nil, 0})

		_, err = config.Update(e.Ctx, e.Admin, path, func(int) (int, error) { return 9, errNegative })
		Is(e, err, errNegative)
		Equal(e, e.Data(path), "2")
	})
}

func TestLoadAllocatesNothing(t *testing.T) {
	c, stop := demo.Connect(t.Context())
	defer stop()
	live, err := config.Watch(t.Context(), c, "/config", config.WithDefault(map[string]int{"limit": 1}))
	Must(t, err)
	Equal(t, testing.AllocsPerRun(1000, func() { _ = live.Load() }), 0)
}
