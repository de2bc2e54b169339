package main

import (
	"io"
	"log"

	"github.com/go-zookeeper/zk"
)

// onGoZookeeper opens a job on go-zookeeper's one recipe, its lock.
func (l *lab) onGoZookeeper(c *closers, j job) trial {
	addr := l.warmed(apache, 1)[0].Addr()
	conns := makeAll(j.sessions, func(int) *zk.Conn {
		conn, _, err := zk.Connect([]string{addr}, sessionTimeout, zk.WithLogger(log.New(io.Discard, "", 0)))
		check(err)
		must(conn.Sync("/"))
		return conn
	})
	c.add(func() { each(len(conns), func(i int) { conns[i].Close() }) })
	return steps(j, conns, func(conn *zk.Conn, i int) func() {
		lock := zk.NewLock(conn, j.lockPath(i), zk.WorldACL(zk.PermAll))
		return func() {
			check(lock.Lock())
			check(lock.Unlock())
		}
	}).trial
}
