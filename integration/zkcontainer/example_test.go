package zkcontainer_test

import (
	"context"
	"fmt"
	"log"

	"github.com/testcontainers/testcontainers-go"

	"github.com/zookit/zookit/integration/zkcontainer"
)

func ExampleRun() {
	ctx := context.Background()
	server, err := zkcontainer.Run(ctx, "zookit", zkcontainer.WithConfig("tickTime=100"))
	defer func() {
		if err := testcontainers.TerminateContainer(server); err != nil {
			log.Print(err)
		}
	}()
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println(server.ConnectionString(ctx))
}
