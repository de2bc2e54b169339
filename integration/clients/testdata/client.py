"""Uses kazoo, and raises at the first result that is wrong."""
import queue
import sys

from kazoo.client import KazooClient
from kazoo.exceptions import BadVersionError, NoAuthError, RolledBackError
from kazoo.retry import KazooRetry
from kazoo.security import make_acl


def connect(**options):
    client = KazooClient(sys.argv[1], timeout=30, command_retry=KazooRetry(max_tries=-1), **options)
    client.start(60)
    return client


def raises(error, call, *args):
    try:
        call(*args)
    except error:
        return True
    return False


bob = connect(sasl_options={"mechanism": "DIGEST-MD5", "username": "bob", "password": "bob's secret"})
other = connect()
assert bob.server_version() >= (3, 8, 0)

bob.create("/bobs", b"private", acl=[make_acl("sasl", "bob", all=True)])
assert bob.get("/bobs")[0] == b"private"
other.sync("/")
assert raises(NoAuthError, other.get, "/bobs")

path, stat = bob.create("/k/e", ephemeral=True, sequence=True, makepath=True, include_data=True)
assert (path, stat.ephemeralOwner) == ("/k/e0000000000", bob.client_id[0])

txn = bob.transaction()
txn.create("/k/new")
txn.check("/k", 7)
assert [type(result) for result in txn.commit()] == [RolledBackError, BadVersionError]

lock = bob.Lock("/lock", "bob")
assert lock.acquire() and not other.Lock("/lock").acquire(blocking=False)
counter = other.Counter("/counter")
counter += 2
assert counter.value == 2

seen = queue.Queue()
other.DataWatch("/k", lambda data, stat: seen.put(data))

print("kill the leader", flush=True)
input()
bob.retry(bob.set, "/k", b"after")
while seen.get(timeout=120) != b"after":
    pass
assert bob.retry(bob.get, "/bobs")[0] == b"private"
assert other.retry(other.Lock("/lock").contenders) == ["bob"]
bob.stop()
assert other.Lock("/lock").acquire(timeout=120)
assert other.exists(path) is None
print("ok")
