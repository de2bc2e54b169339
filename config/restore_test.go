package config_test

import (
	"bytes"
	"log/slog"
	"testing"

	"github.com/zookit/zookit/config"
	. "github.com/zookit/zookit/internal/testenv"
	"github.com/zookit/zookit/zkserver"
)

// A restore raises the zxids, so only the node itself shows that time went back.
func TestARestoredValueIsFollowedAndReported(t *testing.T) {
	RunOn(t, Single, func(e *Env) {
		start := func(dir string) *zkserver.Server {
			server, err := zkserver.Start(e.Ctx, zkserver.Config{DataDir: dir, Logger: slog.New(slog.DiscardHandler)})
			Must(e, err)
			e.Cleanup(func() { _ = server.Close() })
			return server
		}
		original := start(e.TempDir())
		e.Server.Addr = original.Addr()
		l := e.Linked()
		var backup bytes.Buffer
		Must(e, config.Set(e.Ctx, l.Client, "/value", "old"))
		_, err := original.Backup(e.Ctx, &backup)
		Must(e, err)
		Must(e, config.Set(e.Ctx, l.Client, "/value", "new"))
		live, err := config.Watch[string](e.Ctx, l.Client, "/value")
		Must(e, err)

		dir := e.TempDir()
		_, err = zkserver.Restore(zkserver.Config{DataDir: dir}, &backup)
		Must(e, err)
		l.Retarget(start(dir).Addr())
		l.Drop()
		e.Eventually("the value is the restored one", func() bool { return live.Load() == "old" })
		e.AwaitLog("gone back in time")
	})
}
