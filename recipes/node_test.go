package recipes_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/zookit/zookit/internal/faultproxy"
	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/recipes"
)

func TestVersionsGuardWrites(t *testing.T) {
	Run(t, func(e *Env) {
		c := e.Admin
		e.Put("/a/b", "one")
		data, created, err := c.Get(e.Ctx, "/a/b")
		Must(e, err)
		Equal(e, string(data), "one")
		if age := time.Since(created.Ctime); age.Abs() > Patience {
			e.Errorf("a new node is %v old", age)
		}

		set, err := c.Set(e.Ctx, "/a/b", []byte("three"), 0)
		Must(e, err)
		Equal(e, []any{set.Version, set.DataLength, set.Czxid, set.Mzxid > set.Czxid}, []any{int32(1), 5, created.Czxid, true})
		_, err = c.Set(e.Ctx, "/a/b", nil, 0)
		Is(e, err, recipes.ErrBadVersion)
		Equal(e, err.Error(), `zookit: Set "/a/b": node has another version`)

		Is(e, c.Delete(e.Ctx, "/a/b", 0), recipes.ErrBadVersion)
		Is(e, c.Delete(e.Ctx, "/a", recipes.AnyVersion), recipes.ErrNotEmpty)
		_, err = c.Create(e.Ctx, "/a/b", nil, recipes.WithParents())
		Is(e, err, recipes.ErrNodeExists)
		_, err = c.Create(e.Ctx, "/x/y", nil)
		Is(e, err, recipes.ErrNoNode)

		Must(e, c.Delete(e.Ctx, "/a/b", 1))
		exists, stat, err := c.Exists(e.Ctx, "/a/b")
		Equal(e, []any{exists, stat, err}, []any{false, recipes.Stat{}, nil})
		_, stat, err = e.Connect(e.Server.Addr).Exists(e.Ctx, "/zookeeper/quota") // whose every field may be 0
		Equal(e, []any{stat.Ctime.UnixMilli(), err}, []any{int64(0), nil})
	})
}

func TestKindsOfNode(t *testing.T) {
	Run(t, func(e *Env) {
		c := e.Client()
		create := func(path string, opts ...recipes.CreateOption) string {
			made, err := c.Create(e.Ctx, path, nil, append(opts, recipes.WithParents())...)
			Must(e, err)
			return made
		}
		Equal(e, create("/k/s-", recipes.Sequential()), "/k/s-0000000000")
		Equal(e, create("/k/", recipes.Sequential(), recipes.Ephemeral()), "/k/0000000001")
		Equal(e, create("/k/e", recipes.Ephemeral()), "/k/e")
		Equal(e, create("/k/p"), "/k/p")
		Equal(e, create("/k/deep/c", recipes.Container()), "/k/deep/c")
		create("/k/deep/c/child", recipes.Ephemeral())
		_, err := c.Create(e.Ctx, "/k/e/child", nil)
		Is(e, err, recipes.ErrEphemeralParent)
		_, stat, _ := c.Get(e.Ctx, "/k/e")
		Equal(e, stat.EphemeralOwner, c.State().SessionID)

		Must(e, c.Close())
		Equal(e, e.Children("/k"), []string{"deep", "p", "s-0000000000"})
		e.AwaitChildren("/k/deep", 0)
		Equal(e, e.Exists("/k/deep"), true)
	})
}

func TestTTLNodesExpire(t *testing.T) {
	Run(t, func(e *Env) {
		ttl := recipes.TTL(50 * time.Millisecond)
		path, err := e.Admin.Create(e.Ctx, "/t/n", nil, ttl, recipes.Sequential(), recipes.WithParents())
		Equal(e, []any{path, err}, []any{"/t/n0000000000", nil})
		_, err = e.Admin.Create(e.Ctx, "/t/plain", nil, ttl)
		Must(e, err)
		e.AwaitChildren("/t", 0)
	})
}

func TestChroot(t *testing.T) {
	Run(t, func(e *Env) {
		e.Put("/a", "inside")
		data, _, err := e.Connect(e.Server.Addr).Get(e.Ctx, e.Chroot+"/a")
		Equal(e, []any{string(data), err}, []any{"inside", nil})
		path, err := e.Admin.Create(e.Ctx, "/", nil, recipes.Sequential())
		Equal(e, []any{path, err}, []any{"/0000000001", nil})
		Equal(e, e.Children("/"), []string{"0000000001", "a"})
	})
}

func TestBadRequestsAreNotSent(t *testing.T) {
	Run(t, func(e *Env) {
		l := e.Linked()
		c, huge := l.Client, make([]byte, 1<<20)
		l.Forget()
		for _, path := range []string{"", "a", "/a/", "/a//b", "/../escape", "/a\x00", "/😀"} {
			_, _, err := c.Get(e.Ctx, path)
			Is(e, err, recipes.ErrInvalidPath)
			_, err = c.Txn(e.Ctx, recipes.OpCheck("/", 0), recipes.OpCreate(path, nil))
			Is(e, err, recipes.ErrInvalidPath)
			Is(e, c.DeleteAll(e.Ctx, path), recipes.ErrInvalidPath)
		}
		_, err := c.Create(e.Ctx, "/a", huge)
		Is(e, err, recipes.ErrTooLarge)
		_, err = c.Txn(e.Ctx, recipes.OpSet("/a", huge[:1<<19], 0), recipes.OpSet("/b", huge[:1<<19], 0))
		Is(e, err, recipes.ErrTooLarge)
		_, _, err = c.Get(e.Ctx, "/"+strings.Repeat("a", 1<<20))
		if Is(e, err, recipes.ErrTooLarge); len(err.Error()) > 400 {
			e.Errorf("the error is %d bytes long", len(err.Error()))
		}
		for _, opts := range [][]recipes.CreateOption{
			{recipes.Container(), recipes.Ephemeral()},
			{recipes.TTL(time.Second), recipes.Ephemeral()},
			{recipes.TTL(0)},
		} {
			_, err = c.Create(e.Ctx, "/a", nil, opts...)
			Is(e, err, recipes.ErrBadArguments)
		}
		_, err = c.Txn(e.Ctx, recipes.OpCreate("/a", nil, recipes.Container()))
		Is(e, err, recipes.ErrBadArguments)
		Equal(e, len(l.Seen(Request())), 0)
	})
}

func TestSizeLimitIsExactlyTheServers(t *testing.T) {
	Run(t, func(e *Env) {
		e.Put("/big", "")
		l := e.Linked()
		for op, write := range map[faultproxy.Op]func([]byte) error{
			faultproxy.Set: func(data []byte) error {
				_, err := l.Client.Set(e.Ctx, "/big", data, recipes.AnyVersion)
				return err
			},
			faultproxy.Multi: func(data []byte) error {
				_, err := l.Client.Txn(e.Ctx, recipes.OpCreate("/new", data), recipes.OpDelete("/new", 0))
				return err
			},
		} {
			data := make([]byte, 1<<20)
			err := write(data)
			for ; errors.Is(err, recipes.ErrTooLarge); err = write(data) {
				data = data[1:]
			}
			Must(e, err)
			Equal(e, len(l.Seen(Request(op))[0].Bytes), 1<<20-1)
		}
	})
}

func TestDeleteAll(t *testing.T) {
	Run(t, func(e *Env) {
		e.Put("/keep", "")
		e.Put("/tree/a/b/c", "")
		var leaves []recipes.Op
		for i := range 600 {
			leaves = append(leaves, recipes.OpCreate(fmt.Sprint("/tree/a/", i), nil))
		}
		_, err := e.Admin.Txn(e.Ctx, leaves...)
		Must(e, err)

		l := e.Linked()
		lost := l.Lose(Reply(faultproxy.Multi).Under("/tree/a/"))
		Must(e, l.Client.DeleteAll(e.Ctx, "/tree"))
		e.Await("a reply was lost", lost)
		Equal(e, e.Children("/"), []string{"keep"})
		Must(e, l.Client.DeleteAll(e.Ctx, "/tree"))
	})
}

func TestTxnIsAllOrNothing(t *testing.T) {
	Run(t, func(e *Env) {
		e.Put("/a", "old")
		_, err := e.Admin.Txn(e.Ctx, recipes.OpSet("/a", []byte("new"), 0), recipes.OpCheck("/b", 0), recipes.OpDelete("/a", 1))
		Is(e, err, recipes.ErrNoNode)
		refusal, _ := errors.AsType[*recipes.TxnError](err)
		Equal(e, refusal.Index, 1)
		Equal(e, err.Error(), `zookit: Txn "/a": operation 1, check "/b": node does not exist`)
		Equal(e, e.Data("/a"), "old")

		results, err := e.Admin.Txn(e.Ctx, recipes.OpSet("/a", []byte("new"), 0), recipes.OpCreate("/a/", nil, recipes.Sequential()))
		Must(e, err)
		Equal(e, []any{results[0].Stat.Version, results[1].Path, e.Data("/a")}, []any{int32(1), "/a/0000000000", "new"})
	})
}

func TestDigestAuthMakesNodesPrivate(t *testing.T) {
	Run(t, func(e *Env) {
		e.Put("/", "")
		owner := e.Linked(recipes.WithDigestAuth("app", "secret"))
		_, err := owner.Client.Create(e.Ctx, "/private/key", []byte("k"), recipes.WithParents())
		Must(e, err)
		acl, _, err := owner.Client.GetACL(e.Ctx, "/private")
		Must(e, err)
		Equal(e, acl, []recipes.ACL{recipes.DigestACL(recipes.PermAll, "app", "secret")})

		guest := e.Linked()
		_, _, err = guest.Client.Get(e.Ctx, "/private/key")
		Is(e, err, recipes.ErrNoAuth)
		Is(e, guest.Client.AddAuth(e.Ctx, "no-such-scheme", []byte("x")), recipes.ErrAuthFailed)
		Must(e, guest.Client.AddAuth(e.Ctx, "digest", []byte("app:secret")))
		for _, l := range []*Link{owner, guest} {
			for _, fault := range []func(){l.Flap, l.Renew} {
				fault()
				_, _, err = l.Client.Get(e.Ctx, "/private/key")
				Must(e, err)
			}
		}

		open := []recipes.ACL{recipes.WorldACL(recipes.PermRead), recipes.CreatorACL(recipes.PermAll)}
		_, err = owner.Client.SetACL(e.Ctx, "/private/key", open, 7)
		Is(e, err, recipes.ErrBadVersion)
		_, err = owner.Client.SetACL(e.Ctx, "/private/key", open, 0)
		Must(e, err)
		Equal(e, e.Data("/private/key"), "k")

		_, err = e.Client(recipes.WithDigestAuth("app", "secret"), recipes.WithDefaultACL(open...)).Create(e.Ctx, "/shared", []byte("s"))
		Must(e, err)
		Equal(e, e.Data("/shared"), "s")
		_, err = e.Admin.Create(e.Ctx, "/nobody", nil, recipes.WithACL(recipes.CreatorACL(recipes.PermAll)))
		Is(e, err, recipes.ErrInvalidACL)
	})
}
