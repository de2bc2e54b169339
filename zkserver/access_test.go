package zkserver_test

import (
	"testing"

	"github.com/zookit/zookit/zkserver/internal/acl"
	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/wiretest"
	"github.com/zookit/zookit/zkserver/zktest"
)

const credentials = "app:secret"

var (
	anyone  = acl.Identity{Scheme: "world", ID: "anyone"}
	creator = acl.Identity{Scheme: "auth"}
	app, _  = acl.Authenticate("digest", []byte(credentials))
)

func grant(perms acl.Perm, to acl.Identity) acl.Entry { return acl.Entry{Perms: perms, Identity: to} }

func TestEachPermissionAllowsItsOwnRequests(t *testing.T) {
	asApache(t, func(_ *testing.T, s site) {
		s.do(wiretest.Auth("digest", credentials))
		other := dial(s.t, s.addr)
		for _, granted := range []acl.Perm{acl.Read, acl.Write, acl.Create, acl.Delete, acl.Admin} {
			list := acl.Of(grant(acl.All, app), grant(granted, anyone))
			path := s.do(wiretest.CreateWith(s.root+"/", nil, wire.PersistentSequential, list)).Text()
			s.create(path+"/child", nil, wire.Persistent)
			for needed, requests := range map[acl.Perm][]wiretest.Request{
				acl.Read:   {wiretest.Read(wire.OpGetData, path, false), wiretest.Read(wire.OpGetChildren, path, false)},
				acl.Write:  {wiretest.SetData(path, nil, -1)},
				acl.Create: {wiretest.Create(path+"/new", nil, wire.Persistent)},
				acl.Delete: {wiretest.Delete(path+"/child", -1)},
				acl.Admin:  {wiretest.SetACL(path, list, -1)},
			} {
				for _, r := range requests {
					if needed == granted {
						other.do(r)
					} else {
						other.expect(wire.NoAuth, r)
					}
				}
			}
		}
	})
}

func TestTheSchemeAuthMeansTheCreatorsDigest(t *testing.T) {
	asApache(t, func(t *testing.T, s site) {
		create := wiretest.CreateWith(s.root+"/mine", nil, wire.Persistent, acl.Of(grant(acl.All, creator)))
		s.expect(wire.InvalidACL, create)
		s.do(wiretest.Auth("digest", credentials))
		path := s.do(create).Text()
		equal(t, "the stored list", acl.Decode(s.do(wiretest.GetACL(path))).Encoded(), acl.Of(grant(acl.All, app)).Encoded())

		other := dial(t, s.addr)
		other.do(wiretest.Auth("digest", "app:wrong"))
		other.expect(wire.NoAuth, wiretest.SetData(path, nil, -1))
		equal(t, "a check", wiretest.DecodeMulti(other.do(wiretest.Multi(wiretest.Check(path, 0))))[0].Code, wire.NoAuth)
		other.do(wiretest.Auth("digest", credentials))
		other.do(wiretest.SetData(path, nil, -1))
	})
}

func TestInvalidAccessListsAreRefused(t *testing.T) {
	asApache(t, func(_ *testing.T, s site) {
		for _, list := range []acl.List{
			acl.Of(),
			acl.Of(grant(acl.All, acl.Identity{Scheme: "world", ID: "someone"})),
			acl.Of(grant(acl.All, acl.Identity{Scheme: "digest", ID: "no-hash"})),
			acl.Of(grant(acl.All, acl.Identity{Scheme: "unknown", ID: "x"})),
		} {
			s.expect(wire.InvalidACL, wiretest.CreateWith(s.root+"/new", nil, wire.Persistent, list))
			s.expect(wire.InvalidACL, wiretest.SetACL(s.root, list, -1))
		}
	})
}

func TestOnlyAnAdministratorSeesPasswordHashes(t *testing.T) {
	asApache(t, func(t *testing.T, s site) {
		s.do(wiretest.SetACL(s.root, acl.Of(grant(acl.All, app), grant(acl.Read, anyone)), -1))
		masked := acl.Of(grant(acl.All, acl.Identity{Scheme: "digest", ID: "app:x"}), grant(acl.Read, anyone))
		equal(t, "the list", acl.Decode(s.do(wiretest.GetACL(s.root))).Encoded(), masked.Encoded())
	})
}

func TestAnUnknownAuthSchemeEndsTheConnection(t *testing.T) {
	asApache(t, func(_ *testing.T, s site) {
		s.expect(wire.AuthFailed, wiretest.Auth("unknown", credentials))
		s.awaitHangUp()
	})
}

func TestANodeThatCannotBeReadCannotBeProbedOrWatched(t *testing.T) {
	t.Parallel()
	s := newSite(t, zktest.Server(t).Addr())
	path := s.root + "/private"
	s.expect(wire.NoNode, wiretest.Read(wire.OpExists, path, true))
	s.do(wiretest.CreateWith(path, nil, wire.Persistent, acl.Of(grant(acl.All, app))))
	s.expect(wire.NoAuth, wiretest.Read(wire.OpExists, path, true))
	s.expect(wire.NoAuth, wiretest.GetACL(path))
	s.do(wiretest.SetWatches(0, []string{path}, []string{path}, []string{path}))
	equal(t, "events", s.events(), nil)
}
