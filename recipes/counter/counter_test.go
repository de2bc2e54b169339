package counter_test

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/zookit/zookit/internal/faultproxy"
	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/recipes"
	"github.com/zookit/zookit/recipes/counter"
)

const path = "/counters/c"

func add(e *Env, c *counter.Counter, delta, want int64) {
	e.Helper()
	got, err := c.Add(e.Ctx, delta)
	Must(e, err)
	Equal(e, got, want)
}

func value(e *Env) int64 {
	e.Helper()
	got, err := counter.New(e.Admin, path).Get(e.Ctx)
	Must(e, err)
	return got
}

func TestArithmetic(t *testing.T) {
	Run(t, func(e *Env) {
		c := counter.New(e.Client(), path)
		Equal(e, value(e), 0)
		add(e, c, 258, 258)
		Equal(e, e.Data(path), "\x00\x00\x00\x00\x00\x00\x01\x02")
		add(e, c, 0, 258)
		add(e, c, -259, -1)
		for _, want := range []bool{true, false} {
			swapped, err := c.CompareAndSwap(e.Ctx, -1, math.MaxInt64)
			Must(e, err)
			Equal(e, swapped, want)
		}
		_, err := c.Add(e.Ctx, 1)
		Is(e, err, counter.ErrOverflow)
		Equal(e, value(e), math.MaxInt64)
		e.AwaitChildren(path, 0)
	})
}

func TestOtherDataIsLeftAlone(t *testing.T) {
	Run(t, func(e *Env) {
		e.Put(path, "42")
		_, err := counter.New(e.Admin, path).Add(e.Ctx, 1)
		Is(e, err, counter.ErrNotACounter)
		Equal(e, e.Data(path), "42")
	})
}

// draw calls next 40 times on each of its sources at once, and returns all the results in order.
func draw(e *Env, sources ...func(context.Context) (int64, error)) (all []int64) {
	e.Helper()
	var draws []*Future[[]int64]
	for _, next := range sources {
		draws = append(draws, Go(e, func() (got []int64, err error) {
			got = make([]int64, 40)
			for i := 0; i < len(got) && err == nil; i++ {
				got[i], err = next(e.Ctx)
			}
			return got, err
		}))
	}
	for _, d := range draws {
		Equal(e, slices.IsSorted(d.Value()), true)
		all = append(all, d.Value()...)
	}
	slices.Sort(all)
	return all
}

func upTo(n int) (all []int64) {
	for i := range n {
		all = append(all, int64(i+1))
	}
	return all
}

func TestRacingAddsEachCountOnce(t *testing.T) {
	RunRestarted(t, func(e *Env) {
		var adders []func(context.Context) (int64, error)
		for range 3 {
			c := counter.New(e.Client(), path)
			one := func(ctx context.Context) (int64, error) { return c.Add(ctx, 1) }
			adders = append(adders, one, one, one)
		}
		Equal(e, draw(e, adders...), upTo(9*40))
	})
}

func TestAnAddSurvivesALostFrameAndARival(t *testing.T) {
	Run(t, func(e *Env) {
		l := e.Linked()
		c, rival := counter.New(l.Client, path), counter.New(e.Admin, path)
		add(e, c, 1, 1)
		for i, match := range []Match{Request(faultproxy.Multi), Reply(faultproxy.Multi)} {
			held, _ := l.Hold(match)
			adding := Go(e, func() (int64, error) { return c.Add(e.Ctx, 1) })
			e.Await("the write is under way", held)
			_, err := rival.Add(e.Ctx, 100)
			Must(e, err)
			l.Drop()
			Equal(e, adding.Value(), []int64{102, 103}[i])
		}
		Equal(e, value(e), 203)
	})
}

func TestAnAddThatCannotBeSettledSaysSo(t *testing.T) {
	Run(t, func(e *Env) {
		e.Put(path, "")
		l := e.Linked()
		held, _ := l.Hold(Reply(faultproxy.Multi))
		adding := Go(e, func() (int64, error) { return counter.New(l.Client, path).Add(e.Ctx, 1) })
		e.Await("the write has been applied", held)
		l.Unplug()
		l.Expire()
		l.Heal()
		Is(e, adding.Err(), recipes.ErrOutcomeUnknown)
		Equal(e, value(e), 1)
	})
}

func TestIDsAreUniqueAndComeInBlocks(t *testing.T) {
	Run(t, func(e *Env) {
		l := e.Linked()
		shared := counter.NewIDs(l.Client, path, 20)
		Equal(e, draw(e, shared.Next, shared.Next, counter.NewIDs(e.Admin, path, 8).Next), upTo(3*40))
		Equal(e, len(l.Seen(Request())) < 40, true)
		_, err := counter.NewIDs(e.Admin, path, 0).Next(e.Ctx)
		Is(e, err, recipes.ErrBadArguments)
	})
}
