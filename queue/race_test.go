package queue_test

import (
	"errors"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/zookit/zookit/internal/faultproxy"
	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/queue"
)

// race has six consumers drain a backlog, and returns what each got.
func race(e *Env, backlog int, disturb func(*Link)) (shares [][]int) {
	put(e, queue.New(e.Admin, path), numbers(0, backlog)...)
	var consumers []*Future[[]int]
	for range 6 {
		l := e.Linked()
		disturb(l)
		consumers = append(consumers, Go(e, func() (share []int, _ error) {
			for q := queue.New(l.Client, path); ; {
				item, err := q.TryTake(e.Ctx)
				if errors.Is(err, queue.ErrEmpty) {
					return share, nil
				} else if err != nil {
					return nil, err
				}
				if item.Attempt != 1 {
					return nil, errors.New("an item was claimed and not delivered")
				}
				n, _ := strconv.Atoi(string(item.Data))
				share = append(share, n)
				if err := item.Ack(e.Ctx); err != nil {
					return nil, err
				}
			}
		}))
	}
	for _, c := range consumers {
		shares = append(shares, c.Value())
	}
	all := slices.Sorted(slices.Values(slices.Concat(shares...)))
	Equal(e, []int{len(all), len(slices.Compact(all))}, []int{backlog, backlog})
	awaitNothingLeft(e)
	return shares
}

func TestRacingConsumersEachGetTheirItemsInOrder(t *testing.T) {
	Run(t, func(e *Env) {
		for _, share := range race(e, 400, func(*Link) {}) {
			Equal(e, slices.IsSorted(share), true)
		}
	})
}

func TestRacingConsumersSurviveLostReplies(t *testing.T) {
	Run(t, func(e *Env) {
		race(e, 300, func(l *Link) {
			var replies atomic.Int64
			l.SetHook(func(f *faultproxy.Frame) faultproxy.Verdict {
				if Reply(faultproxy.Multi)(f) && replies.Add(1)%23 == 0 {
					return faultproxy.Sever
				}
				return faultproxy.Pass
			})
		})
	})
}
