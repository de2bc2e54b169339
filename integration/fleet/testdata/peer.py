"""A kazoo client that answers each line of input, "verb kind path", with one line."""
import sys

from kazoo.client import KazooClient

client = KazooClient(sys.argv[1], timeout=60)
client.start(timeout=60)
recipes = {
    "mutex": lambda path: client.Lock(path, extra_lock_patterns=["-lock-"]),
    "write": lambda path: client.WriteLock(path, extra_lock_patterns=["__WRIT__", "__READ__"]),
    "read": lambda path: client.ReadLock(path, extra_lock_patterns=["__WRIT__"]),
    "plain-mutex": client.Lock,
    "plain-write": client.WriteLock,
    "plain-read": client.ReadLock,
}
held = {}
for line in sys.stdin:
    verb, kind, path = line.split()
    if verb == "acquire":
        held[kind, path] = recipes[kind](path)
        held[kind, path].acquire()
    elif verb == "release":
        held.pop((kind, path)).release()
    elif verb == "raise":
        with recipes[kind](path):
            client.set("/tally", b"%d" % (int(client.get("/tally")[0]) + 1))
    elif verb == "sync":
        client.sync(path)
    elif verb == "wait":
        client.Barrier(path).wait()
    else:
        raise ValueError(verb)
    print("done", flush=True)
