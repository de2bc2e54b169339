// Package demo gives the recipes' examples a server to run on.
package demo

import (
	"context"
	"log/slog"

	"github.com/zookit/zookit/recipes"
	"github.com/zookit/zookit/zkserver"
)

// Connect starts a server in memory and returns a client of it. Stop closes both.
func Connect(ctx context.Context) (c *recipes.Client, stop func()) {
	server, err := zkserver.Start(ctx, zkserver.Config{InMemory: true, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		panic(err)
	}
	if c, err = recipes.Connect(ctx, server.Addr()); err != nil {
		panic(err)
	}
	return c, func() {
		_ = c.Close()
		_ = server.Close()
	}
}
