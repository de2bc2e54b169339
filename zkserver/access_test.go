package zkserver_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/zookit/zookit/zkserver"
	"github.com/zookit/zookit/zkserver/internal/acl"
	"github.com/zookit/zookit/zkserver/internal/wire"
	"github.com/zookit/zookit/zkserver/internal/wiretest"
	"github.com/zookit/zookit/zkserver/zktest"
)

const credentials = "app:secret"

var (
	anyone  = acl.Identity{Scheme: "world", ID: "anyone"}
	creator = acl.Identity{Scheme: "auth"}
	app     = acl.Digest([]byte(credentials))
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

func TestARecursiveWatchShowsOnlyWhatMayBeRead(t *testing.T) {
	t.Parallel()
	s := newSite(t, zktest.Server(t).Addr())
	s.do(wiretest.About(wire.OpAddWatch, s.root, recursive))
	private := s.do(wiretest.CreateWith(s.root+"/private", nil, wire.Persistent, acl.Of(grant(acl.All, app)))).Text()
	equal(t, "a multiRead", wiretest.DecodeMulti(s.do(wiretest.Multi(wiretest.Read(wire.OpGetData, private, false)).As(wire.OpMultiRead)))[0].Code, wire.NoAuth)
	s.expect(wire.NoAuth, wiretest.About(wire.OpCountDescendants, private))
	s.do(wiretest.Delete(private, -1))
	public := s.create(s.root+"/public", nil, wire.Persistent)
	equal(t, "events", s.events(), []wiretest.Event{event(wire.NodeCreated, public)})
}

func TestTheSchemeIPGoesByTheSocketsAddress(t *testing.T) {
	asApache(t, func(_ *testing.T, s site) {
		s.do(wiretest.Auth("ip", "10.0.0.1"))
		for network, code := range map[string]wire.Code{
			"127.0.0.1": wire.OK, "127.9.9.9/8": wire.OK, "0.0.0.0/0": wire.OK, "127.0.0.2/31": wire.NoAuth, "10.0.0.1": wire.NoAuth,
		} {
			list := acl.Of(grant(acl.All, acl.Identity{Scheme: "ip", ID: network}))
			path := s.do(wiretest.CreateWith(s.root+"/", nil, wire.PersistentSequential, list)).Text()
			s.expect(code, wiretest.Read(wire.OpGetData, path, false))
			s.expect(code, wiretest.SetData(path, nil, -1))
		}
		for _, network := range []string{"localhost", "127.0.0", "127.0.0.1/33", ""} {
			s.expect(wire.InvalidACL, wiretest.SetACL(s.root, acl.Of(grant(acl.All, acl.Identity{Scheme: "ip", ID: network})), -1))
		}
	})
}

func (c client) whoAmI() (identities []string) {
	c.t.Helper()
	d := c.do(wiretest.Request{Op: wire.OpWhoAmI})
	for range d.Count(8) {
		identities = append(identities, d.Text()+":"+d.Text())
	}
	slices.Sort(identities)
	return identities
}

func TestTheSuperUserIsAllowedEverything(t *testing.T) {
	asApache(t, func(t *testing.T, s site) {
		s.do(wiretest.SetACL(s.root, acl.Of(grant(acl.Read, app)), -1))
		s.do(wiretest.Auth("digest", "root:wrong"))
		s.expect(wire.NoAuth, wiretest.SetData(s.root, nil, -1))

		super := dial(t, s.addr)
		super.do(wiretest.Auth("digest", superCredentials))
		equal(t, "identities", super.whoAmI(), []string{"digest:root", "ip:127.0.0.1", "super:"})
		super.expect(wire.InvalidACL, wiretest.SetACL(s.root, acl.Of(grant(acl.All, acl.Super)), -1))
		super.do(wiretest.SetACL(s.root, acl.Of(grant(acl.Read, creator)), -1))
		equal(t, "the list", acl.Decode(super.do(wiretest.GetACL(s.root))).Encoded(), acl.Of(grant(acl.Read, acl.Digest([]byte(superCredentials)))).Encoded())
	})
}

func TestSkipACLAllowsEveryone(t *testing.T) {
	t.Parallel()
	c := dial(t, start(t, zkserver.Config{InMemory: true, SkipACL: true}).Addr())
	c.do(wiretest.SetACL("/", acl.Of(grant(acl.Read, app)), -1))
	c.create("/new", nil, wire.Persistent)
}

func TestAClientWithoutTheRequiredIdentityIsNotServed(t *testing.T) {
	t.Parallel()
	addr := start(t, zkserver.Config{InMemory: true, RequireAuth: []string{"digest"}}).Addr()
	stranger := dial(t, addr)
	stranger.expect(wire.AuthRequired, wiretest.Create("/new", nil, wire.Persistent))
	stranger.awaitHangUp()
	c := dial(t, addr)
	c.do(wiretest.Auth("digest", credentials))
	equal(t, "whether the stranger wrote", c.exists("/new"), false)
}

func TestAFailedSASLExchangeEndsTheConnection(t *testing.T) {
	t.Parallel()
	c := dial(t, start(t, zkserver.Config{InMemory: true, SASLUsers: map[string]string{"bob": "secret"}}).Addr())
	if challenge := c.do(wiretest.About(wire.OpSASL, "")).Text(); !strings.Contains(challenge, "nonce=") {
		t.Fatalf("got the challenge %q", challenge)
	}
	c.expect(wire.AuthFailed, wiretest.About(wire.OpSASL, `username="bob",response=0`))
	c.awaitHangUp()
}
