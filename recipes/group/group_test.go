package group_test

import (
	"fmt"
	"iter"
	"testing"

	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/recipes"
	"github.com/zookit/zookit/recipes/group"
)

const path = "/groups/g"

func join(e *Env, c *recipes.Client, id, data string) *group.Membership {
	e.Helper()
	m, err := group.New(c, path).Join(e.Ctx, id, []byte(data))
	Must(e, err)
	return m
}

// follow returns a view, and a check of its next events.
func follow(e *Env) (view *group.View, expect func(events ...string)) {
	view, err := group.New(e.Admin, path).Watch(e.Ctx)
	Must(e, err)
	next, stop := iter.Pull(view.Events(e.Ctx))
	e.Cleanup(stop)
	return view, func(events ...string) {
		e.Helper()
		for _, want := range events {
			event, _ := next()
			Equal(e, fmt.Sprintf("%s %s %s", event.Type, event.Member.ID, event.Member.Data), want)
		}
	}
}

func TestWhoJoinedAndWhoLeft(t *testing.T) {
	RunRestarted(t, func(e *Env) {
		view, expect := follow(e)
		Equal(e, view.Members(), nil)
		b := join(e, e.Client(), "b", "idle")
		expect("joined b idle")
		dying := e.Client()
		a := join(e, dying, "a", "idle")
		expect("joined a idle")
		Must(e, b.Update(e.Ctx, []byte("busy")))
		expect("updated b busy")
		members := view.Members()
		Equal(e, []string{members[0].ID, members[1].ID, string(members[1].Data)}, []string{"a", "b", "busy"})

		if e.Kind == Restarted { // where Close may find no leader in time
			Must(e, a.Leave(e.Ctx))
		}
		Must(e, dying.Close())
		expect("left a idle")
		Must(e, b.Leave(e.Ctx))
		expect("left b busy")
		Is(e, b.Update(e.Ctx, nil), group.ErrLeft)
		e.Eventually("the directories are gone", func() bool { return !e.Exists("/groups") })
		join(e, e.Admin, "c", "late")
		expect("joined c late")

		_, err := group.New(e.Admin, path).Join(e.Ctx, "a/b", nil)
		Is(e, err, recipes.ErrInvalidPath)
	})
}

func TestAMemberReturnsAfterExpiryAndYieldsToItsSuccessor(t *testing.T) {
	Run(t, func(e *Env) {
		_, expect := follow(e)
		l := e.Linked()
		old := join(e, l.Client, "a", "first")
		expect("joined a first")
		l.Renew()
		expect("left a first", "joined a first")

		join(e, e.Client(), "a", "second")
		expect("left a first", "joined a second")
		e.Eventually("the old one is told", func() bool { return old.Err() != nil })
		Is(e, old.Err(), group.ErrDuplicateID)
	})
}
